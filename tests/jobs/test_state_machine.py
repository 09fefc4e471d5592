"""Random sequences of changes, checked against a plain model: no job is lost, doubled or in two states."""

import random
from collections import Counter
from dataclasses import dataclass

import pytest

from duetime import Again, Backoff, Fail
from duetime.running import Running
from duetime.storage import payload, work
from duetime_daemon.recovery import recover
from support.inspection import leftover_keys, move_all

PAST, LATER = 1_600_000_000, 4_000_000_000
HOLDERS = ["a", "b"]


@dataclass
class Modelled:
    id: str
    value: int
    state: str  # past, later, queued, held, failed
    is_retry: bool = False

    @property
    def is_delayed(self):
        return self.state in ("past", "later")


class Machine:
    """Every job carries a serial number in its meta, which tells the generations of a permanent id apart."""

    def __init__(self, app, redis, seed):
        self.app, self.redis, self.random = app, redis, random.Random(seed)
        self.job = app.job(name="job", retry=Backoff(None, "1d", "1d"))(lambda value, padding: None)
        self.running = Running(app, lambda: 0)
        self.jobs = {}  # by serial; only those that still count
        self.held = {holder: {} for holder in HOLDERS}  # slot to (record, payload), superseded ones too
        self.serial = 0

    def pick(self):
        value = self.random.randrange(4)
        return value, (value, "x" * 2000 * (value % 2))

    def sender(self, **options):
        self.serial += 1
        return self.job.using(meta={"serial": self.serial}, **options)

    def with_id(self, id):
        return next((serial for serial, job in self.jobs.items() if job.id == id), None)

    def some_id(self):
        return self.random.choice([job.id for job in self.jobs.values()] + ["p0"])

    def add(self, id=None, replace=True):
        (value, args), state = self.pick(), self.random.choice(["past", "later", "queued"])
        sender = self.sender(id=id, replace=replace)
        when = {"past": PAST, "later": LATER}.get(state)
        id = sender.enqueue_at(when, *args) if when else sender.enqueue(*args)
        old = self.with_id(id)
        if old is None or replace or self.jobs[old].state == "failed":
            self.jobs.pop(old, None)
            self.jobs[self.serial] = Modelled(id, value, state)

    def add_permanent(self):
        self.add(f"p{self.random.randrange(3)}", self.random.random() < 0.7)

    def cancel_id(self):
        id = self.some_id()
        serial = self.with_id(id)
        can = serial is not None and (self.jobs[serial].is_delayed or id in ("p0", "p1", "p2"))
        assert self.app.delayed.cancel(id) == can
        if can:
            del self.jobs[serial]

    def cancel_matches(self):
        value, args = self.pick()
        matches = [serial for serial, job in self.jobs.items() if job.is_delayed and job.value == value]
        assert self.job.cancel(*args) == len(matches)
        for serial in matches:
            del self.jobs[serial]

    def debounce(self):
        value, args = self.pick()
        id = self.sender().debounce_at(PAST, *args)
        matches = [j for j in self.jobs.values() if j.is_delayed and j.value == value and not j.is_retry]
        for job in matches:
            job.state = "past"
        if not matches:
            self.jobs[self.serial] = Modelled(id, value, "past")

    def promote_or_reschedule(self):
        id, promotes = self.some_id(), self.random.random() < 0.5
        job = self.jobs.get(self.with_id(id))
        did = self.app.delayed.promote(id) if promotes else self.app.delayed.reschedule(id, PAST)
        assert did == bool(job and job.is_delayed)
        if did:
            job.state = "queued" if promotes else "past"

    def move(self):
        move_all(self.app)
        for job in self.jobs.values():
            job.state = "queued" if job.state == "past" else job.state

    def claim(self):
        holder, self.serial = self.random.choice(HOLDERS), self.serial + 1
        steps = work.settle_and_claim(
            holder, wanted=self.random.randint(1, 4), names=["default"], token=self.serial
        )
        for slot, stored in self.app.run(steps).held:
            record = payload.decode(stored)
            assert self.jobs[record.meta["serial"]].state == "queued"
            assert record.id not in [other.id for held in self.held.values() for other, _ in held.values()]
            self.jobs[record.meta["serial"]].state = "held"
            self.held[holder][slot] = record, stored

    def finish(self):
        holder = self.random.choice(HOLDERS)
        if not self.held[holder]:
            return
        slot = self.random.choice(list(self.held[holder]))
        record, stored = self.held[holder].pop(slot)
        ending = self.random.choice(["succeed", "again", "retry", "fail"])
        if ending in ("succeed", "again"):
            outcome = self.running.returned(record, stored, Again(at=PAST) if ending == "again" else None, 0)
        else:
            error = Fail() if ending == "fail" else ValueError()
            outcome = self.app.run(self.running.raised(record, stored, error, 0))
        for _ in range(self.random.randint(1, 2)):  # as after a lost reply
            self.app.run(work.settle_and_claim(holder, outcomes=[(slot, outcome)]))
        job = self.jobs.pop(record.meta["serial"], None)
        if job and ending != "succeed":
            job.state = {"again": "past", "retry": "later", "fail": "failed"}[ending]
            job.is_retry = ending == "retry"
            self.jobs[record.meta["serial"]] = job

    def retry_failed(self):
        id = self.some_id()
        job = self.jobs.get(self.with_id(id))
        assert self.app.failed.retry(id) == bool(job and job.state == "failed")
        if job and job.state == "failed":
            job.state = "queued"

    def crash(self, holder=None):
        holder = holder or self.random.choice(HOLDERS)
        assert recover(self.app, holder, max_deaths=10**6) == len(self.held[holder])
        for record, _ in self.held[holder].values():
            if job := self.jobs.get(record.meta["serial"]):
                job.state = "queued"
        self.held[holder] = {}

    def check(self):
        current = self.redis.hgetall("duetime:ids")
        ready = self.redis.lrange("duetime:queue:default", 0, -1) + self.redis.hvals("duetime:ids:parked")
        held = [text for holder in HOLDERS for text in self.redis.hvals(f"duetime:held:{holder}")]
        seen = [(job, "past" if job.at == PAST * 1000 else "later") for job in self.app.delayed.find()]
        seen += [(failure.job, "failed") for failure in self.app.failed.find()]
        for state, texts in (("queued", ready), ("held", held)):
            records = map(payload.decode, texts)
            seen += [
                (job, state) for job in records if not job.permanent_id or current.get(job.id) == job.ref
            ]
        found = Counter((job.meta["serial"], job.id, job.args[0], state) for job, state in seen)
        assert found == Counter((serial, job.id, job.value, job.state) for serial, job in self.jobs.items())


STEPS = 2 * [Machine.add, Machine.add_permanent, Machine.claim] + 4 * [Machine.finish]
STEPS += [Machine.cancel_id, Machine.cancel_matches, Machine.debounce, Machine.promote_or_reschedule]
STEPS += [Machine.move, Machine.retry_failed, Machine.crash]


@pytest.mark.parametrize("seed", range(6))
def test_no_job_is_lost_doubled_or_in_two_states(app, redis, caplog, seed):
    caplog.set_level("CRITICAL", "duetime")
    machine = Machine(app, redis, seed)
    for _ in range(400):
        machine.random.choice(STEPS)(machine)
        machine.check()

    for holder in HOLDERS:
        machine.crash(holder)
    app.delayed.clear()
    app.failed.discard_all()
    for id in ("p0", "p1", "p2"):
        app.delayed.cancel(id)
    assert set(leftover_keys(redis)) <= {"queue:default"}
