"""Redis Cluster, where a namespace is one slot."""

import time
from contextlib import closing

import pytest
import redis
import redis.asyncio

from duetime import Duetime, StorageError, Unavailable
from support import free_port, wait_for
from support.round_trip import assert_round_trip
from support.topologies import ask, start_cluster, wait_until_caught_up


def url_of(*ports):
    return "redis+cluster://" + ",".join(f"127.0.0.1:{port}" for port in ports)


def test_the_primary_is_found_from_any_node(own_server):
    owner, other = start_cluster(own_server, 2)
    assert_round_trip(url=url_of(free_port(), other.port))
    with redis.RedisCluster("127.0.0.1", other.port, decode_responses=True) as client:
        assert_round_trip(redis=client)
    assert_round_trip(redis=redis.asyncio.RedisCluster("127.0.0.1", other.port))
    assert {key.partition(":")[0] for key in ask(owner, "KEYS", "*")} == {"{duetime}"}


def test_a_plain_url_is_refused_whichever_node_it_names(own_server):
    for node in start_cluster(own_server, 2):
        with pytest.raises(StorageError, match=r"use a redis\+cluster:// URL"):
            Duetime(node.url).job_named("note").enqueue()


def test_a_cluster_url_for_a_plain_server_says_so(url, duetime_server):
    with pytest.raises(Unavailable, match="cluster support disabled"):
        Duetime(url_of(duetime_server.port)).delayed.count()


@pytest.mark.parametrize("move", ["slot", "primary"])
def test_work_follows_a_move(own_server, spawn, ledger, move):
    old, new = start_cluster(own_server, 2)
    settings = {"DUETIME_URL": url_of(old.port)}
    spawn("daemon", "--schedule", "schedule.yml", env=settings)
    spawn("worker", "--app", "shop", env=settings)
    with closing(Duetime(url_of(old.port))) as app:
        note = app.job_named("note")
        ledger.wait_for_ticks(0)
        ids = [note.enqueue_in(number / 20) for number in range(40)]
        if move == "slot":
            move_slot(old, new, note)
        else:
            replace_primary(old, new)
        ids.append(note.enqueue_in(0.01))
    ledger.wait_for_ticks(time.time())
    wait_for(lambda: ledger.job_ids.keys() == set(ids))
    assert set(ledger.job_ids.values()) == {1}
    ledger.assert_no_tick_ran_twice()


def move_slot(old, new, note):
    slot = ask(old, "CLUSTER", "KEYSLOT", "{duetime}")
    old_id, new_id = ask(old, "CLUSTER", "MYID"), ask(new, "CLUSTER", "MYID")
    ask(new, "CLUSTER", "SETSLOT", slot, "IMPORTING", old_id)
    ask(old, "CLUSTER", "SETSLOT", slot, "MIGRATING", new_id)
    while keys := ask(old, "CLUSTER", "GETKEYSINSLOT", slot, 3):
        ask(old, "MIGRATE", "127.0.0.1", new.port, "", 0, 30_000, "KEYS", *keys)
        with pytest.raises(Unavailable, match="slot is moving"):  # No script may see half of the keys.
            note.enqueue()
    for node in (new, old):
        ask(node, "CLUSTER", "SETSLOT", slot, "NODE", new_id)


def replace_primary(old, new):
    ask(new, "CLUSTER", "REPLICATE", ask(old, "CLUSTER", "MYID"))
    wait_until_caught_up(new, old)
    wait_for(lambda: ask(old, "CLUSTER", "REPLICAS", ask(old, "CLUSTER", "MYID")))
    ask(new, "CLUSTER", "FAILOVER")
    wait_for(lambda: ask(old, "ROLE")[0] == "slave")
