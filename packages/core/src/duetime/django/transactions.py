"""Holds jobs back until the caller's transactions commit."""

from collections.abc import Callable

from django.db import connections


def on_commit(send: Callable[[], object]) -> bool:
    """Have `send` called once every open transaction has committed. Say whether there is any."""
    # Without `commit_on_exit` the caller commits by hand, and Django might never call back.
    waiting = [
        one for one in connections.all(initialized_only=True) if one.in_atomic_block and one.commit_on_exit
    ]
    left = len(waiting)

    def committed() -> None:
        nonlocal left
        left -= 1
        if not left:
            send()

    for connection in waiting:
        connection.on_commit(committed)
    return bool(waiting)
