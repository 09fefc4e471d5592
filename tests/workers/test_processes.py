"""`duetime worker`, with real processes to crash, block and kill."""

import os
import signal
import time
from itertools import accumulate

import pytest

from duetime.storage.work import LEASE_MS
from support import is_running, wait_for
from support.applications import Application
from support.inspection import leftover_keys


def test_a_hundred_thousand_delayed_jobs_each_run_once_and_none_early(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        seen = []

        @app.job
        def count(number):
            seen.append((number, time.time() - current_job().due_at.timestamp()))

        app.on_worker_stop(lambda: note([number for number, _ in seen], min(late for _, late in seen)))
        """,
    )
    worker = spawn("worker", "--app", "jobs", "--with-daemon")
    count = app.job_named("count")
    with app.batch():
        for number in range(100_000):
            count.enqueue_in(number % 20 / 10, number)
    wait_for(lambda: app.delayed.count() == 0 and app.queues.size("default") == 0, 90)
    worker.send(signal.SIGTERM)
    assert worker.wait() == 0
    assert spawn("worker", "--app", "jobs", "--burst").wait() == 0  # for any that it handed back
    assert sorted(number for numbers, _ in jobs.notes for number in numbers) == list(range(100_000))
    assert min(least_late for _, least_late in jobs.notes) >= 0


WAITS = """
    @app.job
    def wait(label):
        note("start", label, os.getpid())
        wait_for_gate()
        note("end", label)
"""


@pytest.mark.parametrize("victim", ["child", "supervisor", "group"])
def test_kill_9_loses_no_job(app, redis, spawn, tmp_path, victim):
    jobs = Application(tmp_path, WAITS)
    for label in range(5):
        app.job_named("wait").using(id="permanent" if label == 0 else None).enqueue(label)
    worker = spawn("worker", "--app", "jobs")
    first_pid = jobs.wait_for_notes(5)[0][2]
    other = spawn("worker", "--app", "jobs")
    if victim == "child":
        worker.children()[0].kill()
    else:
        (worker.send if victim == "supervisor" else worker.send_to_group)(signal.SIGKILL)
    jobs.wait_for_notes(10)
    assert not is_running(first_pid)
    jobs.open_gate()
    assert sorted(note[1] for note in jobs.wait_for_notes(15)[10:]) == list(range(5))
    for process in (worker, other):
        process.send(signal.SIGTERM)
        process.wait()
    assert [key for key in leftover_keys(redis) if key not in ("leases", "processes")] == []


def test_a_long_job_that_holds_the_gil_and_a_distant_one_each_run_once(app, spawn, tmp_path):
    # Five leases, at a fifth of their usual length.
    jobs = Application(
        tmp_path,
        f"""
        import ctypes
        from duetime.storage import work
        work.LEASE_MS = {LEASE_MS // 5}

        @app.job
        def long():
            note("start")
            ctypes.PyDLL(None).sleep({LEASE_MS // 1000})
            note("end")
        """,
    )
    distant = app.job_named("long").enqueue_in("30d")
    for _ in range(2):
        spawn("worker", "--app", "jobs", "--with-daemon")
    app.job_named("long").enqueue()
    wait_for(lambda: "end" in jobs.notes, 60)
    assert jobs.notes == ["start", "end"]
    assert app.delayed.promote(distant)
    assert jobs.wait_for_notes(3) == ["start", "end", "start"]


def test_a_job_that_always_kills_its_process_fails_after_three_tries(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        @app.job
        def killer():
            note("killer")
            os._exit(0)

        @app.job
        def neighbour(number):
            time.sleep(0.1)
            note(number)

        app.on_failure(lambda job, error: note(type(error).__name__))
        """,
    )
    for number in range(12):
        app.job_named("neighbour").enqueue(number)
        if number == 3:
            app.job_named("killer").enqueue()
    assert spawn("worker", "--app", "jobs", "--burst").wait(60) == 0
    assert [(f.name, f.error) for f in app.failed.find()] == [
        ("killer", "WorkerDied: its process died 3 times")
    ]
    assert [jobs.notes.count(note) for note in ("killer", "WorkerDied")] == [3, 1]
    assert set(range(12)) <= set(jobs.notes)


SWALLOWING = "\n    while True:\n        try: {}\n        except BaseException: pass"
OVERRUNS = {
    "python": "def overrun():\n    while True: pass",
    "sleep": "def overrun():\n    time.sleep(1000)",
    "gil": "def overrun():\n    import ctypes; ctypes.PyDLL(None).sleep(1000)",
    "swallows": "def overrun():" + SWALLOWING.format("time.sleep(0.01)"),
    "swallows once": "def overrun():\n    try:\n        while True: pass\n    except BaseException: pass",
    "async": "async def overrun():\n    await asyncio.sleep(1000)",
    "async blocks": "async def overrun():\n    time.sleep(1000)",
    "async swallows": "async def overrun():" + SWALLOWING.format("await asyncio.sleep(9)"),
}


@pytest.mark.parametrize("kind", OVERRUNS)
def test_a_job_past_its_timeout_is_stopped_and_no_other_is_blamed(app, spawn, tmp_path, kind):
    neighbour = '@app.job(retry=None, timeout="1m")\ndef neighbour(n):\n    time.sleep(0.5)\n    note(n)\n'
    jobs = Application(tmp_path, f'{neighbour}\n@app.job(retry=None, timeout="200ms")\n{OVERRUNS[kind]}\n')
    for number in range(4):
        app.job_named("neighbour").enqueue(number)
    app.job_named("overrun").enqueue()
    assert spawn("worker", "--app", "jobs", "--burst").wait(60) == 0
    errors = [(failure.name, failure.error) for failure in app.failed.find()]
    assert errors == [("overrun", "JobTimeout: the job ran past its timeout of 200ms")]
    assert sorted(jobs.notes) == [0, 1, 2, 3]


def test_after_getting_stuck_a_job_is_retried_in_a_process_of_its_own(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        from setproctitle import getproctitle

        @app.job(retry=Backoff(attempts=2, min_delay=0), timeout="50ms")
        def stuck():
            note(getproctitle())
            time.sleep(1000)
        """,
    )
    app.job_named("stuck").enqueue()
    spawn("worker", "--app", "jobs", "--with-daemon")
    wait_for(app.failed.count)
    assert jobs.notes == ["duetime worker: jobs", "duetime worker: one job alone"]


@pytest.mark.parametrize("finishes", [True, False])
def test_sigterm_finishes_running_jobs_within_the_grace_and_hands_back_the_rest(
    app, spawn, tmp_path, finishes
):
    jobs = Application(tmp_path, WAITS + '\n    app.on_worker_stop(lambda: note("stop", None))')
    for label in range(5):
        app.job_named("wait").enqueue(label)
    worker = spawn("worker", "--app", "jobs", "--threads", "2", "--grace", "1m" if finishes else "200ms")
    jobs.wait_for_notes(2)
    worker.send_to_group(signal.SIGTERM)
    worker.wait_for_output("Stopping")
    if finishes:
        jobs.open_gate()
    assert worker.wait() == 0
    assert [note[0] for note in jobs.notes] == ["start"] * 2 + ["end"] * 2 * finishes + ["stop"]
    assert (app.queues.size("default"), app.delayed.count(), app.failed.count()) == (
        3 if finishes else 5,
        0,
        0,
    )


def test_processes_are_replaced_after_max_jobs_with_their_hooks(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        app.job(name="work")(lambda: note("job", os.getpid()))
        app.on_worker_start(lambda: note("start", os.getpid()))
        app.on_worker_stop(lambda: note("stop", os.getpid()))
        """,
    )
    for _ in range(20):
        app.job_named("work").enqueue()
    assert spawn("worker", "--app", "jobs", "--burst", "--processes", "2", "--max-jobs", "3").wait() == 0
    lives = {}
    for event, pid in jobs.notes:
        lives.setdefault(pid, []).append(event)
    assert all(
        life == ["start", *["job"] * (len(life) - 2), "stop"] and len(life) <= 5 for life in lives.values()
    )
    assert sum(life.count("job") for life in lives.values()) == 20


def test_the_daemon_of_a_worker_is_restarted_and_takes_its_signals(app, spawn, tmp_path):
    jobs = Application(tmp_path, 'app.job(name="tick")(lambda: note(time.time()))')
    schedule = tmp_path / "schedule.yml"
    schedule.write_text("tick: {every: 1h}")
    worker = spawn("worker", "--app", "jobs", "--with-daemon", "--schedule", schedule)
    worker.wait_for_output("Daemon started")
    schedule.write_text("tick: {every: 100ms}")
    worker.send(signal.SIGHUP)
    jobs.wait_for_notes(1)
    next(child for child in worker.children() if "daemon" in " ".join(child.cmdline())).kill()
    killed_at = time.time()
    wait_for(lambda: jobs.notes[-1] > killed_at + 0.5)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 2, "Give --app"),
        (["--app", "jbos"], 2, "no module 'jbos'"),
        (["--app", "json"], 2, "the module has none"),
        (["--app", "jobs:ap"], 2, "use jobs:app"),
        (["--app", "jobs", "--schedule", "s.yml"], 2, "--with-daemon"),
        (["--app", "jobs", "--with-daemon", "--schedule", "s.yml"], 1, "s.yml"),
        (["--app", "jobs", "--url", "redis://:secret@127.0.0.1:1"], 1, "cannot connect to Redis at"),
        (["--app", "jobs", "--url", "localhost:6379"], 2, "redis://"),
    ],
)
def test_the_usual_mistakes_get_a_clear_message(cli, tmp_path, arguments, status, message):
    Application(tmp_path, "")
    result = cli("worker", *arguments)
    assert (result.returncode, message in result.stderr) == (status, True)
    assert "Traceback" not in result.stderr and "secret" not in result.stderr


@pytest.mark.parametrize("threads", [1, 3])
def test_replacing_processes_does_not_raise_the_number_of_jobs_at_once(app, spawn, tmp_path, threads):
    jobs = Application(tmp_path, 'app.job(name="work")(lambda: [note(1), time.sleep(0.6), note(-1)])')
    for _ in range(4 * threads):
        app.job_named("work").enqueue()
    assert spawn("worker", "--app", "jobs", "--burst", "--threads", threads, "--max-jobs", "1").wait(60) == 0
    assert jobs.notes.count(-1) == 4 * threads
    assert max(accumulate(jobs.notes)) <= threads


def test_what_a_job_prints_logs_and_raises_can_be_read_at_once(app, spawn, tmp_path):
    Application(
        tmp_path,
        """
        import logging

        @app.job(retry=None)
        def talk():
            print("printed")
            logging.warning("logged")
            raise ValueError
        """,
    )
    id = app.job_named("talk").enqueue()
    worker = spawn("worker", "--app", "jobs", env={"PYTHONUNBUFFERED": None})
    wait_for(app.failed.count)
    assert "printed" in worker.output and f"logged job_id={id}" in worker.output
    assert "jobs.py" in app.failed.get(id).traceback.splitlines()[1]


@pytest.mark.parametrize("options", [[], ["--burst"]])
def test_a_workers_queueing_hooks_run_only_after_its_start_hooks(app, spawn, tmp_path, options):
    jobs = Application(
        tmp_path,
        """
        clients = {}
        app.on_worker_start(lambda: clients.update(db=True))
        app.before_enqueue(lambda job: note("db" in clients))
        app.job(name="job")(lambda: None)
        """,
    )
    for _ in range(30):
        app.job_named("job").enqueue_in(0)
    spawn("worker", "--app", "jobs", "--with-daemon", *options)
    assert jobs.wait_for_notes(30) == [True] * 30


def test_a_process_that_a_job_forks_can_be_terminated(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        import multiprocessing

        @app.job
        def forks():
            child = multiprocessing.get_context("fork").Process(target=time.sleep, args=[20])
            child.start()
            child.terminate()
            child.join()
            note(child.exitcode)
        """,
    )
    app.job_named("forks").enqueue()
    spawn("worker", "--app", "jobs", "--burst")
    assert jobs.wait_for_notes(1) == [-signal.SIGTERM]


@pytest.mark.parametrize("ending", ["timeout", "timeout with the GIL held", "stop"])
def test_a_job_that_is_ended_takes_its_programs_with_it(app, spawn, tmp_path, ending):
    jobs = Application(
        tmp_path,
        f"""
        import ctypes, subprocess

        @app.job(retry=None, timeout={None if ending == "stop" else 0.5})
        def convert():
            program = subprocess.Popen(["sleep", "1000"])
            note(program.pid, subprocess.Popen(["sleep", "1000"], start_new_session=True).pid)
            ctypes.PyDLL(None).sleep(1000) if {"GIL" in ending} else program.wait()
            note("went on")
        """,
    )
    app.job_named("convert").enqueue()
    worker = spawn("worker", "--app", "jobs", "--burst", "--grace", "0")
    [pids] = jobs.wait_for_notes(1)
    program, set_free = pids
    try:
        if ending == "stop":
            worker.send(signal.SIGTERM)
        wait_for(lambda: not is_running(program))
        assert worker.wait() == 0
        assert (is_running(set_free), jobs.notes) == (True, [pids])
    finally:
        os.kill(set_free, signal.SIGKILL)


def test_ctrl_c_lets_a_job_with_a_process_pool_finish(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        import multiprocessing

        def work():
            note("began")
            wait_for_gate()

        @app.job
        def pooled():
            with multiprocessing.get_context("fork").Pool(1) as pool:
                pool.apply(work)
            note("ended")
        """,
    )
    app.job_named("pooled").enqueue()
    worker = spawn("worker", "--app", "jobs")
    jobs.wait_for_notes(1)
    worker.send_to_group(signal.SIGINT)
    worker.wait_for_output("Stopping")
    jobs.open_gate()
    assert (worker.wait(), jobs.notes) == (0, ["began", "ended"])


def test_shared_memory_is_freed_when_a_job_is_cut_off(app, spawn, tmp_path):
    jobs = Application(
        tmp_path,
        """
        from multiprocessing.shared_memory import SharedMemory

        @app.job
        def shares():
            note((memory := SharedMemory(create=True, size=1000)).name)
            wait_for_gate()
        """,
    )
    app.job_named("shares").enqueue()
    worker = spawn("worker", "--app", "jobs", "--grace", "0")
    [name] = jobs.wait_for_notes(1)
    assert os.path.exists(f"/dev/shm/{name}")
    worker.send(signal.SIGTERM)
    wait_for(lambda: not os.path.exists(f"/dev/shm/{name}"))
