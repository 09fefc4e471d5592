"""`python -m benchmarks.delay_proxy PORT TO_PORT`: a loopback proxy that adds 1 ms to each round trip."""

import socket
import sys
import time
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread

HOST = "127.0.0.1"
EACH_WAY_S = 0.0005


def forward(source: socket.socket, target: socket.socket) -> None:
    """Reading goes on while data is held back, so that the delay does not also limit the bandwidth."""
    held: SimpleQueue[tuple[float, bytes]] = SimpleQueue()

    def read() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                held.put((time.monotonic() + EACH_WAY_S, data))
        held.put((0, b""))

    Thread(target=read, daemon=True).start()
    with suppress(OSError):
        target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for due, data in iter(held.get, (0, b"")):
            time.sleep(max(0, due - time.monotonic()))
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)


def serve(port: int, to_port: int) -> None:
    with socket.create_server((HOST, port)) as listener:
        print("ready", flush=True)
        while True:
            ends = listener.accept()[0], socket.create_connection((HOST, to_port))
            for pair in (ends, ends[::-1]):
                Thread(target=forward, args=pair, daemon=True).start()


if __name__ == "__main__":
    serve(int(sys.argv[1]), int(sys.argv[2]))
