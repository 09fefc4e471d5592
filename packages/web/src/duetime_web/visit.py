"""What every page needs of its request: the application, Redis's time, the reader's zone, and addresses."""

import os
import re
from contextlib import suppress
from functools import cached_property
from typing import TypeVar, cast
from urllib.parse import quote, unquote, urlencode, urlsplit
from zoneinfo import ZoneInfo

from flask import current_app, g, request
from werkzeug.local import LocalProxy

from duetime import Duetime, InvalidValue
from duetime.storage.lists import Queue, read_lists
from duetime.storage.processes import Fleet, read_fleet
from duetime.storage.scripts import Steps
from duetime.storage.totals import Totals, read_totals
from duetime.timing.zones import find_zone

T = TypeVar("T")
_NUMBER = re.compile(r"[0-9]{1,13}")


class Visit:
    """Reads each thing from Redis once, when first asked."""

    @cached_property
    def fleet(self) -> Fleet:
        return run(read_fleet())

    @cached_property
    def totals(self) -> Totals:
        return run(read_totals())

    @cached_property
    def queues(self) -> list[Queue]:
        return run(read_lists("queue"))

    @cached_property
    def now(self) -> int:
        return self.fleet.now_ms

    @cached_property
    def env(self) -> str | None:
        return self.fleet.leader.env if self.fleet.leader else app().env

    @cached_property
    def zone(self) -> ZoneInfo:
        with suppress(InvalidValue):
            if chosen := request.cookies.get("duetime_zone"):
                return find_zone(unquote(chosen))
        return find_zone(app().tz or "UTC")

    @cached_property
    def root(self) -> str:
        return quote(request.script_root)

    @cached_property
    def token(self) -> str:
        """Tells one showing of a page from the next."""
        return os.urandom(6).hex()

    @property
    def namespace(self) -> str:
        return app().namespace

    @property
    def by_htmx(self) -> bool:
        return "HX-Request" in request.headers

    @property
    def back(self) -> str:
        """The page that a form was opened from, or else the list that it belongs to."""
        section = link("/" + request.path.split("/")[1])
        with suppress(ValueError):
            source = urlsplit(request.form.get("_back") or request.referrer or "")
            if source.path in {link(path) for path in _LISTS}:
                return f"{source.path}?{source.query}".removesuffix("?")
        return section


_LISTS = ("/", "/schedule", "/schedule/entry", "/delayed", "/queues", "/queues/jobs", "/failed", "/workers")


def _this_visit() -> Visit:
    if "visit" not in g:
        g.visit = Visit()
    return cast(Visit, g.visit)


current = cast(Visit, LocalProxy(_this_visit))


def app() -> Duetime:
    return cast(Duetime, current_app.extensions["duetime"])


def run(steps: Steps[T]) -> T:
    return app().run(steps)


def link(path: str, /, **query: object) -> str:
    """An address in the dashboard. Names go in the query, where no proxy tidies their slashes and dots."""
    given = {key: value for key, value in query.items() if value}
    return f"{current.root}{path}?{urlencode(given, safe=':/')}" if given else current.root + path


def here(path: str | None = None, /, **changes: object) -> str:
    """This page's filters with some changed, from their first page."""
    paging = dict.fromkeys(("skip", "after", "shown"))
    return link(path or request.path, **(request.args.to_dict() | paging | changes))


def text(name: str) -> str:
    return request.values.get(name, "").replace("\r\n", "\n").strip()


def number(name: str) -> int:
    given = text(name) or "0"
    if not _NUMBER.fullmatch(given):
        raise InvalidValue(f"{name} must be a whole number, not {given!r:.40}")
    return int(given)


def place() -> str:
    """Where a search goes on from. It may be a name, so its spaces count."""
    return request.form.get("after") or request.args.get("after", "")
