"""The dashboard's addresses, a module for each part."""

from duetime_web.pages import (
    delayed,
    enqueue,
    entry,
    entry_form,
    failed,
    monitoring,
    overview,
    queues,
    schedule,
    workers,
)

BLUEPRINTS = [
    module.blueprint
    for module in (
        overview,
        schedule,
        entry,
        entry_form,
        delayed,
        enqueue,
        queues,
        failed,
        workers,
        monitoring,
    )
]
