"""A real Sidekiq process runs what the documented clock forwards."""

import json
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from redis import ResponseError

from duetime import Fail, JobRecord
from duetime.forwarding.sidekiq import to_sidekiq
from support import FaultyProxy, wait_for
from support.forwarding import forward_until_done, runs
from support.integrations_page import add_examples, add_to_files, start_command

JOBS = Path(__file__).with_name("sidekiq_jobs.rb")
TICKS = "ticks: {every: [1s, {times: 2}], class: DigestJob}\n"


@pytest.fixture
def start(spawn, tmp_path, url):
    add_examples("Sidekiq", tmp_path)

    def start():
        start_command("Sidekiq", spawn, SIDEKIQ_REDIS_URL=url)
        options = ["--require", JOBS, "--concurrency", "1", "--queue", "default", "--queue", "mailers"]
        return spawn(*options, program="sidekiq", env={"REDIS_URL": url, "REDIS_PROVIDER": None})

    return start


def record(*args):
    return JobRecord(name="Report", queue="default", at=1_800_000_000_500, ref="abc", wire_args=list(args))


def test_entries_of_a_schedule_file_get_their_due_times(start, app, redis, tmp_path):
    add_to_files(tmp_path, {"schedule.yml": TICKS})
    start()
    ran = sorted(run["args"] for run in runs(redis, 2))
    assert ran == sorted([row.due_ms // 1000] for row in app.schedules.history("ticks"))

    app.schedules.queue_now("daily_digest")
    assert runs(redis, 3)[2]["queue"] == "mailers"


def test_delayed_jobs_keep_their_ids_and_arguments(start, app, redis):
    due, data = int(time.time()) + 1, {"name": "Zoë", "ids": [2**60], "none": []}
    plain = app.job_named("Billing::Invoice").enqueue_at(due, data, currency="EUR")
    wrapped = app.job_named("DigestJob", queue="mailers").enqueue_at(due, data, language="fr")
    start()
    assert sorted(runs(redis, 2), key=len) == [
        {"id": plain, "args": [data, {"currency": "EUR"}]},
        {"id": wrapped, "queue": "mailers", "args": [data, due], "language": "fr"},
    ]


def test_a_class_keeps_its_own_retry_setting(start, app, redis):
    sidekiq = start()
    app.job_named("OneTry").enqueue()
    sidekiq.wait_for_output("not today")
    id = app.job_named("Stubborn").enqueue()
    retries = wait_for(lambda: redis.zrange("retry", 0, -1))
    assert [json.loads(retry)["jid"] for retry in retries] == [id]


def test_with_retry_sidekiq_keeps_a_job_whose_class_it_lacks(start, redis):
    start()
    to_sidekiq(redis, retry=True)(record())
    [retry] = wait_for(lambda: redis.zrange("retry", 0, -1))
    assert json.loads(retry)["error_class"] == "NameError"


def test_a_lost_reply_doubles_nothing(app, redis, url):
    with FaultyProxy(urlsplit(url).port) as proxy:
        lost = proxy.swallow_reply(b"LPUSH")
        job = forward_until_done(app, to_sidekiq(proxy.url), "Report")
    assert lost.is_set()
    assert job.retries == 1
    assert [json.loads(one)["jid"] for one in redis.lrange("queue:outside", 0, -1)] == [job.id]
    assert redis.keys("*forwarded*") == []


def test_a_refused_push_is_not_taken_for_a_delivery(redis):
    send = to_sidekiq(redis)
    redis.set("queue:default", "not a list")
    with pytest.raises(ResponseError):
        send(record())
    redis.delete("queue:default")
    send(record())
    assert redis.llen("queue:default") == 1


def test_options(redis):
    to_sidekiq(redis, queue="low", namespace="shop", due_time=True, active_job="ReportJob", retry=3)(
        record(7)
    )
    job = json.loads(redis.rpop("shop:queue:low"))
    assert (job["class"], job["queue"], job["args"], job["retry"]) == ("Report", "low", [7, 1_800_000_000], 3)
    assert redis.smembers("shop:queues") == {"low"}


def test_arguments_cannot_give_active_job_orders(redis):
    with pytest.raises(Fail, match="reserves the key '_aj_globalid'"):
        to_sidekiq(redis, active_job=True)(record({"form": [{"_aj_globalid": "gid://shop/User/1"}]}))
    assert redis.keys() == []
