"""The ways a request ends: a page, a dialog, a change that is logged and told, or an error."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

from flask import Flask, abort, g, make_response, redirect, request
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from duetime import DuetimeError, OutcomeUnknown, StorageError, Unavailable, UnknownEntry
from duetime.storage import browsing
from duetime_web import visit
from duetime_web.formats import cut, sentence
from duetime_web.rendering import render

REPEAT_WITHIN_MS = 10_000
_NOTICE_COOKIE = "duetime_notice"
log = logging.getLogger("duetime.web")


def page(template: str, **context: Any) -> Response:
    left = "" if visit.current.by_htmx else unquote(request.cookies.get(_NOTICE_COOKIE, ""))
    tone, _, notice = left.partition(" ")
    response = make_response(render(template, notice=notice, tone=tone, **context))
    if notice:
        response.delete_cookie(_NOTICE_COOKIE, visit.link("") or "/")
    return response


def dialog(template: str, error: Exception | None = None, /, **context: Any) -> Response:
    """Shown over the page by htmx, and otherwise as a page of its own."""
    response = page(f"dialogs/{template}", error=error, **context)
    if visit.current.by_htmx:
        response.headers.update({"HX-Retarget": "#dialog", "HX-Reswap": "innerHTML"})
    elif error:
        response.status_code = 400
    return response


def record(action: str, **details: object) -> None:
    """Log a change. Values are JSON, so that no name can forge a line or a field."""
    fields = {"user": g.user, "address": request.remote_addr, "action": action} | details
    log.info("%s", " ".join(f"{key}={json.dumps(value)}" for key, value in fields.items()))


def done(message: str, *, go_to: str | None = None, tone: str = "good") -> Response:
    """Tell what happened, and show the page afresh."""
    if not visit.current.by_htmx:
        response = redirect(go_to or visit.current.back, 303)
    elif go_to:
        response = Response(headers={"HX-Redirect": go_to})
    else:
        return _notice(message, tone, {"HX-Trigger": "changed"})
    notice = quote(f"{tone} {cut(message, 300)}")
    response.set_cookie(
        _NOTICE_COOKIE, notice, max_age=10, path=visit.link("") or "/", httponly=True, samesite="Strict"
    )
    return response


def not_done(message: str) -> Response:
    return done(message, tone="warn")


@contextmanager
def only_once() -> Iterator[None]:
    """Ignore the same form sent again, as by a double click, whichever worker it reaches."""
    sent = [g.user, request.full_path, list(request.form.items(multi=True))]
    digest = hashlib.sha256(json.dumps(sent).encode()).hexdigest()[:32]
    claim = visit.run(browsing.claim_request(digest, REPEAT_WITHIN_MS))
    if claim is None:
        abort(not_done("That form had just been sent, so its second copy was ignored."))
    try:
        yield
    except DuetimeError as error:
        if not isinstance(error, OutcomeUnknown):  # nothing changed, so it may be sent again
            with suppress(StorageError):
                visit.run(browsing.release_request(digest, claim))
        raise


def handle_errors(web: Flask) -> None:
    @web.errorhandler(DuetimeError)
    def refused(error: DuetimeError) -> Response:
        if isinstance(error, OutcomeUnknown) and request.method == "POST":
            record("unconfirmed", request=request.full_path, ids=error.ids[:10])
        if isinstance(error, StorageError):
            down = isinstance(error, Unavailable)
            return _problem(503, "Redis is down" if down else "Redis has a problem", sentence(error))
        if isinstance(error, UnknownEntry):
            return _problem(404, "No such entry", sentence(error))
        return _problem(400, "That did not work", sentence(error))

    @web.errorhandler(HTTPException)
    def http_error(error: HTTPException) -> Response:
        response = _problem(error.code or 500, error.name, error.description or "")
        response.headers.extend(header for header in error.get_headers() if header[0] != "Content-Type")
        return response


def _problem(status: int, title: str, message: str) -> Response:
    if visit.current.by_htmx:
        response = _notice(message, "bad", {})
        # Browsers report an error status in their console, and a slip in a form is no error of the page.
        response.status_code = 200 if status in (400, 404) else status
        return response
    return make_response(render("problem.html", title=title, message=message, status=status), status)


def _notice(message: str, tone: str, headers: dict[str, str]) -> Response:
    headers |= {"HX-Retarget": "#notices", "HX-Reswap": "innerHTML", "HX-Reselect": ".notice"}
    headers["HX-Replace-Url"] = "false"
    return make_response(render("notice.html", notice=message, tone=tone), headers)
