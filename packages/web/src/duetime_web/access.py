"""Who may look, and which requests may change anything."""

import hmac
import inspect
import os
from collections.abc import Callable
from urllib.parse import urlsplit

from flask import Request, abort, g, request
from werkzeug import Response

from duetime import InvalidValue
from duetime.schedule_file.values import flag

Verdict = str | bool | Response | None
Authorize = Callable[[Request], Verdict] | Callable[[], Verdict]
ReadOnly = Callable[[Request], bool] | Callable[[], bool]

_OPEN = {"monitoring.healthz", "static"}
_READING = {"GET", "HEAD", "OPTIONS"}


class Guard:
    def __init__(self, authorize: Authorize | None, read_only: bool | ReadOnly | None) -> None:
        self._authorize = _asking(_password_login() if authorize is None else authorize)
        read_only = _read_only_setting() if read_only is None else read_only
        self._read_only = _asking(read_only) if callable(read_only) else lambda: read_only

    def check(self) -> Response | None:
        if request.endpoint in _OPEN:
            return None
        verdict = self._authorize()
        if isinstance(verdict, Response):
            return verdict
        if not verdict:
            abort(403, "You are not allowed to see this dashboard.")
        if not isinstance(verdict, str | bool):  # such as ("Forbidden", 403), which is true
            raise TypeError(
                f"authorize returned a {type(verdict).__name__}: return a name, True, False or a response"
            )
        g.user = verdict if isinstance(verdict, str) else request.remote_user or "anonymous"
        g.read_only = bool(self._read_only())
        if request.method not in _READING:
            if not _is_from_here():
                abort(403, "This request came from another site, so nothing was changed.")
            if g.read_only:
                abort(403, "This dashboard is read-only, so nothing was changed.")
        return None


def _asking(function: Callable[..., object]) -> Callable[[], object]:
    """A function may take the request, or use Flask's own."""
    return (lambda: function(request)) if inspect.signature(function).parameters else function


def _password_login() -> Authorize:
    user = os.environ.get("DUETIME_WEB_USER", "").strip() or "admin"
    password = os.environ.get("DUETIME_WEB_PASSWORD", "").strip()
    if not password:
        raise InvalidValue(
            "the dashboard needs a login: set DUETIME_WEB_PASSWORD, or pass authorize= to create_app"
        )
    expected = os.fsencode(f"{user}:{password}")

    def authorize() -> Verdict:
        given = request.authorization
        login = f"{given.username}:{given.password}".strip() if given and given.type == "basic" else ""
        if hmac.compare_digest(login.encode(), expected):
            return user
        challenge = {"WWW-Authenticate": 'Basic realm="Duetime", charset="UTF-8"'}
        return Response("Log in to see the dashboard.\n", 401, challenge)

    return authorize


def _read_only_setting() -> bool:
    try:
        return flag(os.environ.get("DUETIME_WEB_READ_ONLY") or False)
    except InvalidValue as error:
        raise InvalidValue(f"DUETIME_WEB_READ_ONLY: {error}") from None


def _is_from_here() -> bool:
    """Browsers say where a request began, in headers that no page can set. So no secret is needed."""
    if site := request.headers.get("Sec-Fetch-Site"):  # sent over HTTPS and to localhost
        return site in ("same-origin", "none")
    source = request.headers.get("Origin") or request.referrer
    if not source:
        return True  # not a browser
    forwarded = request.headers.get("X-Forwarded-Host", "").partition(",")[0].strip()
    try:
        return urlsplit(source).netloc.lower() in {request.host.lower(), forwarded.lower()} - {""}
    except ValueError:
        return False
