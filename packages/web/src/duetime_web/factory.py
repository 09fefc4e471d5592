"""Puts the Flask application together."""

import logging
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from flask import Flask, Response, request

from duetime import Duetime
from duetime_web import access, replies
from duetime_web.pages import BLUEPRINTS
from duetime_web.rendering import templates

if TYPE_CHECKING:
    from _typeshed.wsgi import StartResponse, WSGIApplication, WSGIEnvironment

MAX_REQUEST_BYTES = 16 * 2**20  # room for the largest arguments, percent-encoded
_PREFIX = re.compile(r"(/[\w~-][\w.~-]*)+", re.ASCII)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def create_app(
    app: Duetime | None = None,
    *,
    authorize: access.Authorize | None = None,
    read_only: bool | access.ReadOnly | None = None,
) -> Flask:
    """Return the dashboard as a WSGI application, to serve alone or to mount under any prefix.

    `authorize` is called with each request. It returns the user's name or True to let them in, False or
    None to refuse, or a response to send instead. Without it, DUETIME_WEB_PASSWORD must be set.
    `read_only` may also be a function of the request. It defaults to DUETIME_WEB_READ_ONLY.
    """
    if not isinstance(app, Duetime | None):
        raise TypeError(f"create_app takes your Duetime object, not a {type(app).__name__}")
    web = Flask("duetime_web")
    web.before_request(access.Guard(authorize, read_only).check)
    web.extensions["duetime"] = app = app or Duetime()
    _ = app.client  # a bad URL then fails the start; nothing connects yet
    web.config.update(
        MAX_CONTENT_LENGTH=MAX_REQUEST_BYTES,
        MAX_FORM_MEMORY_SIZE=MAX_REQUEST_BYTES,
        SEND_FILE_MAX_AGE_DEFAULT=365 * 24 * 3600,
    )
    web.after_request(_add_headers)
    web.url_map.merge_slashes = False  # its redirect would name the scheme behind the proxy
    web.wsgi_app = _under_prefix(web.wsgi_app)  # type: ignore[assignment, method-assign]
    replies.handle_errors(web)
    for blueprint in BLUEPRINTS:
        web.register_blueprint(blueprint)
    templates()
    _show_changes_in_log()
    return web


def _add_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    if request.endpoint != "static" or response.status_code >= 400:
        response.headers["Cache-Control"] = "no-store"
    return response


def _under_prefix(inner: "WSGIApplication") -> "WSGIApplication":
    """Serve a prefix with no slash after it, and one that a proxy took off."""

    def application(environ: "WSGIEnvironment", start_response: "StartResponse") -> Iterable[bytes]:
        environ["PATH_INFO"] = environ.get("PATH_INFO") or "/"
        removed = environ.get("HTTP_X_FORWARDED_PREFIX", "").rstrip("/")
        mounted = environ.get("SCRIPT_NAME", "")
        if _PREFIX.fullmatch(removed) and not f"{mounted}/".startswith(f"{removed}/"):
            environ["SCRIPT_NAME"] = removed + mounted
        return inner(environ, start_response)

    return application


def _show_changes_in_log() -> None:
    """gunicorn sets up no logging for the application, and Python's default would drop these lines."""
    if replies.log.level == logging.NOTSET:
        replies.log.setLevel(logging.INFO)
    if not replies.log.hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(asctime)s %(name)s %(message)s", "%Y-%m-%dT%H:%M:%S%z"))
        replies.log.addHandler(handler)
