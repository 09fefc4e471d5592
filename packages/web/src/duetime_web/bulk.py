"""Changing many things: count them, ask, then work in steps that no server's timeout will cut off."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from flask import request
from werkzeug import Response

from duetime import InvalidValue
from duetime.storage.jobs import Sweep, new_sweep_token
from duetime.storage.scripts import Steps
from duetime_web import listing, replies, typed, visit
from duetime_web.formats import absolute, count

T = TypeVar("T")
STEP_SECONDS = 0.5


@dataclass(frozen=True)
class Verb:
    name: str
    label: str  # "Cancel {}", where {} is "3 jobs"
    past: str
    consequence: str
    destroys: bool = False
    needs_time: bool = False


@dataclass(frozen=True)
class Selection(Generic[T]):
    search: listing.Search[T]
    # It is given the new due time too, if the verb needs one.
    change: Callable[[list[T], int, Sweep], Steps[int]]
    size: int | None = None  # if it is known without searching


def ticked(change_one: Callable[[str, int], Steps[int]]) -> Selection[str]:
    ids = list(dict.fromkeys(request.form.getlist("ids")))
    if not ids:
        raise InvalidValue("no job is ticked")

    def search(_: str) -> Steps[tuple[None, list[str]]]:
        yield from ()
        return None, ids

    def change(found: list[str], due: int, _: Sweep) -> Steps[int]:
        changed = 0
        for id in found:
            changed += yield from change_one(id, due)
        return changed

    return Selection(search, change, len(ids))


def verb_among(verbs: list[Verb]) -> Verb:
    for verb in verbs:
        if verb.name == visit.text("verb"):
            return verb
    raise InvalidValue(f"the action must be one of {', '.join(verb.name for verb in verbs)}")


def is_for_all() -> bool:
    return visit.text("scope") == "all"


def respond(subject: str, verb: Verb, selection: Selection[Any]) -> Response:
    context = {"verb": verb, "ids": [] if is_for_all() else request.form.getlist("ids")}
    if not request.form.get("confirmed"):
        return _ask(selection, context)
    try:
        due = visit.number("due") or typed.due_time(visit.text("when")) if verb.needs_time else 0
    except InvalidValue as error:
        return replies.dialog("confirm.html", error, total=visit.number("total"), after=None, **context)

    token = visit.number("sweep") or new_sweep_token()
    after, changed = _work(subject, verb, selection, due, token)
    changed += visit.number("changed")
    if after is not None:
        total = max(changed, visit.number("total"))
        return replies.dialog(
            "working.html", after=after, changed=changed, total=total, due=due, sweep=token, **context
        )
    return replies.done(verb.past.format(count(changed, "job")) + (f" to {absolute(due)}." if due else "."))


def _ask(selection: Selection[Any], context: dict[str, Any]) -> Response:
    after, total = None, selection.size
    if total is None:
        after, found = listing.gather(selection.search, visit.place(), listing.STEP_SECONDS, math.inf)
        total = visit.number("total") + len(found)
    return replies.dialog("confirm.html", total=total, after=after, **context)


def _work(
    subject: str, verb: Verb, selection: Selection[Any], due: int, token: int
) -> tuple[str | None, int]:
    deadline = time.monotonic() + STEP_SECONDS
    place, changed = visit.place(), 0
    try:
        while True:
            after, found = visit.run(selection.search(place))
            changed += visit.run(selection.change(found, due, Sweep(token, is_last=after is None)))
            if after is None or time.monotonic() >= deadline:
                return after, changed
            place = after
    finally:  # what was changed before an error is logged too
        which = {"filters": request.args.to_dict()} if is_for_all() else {"ids": request.form.getlist("ids")}
        replies.record(f"{subject}.{verb.name}", count=changed, **which, **({"due": due} if due else {}))
