"""Keeps one job's database connections from troubling the next job, or another process."""

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.core.cache import caches
from django.db import connections

from duetime.awaiting import home_loop


class FreshConnections:
    """Does around a job what Django does around a request."""

    def __enter__(self) -> None:
        # A test that runs jobs in its own thread may be inside a transaction, which is not ours to end.
        self._callers = [one for one in connections.all(initialized_only=True) if one.in_atomic_block]
        self._close_old()

    def __exit__(self, *exception: object) -> None:
        self._close_old()

    async def __aenter__(self) -> None:
        # The job's queries get a thread, and so connections, of their own: else all jobs would share one.
        home_loop.set(None)  # from that thread, asgiref knows the way back to the loop
        self._thread = ThreadSensitiveContext()
        await self._thread.__aenter__()  # type: ignore[no-untyped-call]

    async def __aexit__(self, *exception: object) -> None:
        try:
            await sync_to_async(connections.close_all)()
        finally:
            await self._thread.__aexit__(*exception)  # type: ignore[no-untyped-call]

    def _close_old(self) -> None:
        for connection in connections.all(initialized_only=True):
            if connection in self._callers:
                continue
            connection.queries_log.clear()
            if connection.in_atomic_block:
                # Left open, as by a timeout. Closing does not reset it, so later jobs would wait on it.
                del connections[connection.alias]
                connection.close()
            else:
                connection.close_if_unusable_or_obsolete()


def close_everything() -> None:
    """Close what a forked process would otherwise share with its parent. It reopens on use."""
    for connection in connections.all(initialized_only=True):
        connection.close()
        if connection.settings_dict["OPTIONS"].get("pool"):
            connection.close_pool()
    caches.close_all()
