import socket


class ServiceManager:
    """systemd's end of the notify protocol. Give `.address` to a process as NOTIFY_SOCKET."""

    def __init__(self, address):
        self.address = address
        self._messages = []
        self._channel = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._channel.bind("\0" + address[1:] if address.startswith("@") else address)

    def received(self):
        """Every message so far. Keep calling this: the socket holds only a few."""
        while True:
            try:
                self._messages.append(self._channel.recv(4096, socket.MSG_DONTWAIT).decode())
            except BlockingIOError:
                return list(self._messages)

    def count(self, line):
        return sum(line in message.split("\n") for message in self.received())

    def close(self):
        self._channel.close()
