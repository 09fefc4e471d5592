"""The entries that a stand-in brings: its schedule file, and copies of those that Ruby code stored."""

import logging
import threading

from msgspec.structs import replace

from duetime import loading
from duetime.entry import Entry
from duetime.errors import InvalidValue
from duetime.names import check_name
from duetime.schedule_file import Schedule
from duetime.schedules import ScheduleSource
from duetime.storage import entries, resque
from duetime.storage.entries import Refusal
from duetime.storage.processes import Process
from duetime.storage.resque import Texts
from duetime_daemon.resque.entries import CATCH_UP, EntryReader
from duetime_daemon.schedule_keeper import ScheduleKeeper, log_changes

log = logging.getLogger("duetime.resque")


class ResqueKeeper(ScheduleKeeper):
    """As in Ruby, a stored entry stands in for the file's of the same name, until it is removed."""

    catch_up = CATCH_UP

    def __init__(
        self,
        reader: EntryReader,
        schedule: ScheduleSource | None,
        source: str,
        process: Process,
        *,
        lock: str,
        dynamic: bool,
    ) -> None:
        super().__init__(reader.app, schedule, source, process)
        self._reader, self._lock, self._dynamic = reader, lock, dynamic
        self._file_source, self._dynamic_source = loading.file_source(source), resque.dynamic_source(source)
        self.sources = [self._file_source, self._dynamic_source]
        self._file: Schedule | None = None
        self._in_file: dict[str, Entry] = {}
        self._parsed: dict[bytes, tuple[bytes, Entry | None]] = {}  # by name: Ruby's text, and our reading
        self._storing = threading.RLock()  # reloads come from another thread

    def restore(self) -> None:
        self._store(self._file, trusted=True)

    def follow_changes(self) -> bool:
        """Deal with some of the changes that Ruby announced. Say whether there were any."""
        with self._storing:
            if changes := self._app.run(resque.read_changes()):
                self._apply(changes)
                self._app.run(resque.mark_followed(changes))
            return bool(changes)

    def follow_all(self) -> None:
        """Needs no announcements, which whoever led before may have used up."""
        with self._storing:
            texts = self._read_stored()
            self._apply({**dict.fromkeys(self._parsed), **texts}, whole=True)
            # The leader may have followed a change since, which we have just undone.
            latest = self._read_stored()
            self._apply({name: latest.get(name) for name, _ in texts.items() ^ latest.items()})

    def _read(self) -> Schedule | None:
        if not self._dynamic and (ignored := self._app.run(resque.read_entries())):
            log.warning("The %d entries in persistent_schedules fire only with -D", len(ignored))
        schedule = super()._read()
        return schedule and self._reader.from_file(schedule)

    def _store(self, schedule: Schedule | None, trusted: bool) -> None:
        with self._storing:
            self._app.run(resque.share(self._lock, self.sources))
            in_force = schedule
            if schedule:
                texts = self._read_stored()
                chosen = [self._choose(own, texts.get(own.name.encode())) for own in schedule.entries]
                in_force = replace(schedule, entries=chosen)
            super()._store(in_force, trusted)
            self._file = schedule
            self._in_file = {entry.name: entry for entry in schedule.entries} if schedule else {}
            self.follow_all()

    def _read_stored(self) -> dict[bytes, bytes]:
        return self._app.run(resque.read_entries()) if self._dynamic else {}

    def _choose(self, own: Entry, text: bytes | None) -> Entry:
        # Ruby copies a file's entry into its hash if it says `persist`: that copy may be out of date.
        if text is None or ("persist" in own.written and own.persist):
            return own
        return self._parse(own.name.encode(), text) or own

    def _apply(self, texts: Texts, *, whole: bool = False) -> None:
        """`whole` says that these are all of Ruby's entries, so that any other copies go."""
        pairs, gone = {}, []
        for key, text in texts.items():
            name = key.decode(errors="replace")
            if text is None:
                self._parsed.pop(key, None)
            if name in self._in_file:
                pairs[name] = self._file_source, self._choose(self._in_file[name], text)
            elif text is None:
                gone.append(name)
            elif entry := self._parse(key, text):
                pairs[name] = self._dynamic_source, entry
        for start in range(0, len(gone), entries.PAGE):
            for stored in self._app.run(entries.read_named(gone[start : start + entries.PAGE])):
                if resque.is_dynamic(stored.source) and self._app.run(entries.remove(stored.name)):
                    log.info("Ruby code removed the entry", extra={"entry": stored.name})
        self._mark_hooked(entry for _, entry in pairs.values())
        while pairs or whole:
            replaced = [self._dynamic_source] * whole
            outcome = self._app.run(entries.store(list(pairs.values()), self._app.env, replaced=replaced))
            if not isinstance(outcome, Refusal):
                log_changes(outcome)
                return
            for name, owner in outcome.owned.items():
                del pairs[name]
                message = "Ignoring an entry of persistent_schedules, as its name belongs to %s"
                log.error(message, loading.describe_source(owner), extra={"entry": name})

    def _parse(self, key: bytes, text: bytes) -> Entry | None:
        if key not in self._parsed or self._parsed[key][0] != text:
            self._parsed[key] = text, self._entry(key, text)
        return self._parsed[key][1]

    def _entry(self, key: bytes, text: bytes) -> Entry | None:
        try:
            name = check_name("entry's name", key.decode())
        except ValueError as error:
            log.error("Ignoring an entry of persistent_schedules: %s", error)
            return None
        try:
            return self._reader.from_json(name, text)
        except InvalidValue as error:  # stored all the same, so that `status` and the dashboard show it
            return Entry(name=name, job=name, tz="UTC", refusal=f"in persistent_schedules, {error}")
