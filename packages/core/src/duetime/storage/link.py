"""One open connection. redis-py dials and logs in; then requests go straight over its socket."""

import asyncio
import select
import socket
from collections.abc import Callable
from typing import Any, NamedTuple

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.connection import AbstractConnection
from redis.retry import Retry

LINK_ERRORS = (redis.RedisError, hiredis.ProtocolError, OSError)
_INCOMPLETE = object()
_READ_BYTES = 1 << 16
pack_command: Callable[[tuple[bytes | str | int, ...]], bytes] = hiredis.pack_command  # type: ignore[assignment]


class Server(NamedTuple):
    """How to dial one server and log in."""

    kind: Callable[..., AbstractConnection]
    options: dict[str, Any]

    def __repr__(self) -> str:
        return f"<Redis at {self.place}>"  # error reporters show local variables

    @property
    def place(self) -> str:
        options = self.options
        return options.get("path") or f"{options.get('host', 'localhost')}:{options.get('port', 6379)}"

    def at(self, host: str, port: int, **changes: Any) -> "Server":
        return Server(self.kind, self.options | {"host": host, "port": port} | changes)

    def connection(self) -> AbstractConnection:
        return self.kind(**self.options | {"protocol": 2, "retry": Retry(NoBackoff(), 0)})

    def link(self) -> "Link":
        return Link(self.connection())


class Link:
    """A reply that is an error is returned, as `hiredis.ReplyError`. A broken link raises `OSError`."""

    def __init__(self, connection: AbstractConnection) -> None:
        connection.connect()  # type: ignore[no-untyped-call]
        self._connection = connection
        self._socket: socket.socket = connection._sock  # type: ignore[assignment]
        self._reader = hiredis.Reader(notEnoughData=_INCOMPLETE)
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)
        self._watch: Link | None = None
        self.send = self._socket.sendall

    def retire_on_input_from(self, watch: "Link") -> None:
        """Take over a subscription on which any message means that this link must not be used again."""
        self._watch = watch
        self._poll.register(watch._socket, select.POLLIN)

    def ask(self, *commands: tuple[str, ...]) -> list[Any]:
        self.send(b"".join(map(pack_command, commands)))
        return [self.receive() for _ in commands]

    def has_input(self, wait_ms: float = 0) -> bool:
        """On a link that awaits no reply, this means that Redis has hung up or been replaced."""
        return bool(self._poll.poll(wait_ms))

    def receive(self) -> Any:
        while (reply := self._reader.gets()) is _INCOMPLETE:
            self._read()
        return reply

    def receive_all(self) -> list[Any]:
        """Read what has arrived on a subscription."""
        if self._watch and self._watch.has_input():
            raise ConnectionError("the primary may have changed")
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
                if (parsed := self._reader.gets()) is not _INCOMPLETE:
                    reply.set_result(parsed)
            except LINK_ERRORS as error:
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
        if self._watch:
            self._watch.close()

    def _read(self) -> None:
        data = self._socket.recv(_READ_BYTES)
        if not data:
            raise ConnectionError("Redis closed the connection")
        self._reader.feed(data)
