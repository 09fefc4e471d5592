"""The app of a Django project: `from duetime.django import app`, and `--app duetime.django`."""

import asyncio
import logging
import os
from collections.abc import Awaitable
from typing import Any, TypeVar

import django
from asgiref.sync import async_to_sync
from django.apps import apps
from django.conf import ENVIRONMENT_VARIABLE, settings
from django.utils.module_loading import autodiscover_modules

from duetime.app import Duetime
from duetime.awaiting import awaited, home_loop
from duetime.django.connections import FreshConnections, close_everything
from duetime.django.transactions import on_commit
from duetime.errors import InvalidValue

__all__ = ["app"]
T = TypeVar("T")
_SETTINGS = ("URL", "NAMESPACE", "TZ", "ENV", "RETRY", "REDIS")


class DjangoDuetime(Duetime):
    def prepare(self) -> None:
        if not apps.ready:
            django.setup()
            # Unless it says otherwise, a LOGGING setting silences every logger made before it.
            for name in list(logging.root.manager.loggerDict):
                if name.partition(".")[0] == "duetime":
                    logging.getLogger(name).disabled = False
        autodiscover_modules("jobs")

    def before_fork(self) -> None:
        close_everything()

    def around_hooks(self) -> FreshConnections:
        return FreshConnections()

    def around_awaiting(self) -> FreshConnections:
        return FreshConnections()

    def wait_for(self, hook: Awaitable[T]) -> T:
        """In a view or under `sync_to_async`, a hook's queries need the very thread that waits for it."""
        if home_loop.get() or asyncio._get_running_loop():
            return super().wait_for(hook)
        return async_to_sync(awaited)(hook)


def _options() -> dict[str, Any]:
    if not settings.configured and not os.environ.get(ENVIRONMENT_VARIABLE):
        raise InvalidValue(f"set {ENVIRONMENT_VARIABLE} to the project's settings, such as mysite.settings")
    given = getattr(settings, "DUETIME", {})
    if not isinstance(given, dict):
        raise InvalidValue('the DUETIME setting is a dict, such as {"URL": "redis://localhost:6379/0"}')
    if unknown := [key for key in given if key not in _SETTINGS]:
        raise InvalidValue(f"the DUETIME setting has no key {unknown[0]!r}: it takes {', '.join(_SETTINGS)}")
    zone = os.environ.get("DUETIME_TZ") or settings.TIME_ZONE
    return {"tz": zone} | {key.lower(): value for key, value in given.items()}


app = DjangoDuetime(**_options())
app.on_commit = on_commit
app.around_run(lambda job: FreshConnections())
