"""The rows that have targets, by the names that the command takes."""

from collections.abc import Callable, Iterator

from benchmarks.bench import Bench
from benchmarks.report import Line
from benchmarks.rows import busy, cancelling, entries, lateness, memory, moving, storing, throughput

ROWS: dict[str, Callable[[Bench], Iterator[Line]]] = {
    "throughput": throughput.throughput,
    "lateness": lateness.lateness,
    "idle": lateness.idle,
    "store": storing.one_a_call,
    "bulk": storing.in_bulk,
    "move": moving.move,
    "scripts": moving.scripts,
    "memory": memory.memory,
    "busy": busy.busy,
    "lookup": cancelling.lookup,
    "predicate": cancelling.predicate,
    "entries": entries.entries,
}
