"""Requests and verdicts that arrive after their sender has moved on."""

from contextlib import closing
from queue import SimpleQueue

import pytest

from duetime import Duetime
from duetime.storage import processes, work
from duetime.storage.processes import Process
from duetime_daemon import Daemon, Worker
from duetime_daemon.recovery import recover_lapsed
from support import wait_for


@pytest.fixture
def distant_app(proxy):
    with closing(Duetime(f"{proxy.url}?socket_timeout=1")) as app:
        yield app


def test_a_claim_that_reaches_redis_after_the_worker_gave_up_on_it_strands_no_job(
    app, distant_app, proxy, redis, caplog
):
    caplog.set_level("INFO")
    ran = SimpleQueue()
    distant_app.job(name="note")(lambda: ran.put("ran"))
    with Worker(distant_app):
        late = proxy.hold_request(b'["default"]')
        wait_for(lambda: "Can claim or settle jobs again" in caplog.text)
        next_claim = proxy.hold_request(b'["default"]')
        assert next_claim.caught.wait(30)
        app.job_named("note").enqueue()
        late.release()
        wait_for(lambda: not redis.llen("duetime:queue:default"))
        next_claim.release()
        assert ran.get(timeout=30) == "ran"


def test_a_late_claim_of_a_job_with_hooks_strands_none_either(app, distant_app, proxy, redis, caplog):
    caplog.set_level("INFO")
    note = distant_app.job(name="note")(lambda: None)
    note.before_enqueue(lambda job: None)
    with Daemon(distant_app):
        late = proxy.hold_request(b'["note"]')
        note.enqueue_in(0.01)
        wait_for(lambda: "Can run queueing hooks again" in caplog.text)
        next_claim = proxy.hold_request(b'["note"]')
        note.enqueue_in(0.01)
        assert next_claim.caught.wait(30)
        late.release()
        wait_for(lambda: not redis.llen("duetime:hooks:note"))
        next_claim.release()
        wait_for(lambda: redis.llen("duetime:queue:default") == 2)


def test_a_worker_that_came_back_keeps_its_jobs_from_one_who_saw_its_lease_run_out(app):
    worker = Process.here("worker")
    app.run(processes.renew_leases([worker], -1))
    lapsed = app.run(processes.renew_leases([], 0)).lapsed
    assert lapsed == [worker.id]
    app.job_named("note").enqueue()
    held = app.run(work.settle_and_claim(worker.id, wanted=1, names=["default"])).held

    recover_lapsed(app, lapsed)
    assert app.run(work.read_held(worker.id)) == held != []
