"""Sentinel, and what replicas do and do not keep."""

import asyncio
import signal
import time
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
import redis
import redis.asyncio

from duetime import Duetime, OutcomeUnknown, Unavailable
from duetime_daemon import Daemon
from support import FaultyProxy, free_port, wait_for
from support.round_trip import assert_round_trip
from support.topologies import QUICK_SYNC, Sentinel, ask, follow, wait_until_caught_up


@pytest.fixture
def watch(tmp_path):
    with ExitStack() as cleanup:

        def start(primary, password=None):
            sentinel = Sentinel(tmp_path / "sentinel", primary, password)
            cleanup.callback(sentinel.kill)
            return sentinel

        yield start


@pytest.fixture
def pair(own_server, watch):
    primary, replica = own_server(*QUICK_SYNC), own_server()
    follow(replica, primary)
    sentinel = watch(primary)
    sentinel.wait_for_replica()
    return SimpleNamespace(primary=primary, replica=replica, sentinel=sentinel)


@pytest.fixture
def lagging(own_server):
    """A primary, and a replica that hears nothing more once `wire` is frozen."""
    primary, replica = own_server(*QUICK_SYNC), own_server()
    with FaultyProxy(primary.port) as wire:
        follow(replica, wire)
        yield SimpleNamespace(primary=primary, replica=replica, wire=wire)


def delayed_ids(server):
    with closing(Duetime(server.url)) as app:
        return [job.id for job in app.delayed.find()]


def test_by_url_past_a_dead_sentinel_and_with_two_passwords(own_server, watch):
    primary = own_server()
    ask(primary, "ACL", "SETUSER", "jobs", "on", ">data", "~*", "&*", "+@all")
    sentinel = watch(primary, password="watch")
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{sentinel.port}"
    assert_round_trip(url=f"redis+sentinel://jobs:data@{hosts}/jobs/4?sentinel_password=watch")
    assert list(ask(primary, "INFO", "keyspace")) == ["db4"]


@pytest.mark.parametrize("kind", [redis.Sentinel, redis.asyncio.Sentinel], ids=["blocking", "asyncio"])
def test_by_a_given_client(own_server, watch, kind):
    primary = own_server()
    sentinel = watch(primary, password="watch")
    manager = kind([("127.0.0.1", sentinel.port)], sentinel_kwargs={"password": "watch"}, db=4)
    assert_round_trip(redis=manager.master_for("jobs"))
    assert list(ask(primary, "INFO", "keyspace")) == ["db4"]


def test_an_unknown_service_is_named(own_server, watch):
    sentinel = watch(own_server())
    with pytest.raises(Unavailable, match=r"/jobz: no sentinel names a live primary.*No such master"):
        Duetime(sentinel.url.replace("jobs", "jobz")).delayed.count()


def test_callers_outlive_every_sentinel(own_server, watch):
    sentinel = watch(own_server())
    with closing(Duetime(sentinel.url)) as app:
        app.job_named("note").enqueue_in(60)
        sentinel.kill()
        app.job_named("note").enqueue_in(60)
        assert app.delayed.count() == 2


def test_no_job_is_left_on_a_replaced_primary_that_still_takes_writes(pair):
    with closing(Duetime(pair.sentinel.url)) as app:
        note = app.job_named("note")
        before = note.enqueue_in(60)
        wait_until_caught_up(pair.replica, pair.primary)
        pair.sentinel.ask("FAILOVER")
        wait_for(lambda: pair.sentinel.primary_port == pair.replica.port, 60)
        after = note.enqueue_in(60)
    assert delayed_ids(pair.replica) == [before, after]


def test_everything_resumes_after_a_failover_to_a_replica_that_has_caught_up(pair, spawn, ledger):
    settings = {"DUETIME_URL": pair.sentinel.url}
    daemon = spawn("daemon", "--schedule", "schedule.yml", env=settings)
    spawn("worker", "--app", "shop", env=settings)
    ledger.wait_for_ticks(0)
    with closing(Duetime(pair.sentinel.url)) as app:
        ids = [app.job_named("note").enqueue_in(number / 20) for number in range(40)]
        ask(pair.primary, "CLIENT", "PAUSE", 100_000, "WRITE")
        wait_until_caught_up(pair.replica, pair.primary)
        pair.primary.kill()
        pair.sentinel.replace_dead_primary(pair.replica)
        ids.append(app.job_named("note").enqueue_in(0.01))
    ledger.wait_for_ticks(time.time())
    wait_for(lambda: ledger.job_ids.keys() == set(ids))
    assert set(ledger.job_ids.values()) == {1}
    ledger.assert_no_tick_ran_twice()
    assert "lost its data" not in daemon.output


def test_a_lagging_replica_loses_acknowledged_jobs_and_repeats_due_times(lagging):
    def queued_runs(app):
        Daemon(app).run_once()
        return [run.id for run in app.schedules.history("once")]

    with closing(Duetime(lagging.primary.url, tz="UTC")) as app:
        kept = app.job_named("note").enqueue_in(60)
        app.schedules.set("once", {"every": ["1h", {"first_in": "100ms"}]})
        wait_until_caught_up(lagging.replica, lagging.primary)
        lagging.wire.freeze()
        lost = app.job_named("note").enqueue_in(60)
        fired = wait_for(lambda: queued_runs(app))
    assert delayed_ids(lagging.primary) == [kept, lost]
    lagging.primary.kill()
    ask(lagging.replica, "REPLICAOF", "NO", "ONE")

    assert delayed_ids(lagging.replica) == [kept]
    with closing(Duetime(lagging.replica.url)) as app:
        assert app.schedules.history("once") == []
        assert queued_runs(app) == fired  # Under the same id, by which a job can tell.


def test_waiting_for_replicas_acknowledges_only_what_a_failover_keeps(lagging):
    with closing(Duetime(f"{lagging.primary.url}?replicas=1")) as app:
        note = app.job_named("note")
        wait_for(lambda: ask(lagging.primary, "INFO", "replication")["slave0"]["state"] == "online")
        acknowledged = [note.enqueue_in(60), asyncio.run(note.aio.enqueue_in(60))]
        lagging.wire.freeze()
        with pytest.raises(OutcomeUnknown, match="a failover could lose it") as doubt:
            asyncio.run(note.aio.enqueue_in(60))
    assert delayed_ids(lagging.primary) == [*acknowledged, doubt.value.id]
    lagging.primary.kill()
    ask(lagging.replica, "REPLICAOF", "NO", "ONE")
    assert delayed_ids(lagging.replica) == acknowledged


def test_daemons_workers_and_reads_need_no_replica(own_server, spawn, ledger):
    url = f"{own_server().url}?replicas=1"
    daemon = spawn("daemon", "--schedule", "schedule.yml", "--url", url)
    spawn("worker", "--app", "shop", "--url", url)
    ledger.wait_for_ticks(0)
    with closing(Duetime(url)) as app:
        assert app.job_named("note").due_times() == []
    daemon.send(signal.SIGTERM)
    assert daemon.wait() == 0
    assert "ERROR" not in daemon.output


def test_a_primary_that_wants_replicas_and_has_none_is_unavailable(own_server):
    server = own_server("--min-replicas-to-write", 1)
    with pytest.raises(Unavailable, match="NOREPLICAS"):
        Duetime(server.url).job_named("note").enqueue()
