"""`app.forward` with plain handlers."""

import sys

from duetime import Backoff, Fail
from duetime_daemon import Worker
from support import wait_for
from support.integrations_page import add_examples

QUICKLY = Backoff(attempts=3, min_delay="10ms", max_delay="10ms")


def test_every_job_on_the_queue_goes_to_the_handler_and_no_other(app):
    forwarded, ran = [], []
    app.forward("outside", forwarded.append)
    local = app.job(name="local")(lambda number: ran.append(number))
    id = app.job_named("Billing::Invoice", queue="outside").enqueue(7, currency="EUR")
    local.using(queue="outside").enqueue(1)
    local.enqueue(2)

    Worker(app, threads=1, burst=True).run()

    assert [(job.name, job.args, job.kwargs) for job in forwarded] == [
        ("Billing::Invoice", [7], {"currency": "EUR"}),
        ("local", [1], {}),
    ]
    assert forwarded[0].id == id
    assert ran == [2]


def test_a_failing_handler_is_retried_with_the_same_id_and_due_time(app):
    attempts = []

    async def hand_over(job):
        attempts.append(job)
        if job.retries < 2:
            raise ConnectionError("the broker is down")

    app.forward("outside", hand_over, retry=QUICKLY)
    app.job_named("Report", queue="outside").using(id="report:7").enqueue()
    with Worker(app, with_daemon=True):
        wait_for(lambda: len(attempts) == 3)

    assert [job.retries for job in attempts] == [0, 1, 2]
    assert len({(job.id, job.ref, job.due_at) for job in attempts}) == 1
    assert app.failed.count() == app.delayed.count() == 0


def test_a_job_that_cannot_be_handed_over_is_kept_as_failed(app):
    attempts = []

    def hand_over(job):
        attempts.append(job.name)
        raise Fail("refused") if job.name == "Refused" else ConnectionError("the broker is down")

    app.forward("outside", hand_over, retry=QUICKLY)
    for name in ("Refused", "Unlucky"):
        app.job_named(name, queue="outside").enqueue()
    with Worker(app, with_daemon=True):
        wait_for(lambda: app.failed.count() == 2)

    assert sorted(attempts) == ["Refused", "Unlucky", "Unlucky", "Unlucky"]


def test_the_documented_handler(spawn, tmp_path):
    add_examples("Forwarding", tmp_path)
    worker = spawn("worker", "--app", "relay", "--with-daemon")
    assert spawn("send.py", program=sys.executable).wait() == 0
    worker.wait_for_output("Billing::Invoice [7] {'currency': 'EUR'} was due at")


def test_check_accepts_any_name_on_a_forwarded_queue_only(cli, tmp_path):
    add_examples("Forwarding", tmp_path)
    (tmp_path / "schedule.yml").write_text(
        "queue_name: outside\nForwarded: {every: 1h}\nStray: {every: 1h, queue: default}\n"
    )
    result = cli("check", "schedule.yml", "--app", "relay")
    assert result.returncode == 1
    assert "no job named 'Stray'" in result.stderr
    assert "no job named 'Forwarded'" not in result.stderr
