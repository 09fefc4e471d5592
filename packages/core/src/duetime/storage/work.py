"""Claiming jobs, and settling what became of them."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import msgspec

from duetime.record import JobRecord
from duetime.storage import payload
from duetime.storage.lists import Kind
from duetime.storage.scripts import Argument, Call, Steps

LEASE_MS = 10_000
MAX_CLAIM = 400
MAX_OUTCOMES = 100  # in one call; each costs Redis several times what a plain success does
Verb = Literal[
    "succeeded", "again", "retry", "fail", "expired", "vetoed", "hand_back", "isolate", "queue", "drop"
]


class Outcome(NamedTuple):
    """What to do with a held job; see settle.lua. A plain success needs none of this."""

    verb: Verb
    when: int = 0
    body: bytes = b""
    note: dict[str, Any] | None = None


class Claim(NamedTuple):
    now_us: int
    ran_dry: bool
    held: list[tuple[bytes, bytes]]  # slot and payload
    holds: int  # in all, as Redis has it


def settle_and_claim(
    process_id: str,
    successes: Sequence[bytes] = (),
    outcomes: Sequence[tuple[bytes, Outcome]] = (),
    *,
    wanted: int = 0,
    kind: Kind = "queue",
    names: Sequence[str] = (),
    token: int = 0,
) -> Steps[Claim]:
    """`token` must differ from that of this process's earlier claims. Lists are tried in order."""
    args: list[Argument] = [process_id, LEASE_MS, token, wanted, kind, msgspec.json.encode(names)]
    args += len(successes), *successes
    for slot, (verb, when, body, note) in outcomes:
        args += slot, verb, when, body, msgspec.json.encode(note) if note else b""
    now_us, ran_dry, flat, holds = yield Call("settle_and_claim", args)
    return Claim(now_us, bool(ran_dry), list(zip(flat[::2], flat[1::2], strict=True)), holds)


def read_held(
    process_id: str, *, whole: bool = True, if_lapsed: bool = False
) -> Steps[list[tuple[bytes, bytes]]]:
    """The slots and payloads that a process holds, in the order it claimed them."""
    flat = yield Call("read_held", [process_id, -1 if whole else payload.PART_BYTES, int(if_lapsed)])
    return sorted(zip(flat[::2], flat[1::2], strict=True), key=lambda held: slot_numbers(held[0]))


def slot_numbers(slot: bytes) -> tuple[int, ...]:
    """When the job was claimed, the claim's token, and the job's place in it."""
    return tuple(map(int, slot.partition(b" ")[0].split(b".")))


def list_of(slot: bytes) -> str:
    """The name of the list that a job came from."""
    return slot.partition(b":")[2].decode(errors="replace")


def open_job(slot: bytes, stored: bytes) -> tuple[JobRecord, bytes]:
    """Read a held payload, ours or another program's. Raises one of `payload.DECODING_ERRORS`."""
    if not payload.is_ours(stored):
        stored = payload.adopted(stored, list_of(slot), slot_numbers(slot)[0])
    job = payload.decode(stored)
    if job.has_kwargs and not (job.wire_args and type(job.wire_args[-1]) is dict):
        raise ValueError("its keyword arguments are missing")
    return job, stored


def not_a_job(slot: bytes, error: Exception) -> Outcome:
    reason = f"this is not a job: {error}".encode(errors="replace").decode()
    return Outcome(
        "fail", note={"id": payload.new_ref(bytes(9)).decode(), "queue": list_of(slot), "reason": reason}
    )
