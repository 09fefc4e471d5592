"""One open connection. redis-py dials and logs in; then requests go straight over its socket."""

import asyncio
import select
import socket
from collections.abc import Callable
from typing import Any

import hiredis
from redis.connection import AbstractConnection

_INCOMPLETE = object()
_READ_BYTES = 1 << 16
pack_command: Callable[[tuple[bytes | str | int, ...]], bytes] = hiredis.pack_command  # type: ignore[assignment]


class Link:
    """A reply that is an error is returned, as `hiredis.ReplyError`. A broken link raises `OSError`."""

    def __init__(self, connection: AbstractConnection) -> None:
        connection.connect()  # type: ignore[no-untyped-call]
        self._connection = connection
        self._socket: socket.socket = connection._sock  # type: ignore[assignment]
        self._reader = hiredis.Reader(notEnoughData=_INCOMPLETE)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self.send = self._socket.sendall

    def has_input(self, wait_ms: float = 0) -> bool:
        """On a link that awaits no reply, this means that Redis has hung up."""
        return bool(self._poll.poll(wait_ms))

    def receive(self) -> Any:
        while (reply := self._next_reply()) is _INCOMPLETE:
            self._read()
        return reply

    def receive_all(self) -> list[Any]:
        """Read what has arrived on a subscription."""
        self._read()
        return list(iter(self._reader.gets, _INCOMPLETE))

    async def receive_async(self) -> Any:
        # Nothing here outlives the call, so a link can serve any event loop and any thread in turn.
        loop = asyncio.get_running_loop()
        reply: asyncio.Future[Any] = loop.create_future()

        def on_input() -> None:
            if reply.done():
                return
            try:
                self._read()
                if (parsed := self._next_reply()) is not _INCOMPLETE:
                    reply.set_result(parsed)
            except OSError as error:
                reply.set_exception(error)

        def on_timeout() -> None:
            if not reply.done():
                reply.set_exception(TimeoutError("timed out"))

        descriptor = self._socket.fileno()
        loop.add_reader(descriptor, on_input)
        timer = loop.call_later(self._socket.gettimeout() or 0, on_timeout)
        try:
            return await reply
        finally:
            timer.cancel()
            loop.remove_reader(descriptor)

    def close(self) -> None:
        self._connection.disconnect()  # type: ignore[no-untyped-call]

    def _read(self) -> None:
        data = self._socket.recv(_READ_BYTES)
        if not data:
            raise ConnectionError("Redis closed the connection")
        self._reader.feed(data)

    def _next_reply(self) -> Any:
        reply = self._reader.gets()
        while type(reply) is hiredis.PushNotification:
            reply = self._reader.gets()
        return reply
