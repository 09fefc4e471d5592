import json
import os
import threading

from duetime_daemon import Worker
from support import wait_for


def test_a_failure_shows_its_traceback_and_is_retried_or_discarded(app, surfer, fail, queued):
    fail("first", "second")
    assert "raise Fail(message)" in surfer.get("/failed").row("first").text
    assert surfer.press("Retry", "first").notice == "Queued explode again."
    assert [job["args"] for job in queued()] == [[{"message": "first"}]]
    address = surfer.page.link("explode")
    surfer.get(address)
    assert "No job has failed" in surfer.press("Discard").text
    assert (len(queued()), surfer.get(address).status) == (1, 404)


def test_failures_are_searched_and_changed_in_bulk(app, surfer, fail, queued, short_steps):
    fail(*(f"{'timeout' if n % 4 else 'refused'} {n}" for n in range(240)))
    assert len({row["id"] for row in surfer.all_rows("/failed", q="REFUSED")}) == 60
    surfer.get("/failed", q="refused")
    surfer.press("Retry all that match")
    surfer.press_through("Keep counting")
    surfer.press("Retry 60 jobs")
    surfer.press_through("Continue")
    assert sorted(job["args"][0]["message"] for job in queued()) == sorted(
        f"refused {n}" for n in range(0, 240, 4)
    )

    ids = [tick["value"] for tick in surfer.get("/failed").all("input", name="ids")]
    surfer.press("Discard ticked", ids=ids[:5])
    surfer.press("Discard 5 jobs")
    surfer.press("Discard all")
    surfer.press("Discard 175 jobs")
    surfer.press_through("Continue")
    assert (app.failed.count(), len(queued())) == (0, 60)


def test_what_is_not_a_job_shows_on_its_queue_and_then_as_failed(app, redis, surfer):
    long_job = {"class": "Ruby::Long", "args": ["x" * 5000]}
    redis.sadd("duetime:queues", "default")
    redis.rpush("duetime:queue:default", b"\xff garbage", "[1]", '{"class": 7}', json.dumps(long_job))
    redis.rpush("duetime:queue:default", json.dumps({"class": "Ruby::Job", "args": [1, "a"]}))
    rows = surfer.get("/queues/jobs", name="default").rows
    assert [row.all(kind="name")[0].text for row in rows] == [*["Not a job"] * 3, "Ruby::Long", "Ruby::Job"]
    assert '1, "a"' in rows[-1].text

    app.job(name="any")(print)
    with Worker(app):
        wait_for(lambda: app.failed.count() == 3)
    [row] = surfer.all_rows("/failed", q="garbage")
    assert "garbage" in surfer.get(row.link("Not a job")).text


def test_a_queue_shows_its_size_and_contents_and_pauses(app, surfer):
    with app.batch():
        for n in range(60):
            app.job_named("mail", queue="letters").enqueue(n=n)
    row = surfer.get("/queues").row("letters")
    assert "no worker 60" in row.text
    surfer.press("Pause", "letters")
    assert [queue.paused for queue in app.queues.all()] == [True]
    assert [row.all("code")[0].text for row in surfer.all_rows(row.link("letters"))] == [
        f"n={n}" for n in range(60)
    ]
    surfer.press("Resume")
    assert [queue.paused for queue in app.queues.all()] == [False]


def test_a_worker_shows_what_it_is_running(app, surfer):
    started, finish = threading.Event(), threading.Event()

    @app.job(queue="slow")
    def transcode(video):
        started.set()
        finish.wait(60)

    transcode.enqueue(video="intro.mov")
    with Worker(app):
        try:
            assert started.wait(30)
            row = surfer.get("/workers").row(f":{os.getpid()}")
        finally:
            finish.set()
        assert 'transcode video="intro.mov" for' in row.text
        assert row.link("slow")
        wait_for(lambda: "Idle" in surfer.get("/workers").text)
    assert "No worker is running" in surfer.get("/workers").text
