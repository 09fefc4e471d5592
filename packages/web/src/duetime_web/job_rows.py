"""A stored job, ours or another program's, as a row shows it."""

import re
from typing import NamedTuple

import msgspec

from duetime.record import JobRecord
from duetime.storage import browsing, payload
from duetime_web.formats import arguments, cut


class JobRow(NamedTuple):
    name: str
    arguments: str
    job: JobRecord | None = None  # None for another program's job, or for what is no job at all

    @property
    def match(self) -> str:
        return browsing.match_of(self.job.ref) if self.job else ""


def job_row(part: bytes) -> JobRow:
    """Read a payload, or its first part."""
    try:
        if payload.is_ours(part):
            return row_of(*payload.preview(part))
        foreign = msgspec.json.decode(part)
        return JobRow(cut(foreign["class"]), arguments(foreign.get("args") or [], {}))
    except (*payload.DECODING_ERRORS, LookupError, AttributeError):
        return unreadable_row(part)


def row_of(job: JobRecord, cut_arguments: str | None) -> JobRow:
    if cut_arguments is None:
        return JobRow(job.name, arguments(job.args, job.kwargs), job)
    return JobRow(job.name, cut(cut_arguments.removeprefix("[")), job)


def unreadable_row(part: bytes) -> JobRow:
    """Also for another program's long job, whose first part is not whole JSON."""
    text = part[: payload.PART_BYTES].decode(errors="replace")
    named = re.match(r'\{\s*"class":\s*"([^"\\]{1,200})"', text)
    return JobRow(named[1] if named else "", cut(text))
