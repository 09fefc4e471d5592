"""Duetime's long-running parts, for the command line or inside a program."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duetime_daemon.daemon import Daemon
    from duetime_daemon.worker import Worker
else:

    def __getattr__(name: str) -> Any:
        # Loaded on first use, as pytest imports this package, for its plugin, in every run.
        if name in __all__:
            return getattr(import_module(f"{__name__}.{name.lower()}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__all__ = ["Daemon", "Worker"]
