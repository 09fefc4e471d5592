"""Runs scripts on Redis, from any thread, process or event loop, and never sends a write twice."""

import asyncio
import os
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from hiredis import ReplyError

from duetime.errors import OutcomeUnknown, RedisFull, StorageError, Unavailable
from duetime.storage.address import Address
from duetime.storage.link import LINK_ERRORS, Link, pack_command
from duetime.storage.scripts import FORMAT_VERSION, Call, load_script

REPLICA_WAIT_MS = 2000
_LINKS_PER_LOOP = 32
_SENDS_AT_ONCE_BYTES = 16_000  # a longer request might not fit the socket's buffer, and block the loop
# The server is not, or not yet, the one to ask. It did nothing, so the request may be sent again.
_WRONG_SERVER = (
    "READONLY", "MOVED", "ASK", "TRYAGAIN", "CLUSTERDOWN", "MASTERDOWN", "NOREPLICAS", "LOADING", "BUSY",
)  # fmt: skip
_SIGNS_OF_A_CLUSTER = ("MOVED ", "same slot", "non local key")
# What a caller waits on replicas for. Everything else is at worst done again after a failover.
_CALLERS_WRITES = ("store_", "change_", "debounce", "queue_", "retry_", "pause_", "remove_")


class _NotDone(Unavailable):
    """The request had no effect, and a fresh connection may do better."""


class Client:
    def __init__(self, address: Address, namespace: str) -> None:
        self.address = address
        self.prefix = f"{{{namespace}}}:" if address.is_cluster else f"{namespace}:"
        self._prefix = self.prefix.encode()
        self._idle: list[Link] = []
        self._pid = os.getpid()
        self._silence: str | None = None  # a new text each time Redis cannot be reached
        self._turns: WeakKeyDictionary[asyncio.AbstractEventLoop, list[Any]] = WeakKeyDictionary()

    def call(self, call: Call) -> Any:
        try:
            return self._attempt(call, self._idle_link() or self.connect())
        except _NotDone:
            self.close()
        try:
            return self._attempt(call, self.connect())
        except _NotDone as error:
            raise Unavailable(str(error)) from None

    async def call_async(self, call: Call) -> Any:
        loop = asyncio.get_running_loop()
        turns = self._turns.setdefault(loop, [None, 0])  # a semaphore, and how many calls are using it
        turns[:] = turns[0] or asyncio.Semaphore(_LINKS_PER_LOOP), turns[1] + 1
        silence = self._silence
        try:
            async with turns[0]:
                return await self._call_in_turn(call, silence)
        finally:
            turns[1] -= 1
            if not turns[1]:
                turns[0] = None  # it would keep its loop alive

    def connect(self) -> Link:
        """Open a link to the primary, having checked that this release can read what is stored there."""
        try:
            link = self.address.link(self.prefix)
        except LINK_ERRORS as error:
            raise self._unavailable(f"cannot connect to Redis at {self.address.label}: {error}") from None
        try:
            link.send(self._request(Call("check_format", [FORMAT_VERSION]), with_source=True))
            self._check_format(link.receive())
        except BaseException as error:
            link.close()
            if isinstance(error, _NotDone):
                raise Unavailable(str(error)) from None
            if isinstance(error, LINK_ERRORS):
                raise self._unavailable(f"cannot use Redis at {self.address.label}: {error}") from None
            raise
        return link

    def close(self) -> None:
        with suppress(IndexError):
            while True:  # one at a time, as other threads take from the same list
                self._idle.pop().close()

    async def _call_in_turn(self, call: Call, silence: str | None) -> Any:
        request = self._request(call)
        quick = len(request) < _SENDS_AT_ONCE_BYTES and not self.address.replicas
        if quick and (link := self._idle_link()):
            try:
                self._send(link, request)
                reply = await link.receive_async()
            except BaseException as error:
                failure = self._broken(link, call, error)
                if not isinstance(failure, _NotDone):
                    raise failure from None
            else:
                self._idle.append(link)
                if type(reply) is not ReplyError:
                    return reply
                if not str(reply).startswith(("NOSCRIPT", *_WRONG_SERVER)):
                    raise self._refusal(reply)
        return await asyncio.to_thread(self._call_after_waiting, call, silence)

    def _call_after_waiting(self, call: Call, silence: str | None) -> Any:
        """Calls that queued behind one that timed out fail with it, or each would wait out its own turn."""
        if self._silence is not silence:
            raise Unavailable(self._silence)
        return self.call(call)

    def _unavailable(self, cause: str) -> Unavailable:
        self._silence = cause
        return Unavailable(cause)

    def _attempt(self, call: Call, link: Link) -> Any:
        try:
            self._send(link, self._request(call))
            reply = link.receive()
            if type(reply) is ReplyError and str(reply).startswith("NOSCRIPT"):
                self._send(link, self._request(call, with_source=True))
                reply = link.receive()
            if self.address.replicas and type(reply) is not ReplyError:
                self._await_replicas(link, call)
        except BaseException as error:
            raise self._broken(link, call, error) from None
        self._idle.append(link)
        if type(reply) is ReplyError:
            raise self._refusal(reply)
        return reply

    def _idle_link(self) -> Link | None:
        if self._pid != os.getpid():  # forked: the links are the parent's
            self.close()
            self._pid = os.getpid()
        try:
            while (link := self._idle.pop()).has_input():
                link.close()
        except IndexError:
            return None
        return link

    def _request(self, call: Call, with_source: bool = False) -> bytes:
        script = load_script(call.script)
        if with_source:
            return pack_command((b"EVAL", script.source, b"1", self._prefix, *call.args))
        return pack_command((b"EVALSHA", script.sha, b"1", self._prefix, *call.args))

    def _send(self, link: Link, request: bytes) -> None:
        try:
            link.send(request)
        except OSError as error:  # Redis runs nothing until it has the whole request
            raise _NotDone(f"cannot reach Redis at {self.address.label}: {error}") from None

    def _await_replicas(self, link: Link, call: Call) -> None:
        if not (call.awaits_replicas and call.script.startswith(_CALLERS_WRITES)):
            return
        link.send(pack_command((b"WAIT", self.address.replicas, REPLICA_WAIT_MS)))
        confirmed = link.receive()
        if not isinstance(confirmed, int) or confirmed < self.address.replicas:
            raise OutcomeUnknown(
                f"the primary took the write, but not all {self.address.replicas} replicas confirmed it "
                f"({confirmed}): a failover could lose it",
                call.ids,
            )

    def _broken(self, link: Link, call: Call, error: BaseException) -> BaseException:
        """Close a link that failed with a request out, and return the error to raise."""
        link.close()
        if not isinstance(error, LINK_ERRORS):
            return error
        cause = f"Redis at {self.address.label} did not reply ({error})"
        if isinstance(error, TimeoutError):
            self._silence = cause
            self.close()  # each of the other links would leave another write in doubt
        if load_script(call.script).writes:
            jobs = f" Check job {call.ids[0]} before sending it again." if call.ids else ""
            return OutcomeUnknown(f"{cause}: the change may or may not have been made.{jobs}", call.ids)
        return Unavailable(cause) if isinstance(error, TimeoutError) else _NotDone(cause)

    def _refusal(self, reply: ReplyError) -> StorageError:
        text = str(reply)
        if text.startswith("OOM"):
            return RedisFull("Redis is full and stored nothing: let workers drain it, or raise maxmemory")
        if not self.address.is_cluster and any(sign in text for sign in _SIGNS_OF_A_CLUSTER):
            return StorageError(f"{self.address.label} is part of a cluster: use a redis+cluster:// URL")
        if text.startswith("ASK"):
            text = "the namespace's slot is moving to another node"
            return _NotDone(f"Redis at {self.address.label} is not ready: {text}")
        if "unexpected symbol near '#'" in text:
            return StorageError(f"Redis at {self.address.label} is too old: Duetime needs Redis 7 or Valkey")
        kind = _NotDone if text.startswith(_WRONG_SERVER) else StorageError
        return kind(f"Redis at {self.address.label} refused: {text}")

    def _check_format(self, stored: bytes | ReplyError) -> None:
        if isinstance(stored, ReplyError):
            raise self._refusal(stored)
        if not stored.isdigit() or int(stored) > FORMAT_VERSION:
            raise StorageError(
                f"the data at {self.address.label} is in format {stored.decode(errors='replace'):.20}, "
                f"and this release reads up to {FORMAT_VERSION}: upgrade Duetime, or use another namespace"
            )
