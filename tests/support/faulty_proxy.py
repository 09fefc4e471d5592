"""A loopback TCP proxy that breaks on request."""

import socket
import threading
import time
from contextlib import suppress

HOST = "127.0.0.1"


class FaultyProxy:
    """Forwards from its own `.port` (or `.url`) to `port`. Use it in `with`, or call `close()`."""

    def __init__(self, port):
        self.target_port = port
        self.delay = 0.0  # Seconds for which each request is held back.
        self._flowing = threading.Event()
        self._flowing.set()
        self._lock = threading.Lock()
        self._traps = []
        self._holds = []
        self._links = set()
        self._closed = False
        self._listener = socket.create_server((HOST, 0))
        self._listener.settimeout(0.05)
        self.port = self._listener.getsockname()[1]
        self.url = f"redis://{HOST}:{self.port}/0"
        self._acceptor = _start(self._accept)

    def drop_connections(self):
        """Cut every open connection. New ones work."""
        for link in self._open_links():
            link.cut()

    def swallow_reply(self, containing=b""):
        """Pass on the next request that has these bytes, and cut its connection when the reply comes.

        Returns a `threading.Event` that is set at that point. To lose a script's own reply, and not a
        NOSCRIPT error, have the script run once before.
        """
        swallowed = threading.Event()
        with self._lock:
            self._traps.append((containing, swallowed))
        return swallowed

    def hold_request(self, containing):
        """Keep back the next request that has these bytes, even once its sender has given up on it.

        Returns a `Hold`, whose `caught` is set at that point. `release()` lets the request go on.
        """
        hold = Hold()
        with self._lock:
            self._traps.append((containing, hold))
            self._holds.append(hold)
        return hold

    def freeze(self):
        """Keep connections open, and accept new ones, but pass nothing on until `thaw()`."""
        self._flowing.clear()

    def thaw(self):
        self._flowing.set()

    def close(self):
        self._closed = True
        self._acceptor.join()
        self._listener.close()
        links = self._open_links()
        self.drop_connections()
        self.thaw()
        for hold in self._holds:
            hold.release()
        for link in links:
            link.thread.join()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def _open_links(self):
        with self._lock:
            return list(self._links)

    def _accept(self):
        while not self._closed:
            try:
                client, _ = self._listener.accept()
            except (TimeoutError, ConnectionError):
                continue
            try:
                link = _Link(client, socket.create_connection((HOST, self.target_port)))
            except OSError:
                client.close()
                continue
            with self._lock:
                self._links.add(link)
                link.thread = _start(self._serve, link)

    def _serve(self, link):
        replies = _start(self._forward_replies, link)
        self._forward_requests(link)
        replies.join()
        with self._lock:
            self._links.remove(link)
        link.client.close()
        link.server.close()

    def _forward_requests(self, link):
        previous = b""
        with suppress(OSError):
            while chunk := link.client.recv(65536):
                if self.delay:
                    time.sleep(self.delay)
                self._flowing.wait()
                trap = link.swallowed or self._take_trap(previous, chunk)
                if isinstance(trap, Hold):
                    trap.caught.set()
                    trap.released.wait()
                else:
                    link.swallowed = trap
                link.server.sendall(chunk)
                previous = chunk
        link.cut()

    def _forward_replies(self, link):
        with suppress(OSError):
            while chunk := link.server.recv(65536):
                self._flowing.wait()
                if link.swallowed:
                    link.swallowed.set()
                    break
                link.client.sendall(chunk)
        link.cut()

    def _take_trap(self, previous, chunk):
        with self._lock:
            for trap in self._traps:
                wanted, swallowed = trap
                # The bytes may straddle two reads, but must end in this one.
                if wanted in previous[max(0, len(previous) - len(wanted) + 1) :] + chunk:
                    self._traps.remove(trap)
                    return swallowed
        return None


class Hold:
    def __init__(self):
        self.caught, self.released = threading.Event(), threading.Event()
        self.release = self.released.set


class _Link:
    """One client's connection, with ours to the server."""

    def __init__(self, client, server):
        self.client, self.server = client, server
        self.swallowed = self.thread = None
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def cut(self):
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _start(function, *args):
    thread = threading.Thread(target=function, args=args, daemon=True)
    thread.start()
    return thread
