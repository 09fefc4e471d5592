"""Makes what Ruby stored Duetime's own. Each step is whole in itself, so a run can end anywhere."""

from collections.abc import Iterator
from typing import NamedTuple

from duetime import Duetime, loading
from duetime.entry import Entry
from duetime.names import check_name
from duetime.storage import entries, resque, resque_delayed
from duetime.storage.entries import API_SOURCE
from duetime.storage.resque_delayed import Place
from duetime.storage.stored_entry import StoredEntry
from duetime_daemon.resque.entries import EntryReader, fired_by_ruby


class Step(NamedTuple):
    moved: int
    left: list[str]  # what stays in Ruby's keys, and why


def import_jobs(app: Duetime, default_queue: str | None, *, dry_run: bool) -> Iterator[Step]:
    place: Place | None = Place()
    while place:
        moves, place = app.run(resque_delayed.import_page(place, default_queue, dry_run=dry_run))
        left = [f"A job in delayed:{at}: {move.body.decode()}" for at, move in moves if move.to == "nowhere"]
        yield Step(len(moves) - len(left), left)


def import_entries(reader: EntryReader, texts: dict[bytes, bytes], *, dry_run: bool) -> Iterator[Step]:
    app, keys = reader.app, sorted(texts)
    last_runs = app.run(resque.read_last_runs())
    for start in range(0, len(keys), entries.PAGE):
        page = {key: key.decode(errors="replace") for key in keys[start : start + entries.PAGE]}
        stored = {one.name: one for one in app.run(entries.read_named(list(page.values())))}
        ready, left = {}, []
        for key, name in page.items():
            try:
                entry = reader.from_json(check_name("entry's name", key.decode()), texts[key])
                _check_free(entry, stored.get(name))
                ready[key] = entry
            except ValueError as error:
                left.append(f"The entry {name!r:.80}: {error}")
        if ready and not dry_run:
            copies = [one for one in stored.values() if resque.is_dynamic(one.source)]
            app.run(resque.take_over(fired_by_ruby(copies, last_runs)))
            loading.accepted(
                app.run(entries.store([(API_SOURCE, entry) for entry in ready.values()], app.env))
            )
            changed = app.run(resque.remove_imported({key: texts[key] for key in ready}))
            left += [f"The entry {page[key]!r}: Ruby code changed it during the import" for key in changed]
        yield Step(len(page) - len(left), left)


def _check_free(entry: Entry, stored: StoredEntry | None) -> None:
    """The name may be that of a stand-in's copy, or of this very entry from a run that was cut short."""
    if stored is None or resque.is_dynamic(stored.source):
        return
    if stored.source != API_SOURCE or stored.entry is None or stored.entry.written != entry.written:
        owner = loading.describe_source(stored.source)
        raise ValueError(f"its name belongs to {owner}: remove one of the two")
