"""Finds the primary behind Sentinel or in a cluster, anew for each link."""

from collections.abc import Callable
from contextlib import ExitStack, closing

import redis
from redis.crc import key_slot

from duetime.storage.link import LINK_ERRORS, Link, Server

Place = tuple[str, int]


class Sentinels:
    def __init__(self, sentinels: list[Server], service: str, primary: Server) -> None:
        self._sentinels, self._service, self._settings = sentinels, service, primary
        self._last_primary: Server | None = None

    def link(self, _key: str) -> Link:
        causes, any_answered = [], False
        for sentinel in self._sentinels:
            with ExitStack() as cleanup:
                try:
                    watch = cleanup.enter_context(closing(sentinel.link()))
                    # Sent together, so that no change of primary falls between the two.
                    report, _ = watch.ask(
                        ("SENTINEL", "MASTER", self._service), ("SUBSCRIBE", "+switch-master")
                    )
                except LINK_ERRORS as error:
                    causes.append(f"{sentinel.place}: {error}")
                    continue
                any_answered = True
                facts = dict(zip(report[::2], report[1::2], strict=True)) if isinstance(report, list) else {}
                if not facts or b"_down" in facts[b"flags"]:
                    causes.append(f"{sentinel.place}: {'the primary is down' if facts else report}")
                    continue
                self._sentinels = [sentinel, *(other for other in self._sentinels if other is not sentinel)]
                self._last_primary = self._settings.at(facts[b"ip"].decode(), int(facts[b"port"]))
                link = self._last_primary.link()
                # A replaced primary takes writes, and loses them, for seconds before it is told.
                link.retire_on_input_from(watch)
                cleanup.pop_all()
                return link
        if self._last_primary and not any_answered:  # the sentinels' outage need not be ours
            return self._last_primary.link()
        raise redis.ConnectionError(f"no sentinel names a live primary ({'; '.join(causes)})")


class Cluster:
    """`remap` turns the place that a node announces into the one to dial."""

    def __init__(
        self, node: Server, seeds: list[Place], remap: Callable[[Place], Place] | None = None
    ) -> None:
        self._settings, self._seeds, self._remap = node, seeds, remap or (lambda place: place)
        self._known: list[Place] = []  # from the last answer, as the seeds may since have gone

    def link(self, key: str) -> Link:
        slot, causes = key_slot(key.encode()), []
        for host, port in dict.fromkeys([*self._known, *self._seeds]):
            try:
                with closing(self._settings.at(host, port).link()) as seed:
                    (ranges,) = seed.ask(("CLUSTER", "SLOTS"))
            except LINK_ERRORS as error:
                causes.append(f"{host}:{port}: {error}")
                continue
            if not isinstance(ranges, list):
                causes.append(f"{host}:{port}: {ranges}")
                continue
            primary, known = None, [(host, port)]
            for first, last, *nodes in ranges:
                places = [self._remap((node[0].decode() if node[0] else host, node[1])) for node in nodes]
                known += places
                if first <= slot <= last:
                    primary = places[0]
            if primary:
                self._known = known
                return self._settings.at(*primary).link()
            causes.append(f"{host}:{port}: no node has slot {slot}")
        raise redis.ConnectionError(f"no node names the namespace's primary ({'; '.join(causes)})")
