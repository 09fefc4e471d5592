"""Whatever happens to the leader or its lock, each due time is queued once."""

import json
import signal
import time

import pytest

from support import wait_for

# As containers on machines with wrong clocks see the world.
TWIN = """
import os, socket, time
from duetime import Duetime

skew, real_ns = int(os.environ["SKEW_S"]) * 10**9, time.time_ns
time.time_ns = lambda: real_ns() + skew
time.time = lambda: time.time_ns() / 1e9
socket.gethostname = lambda: "container"
os.getpid = lambda: 1
app = Duetime()
"""


def queued(redis):
    """With no worker, the queue shows each time that a due time was queued."""
    return [json.loads(text)["at"] for text in redis.lrange("duetime:queue:default", 0, -1)]


def assert_goes_on_once_each(redis):
    now_ms = time.time() * 1000
    due = wait_for(lambda: (due := queued(redis)) and due[-1] > now_ms and due)
    assert due == list(range(due[0], due[-1] + 1, 1000))
    assert due[-1] <= time.time() * 1000


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM], ids=lambda number: number.name)
def test_a_standby_takes_over(daemon, redis, number):
    leader, standby = daemon(), daemon()
    assert "standing by" in standby.output
    wait_for(lambda: queued(redis))
    lock = redis.get("duetime:leader")
    leader.send(number)
    assert leader.wait() == (0 if number == signal.SIGTERM else -number)
    if number == signal.SIGTERM:
        assert redis.get("duetime:leader") != lock  # Given up, and not left to run out.
    standby.wait_for_output("This daemon now leads")
    assert_goes_on_once_each(redis)


def test_a_leader_frozen_past_its_lease_as_it_fires(daemon, redis, proxy):
    stale, standby = daemon("--url", f"{proxy.url}?socket_timeout=100"), daemon()
    firing = proxy.hold_request(b'[["tick"')
    assert firing.caught.wait(30)
    stale.send(signal.SIGSTOP)
    standby.wait_for_output("This daemon now leads")
    assert_goes_on_once_each(redis)
    firing.release()
    stale.send(signal.SIGCONT)
    stale.wait_for_output("Another daemon now leads")
    assert_goes_on_once_each(redis)


def test_a_lock_that_keeps_being_deleted(daemon, redis):
    _, standby = daemon(), daemon()

    def delete_lock():
        redis.delete("duetime:leader")
        return "This daemon now leads" in standby.output and len(queued(redis)) >= 3

    wait_for(delete_lock)
    assert_goes_on_once_each(redis)


def test_daemons_with_one_host_name_and_pid_and_skewed_clocks(daemon, redis, cli, tmp_path):
    (tmp_path / "twin.py").write_text(TWIN)
    ahead = daemon("--app", "twin", env={"SKEW_S": 3600})
    behind = daemon("--app", "twin", env={"SKEW_S": -3600})
    assert "standing by" in behind.output
    daemons = json.loads(cli("status", "--json").stdout)["daemons"]
    assert [(one["host"], one["pid"]) for one in daemons] == [("container", 1)] * 2
    assert_goes_on_once_each(redis)
    ahead.send(signal.SIGTERM)
    behind.wait_for_output("This daemon now leads")
    assert_goes_on_once_each(redis)


@pytest.mark.parametrize("plant", ["SET duetime:leader gone", "RPUSH duetime:leader gone"])
def test_a_planted_lock_with_no_expiry_lasts_one_lease(daemon, redis, plant):
    redis.execute_command(*plant.split())
    standby = daemon()
    assert redis.pttl("duetime:leader") in (-2, *range(2001))  # Gone, or to go within the 2 s lease.
    standby.wait_for_output("This daemon now leads")
    assert_goes_on_once_each(redis)


def test_200_000_jobs_due_at_once_starve_neither_the_lease_nor_the_schedule(daemon, app, redis):
    leader, burst, due = daemon(), app.job_named("burst"), time.time()
    leader.send(signal.SIGSTOP)
    with app.batch():
        for number in range(200_000):
            burst.enqueue_at(due, number)
    wait_for(lambda: 0.9 < time.time() % 1 < 0.97)
    next_tick = int(time.time() + 1) * 1000
    leader.send(signal.SIGCONT)

    def is_drained():
        left, has_leader = redis.pipeline().zcard("duetime:due").exists("duetime:leader").execute()
        assert has_leader or left > 199_000
        return not left

    wait_for(is_drained, 90)
    # That due time fell within the burst, and its run did not wait for the burst to end.
    jobs = redis.lrange("duetime:queue:default", 0, -1)
    burst_places = [place for place, job in enumerate(jobs) if '"class":"burst"' in job]
    tick_place = next(place for place, job in enumerate(jobs) if job.startswith(f'{{"at":{next_tick},'))
    assert len(burst_places) == 200_000
    assert tick_place < burst_places[-1]
