"""`duetime import-resque`."""

import pytest

from duetime.storage import entries
from duetime_daemon import Daemon
from duetime_daemon.resque.entries import EntryReader
from duetime_daemon.resque.importing import import_entries, import_jobs
from support.ruby import CHANGED, SCHEDULES, encode
from support.waiting import wait_for

LATER = 2_000_000_000
HOURLY = {"every": "1h", "queue": "mail"}


def many(count):
    """Half of them in one second, and each of the rest in its own."""
    seconds = [LATER if n < count // 2 else LATER + n for n in range(count)]
    return [(at, encode({"class": "Mail", "args": [n], "queue": "mail"})) for n, at in enumerate(seconds)]


def contents(redis):
    return {key: redis.dump(key) for key in redis.scan_iter() if key != "resque:format"}


def test_a_dry_run_changes_nothing_and_the_import_moves_everything(app, cli, ruby, redis):
    jobs = many(1200)
    ruby.delay(jobs)
    ruby.enqueue_at(1, "Overdue", {"id": 7}, queue="low")
    ruby.set_schedule("weekly", {"cron": "0 9 * * 1 Europe/Paris", "class": "Report", "queue": "mail"})
    before = contents(redis)
    dry = cli("import-resque", "--dry-run")
    assert (dry.returncode, contents(redis)) == (0, before)
    assert "Would move 1,201 delayed jobs." in dry.stdout

    result = cli("import-resque")
    assert result.returncode == 0
    assert "Moved 1 entries.\nMoved 1,201 delayed jobs." in result.stdout
    assert " of 1,201 delayed jobs (" in result.stderr
    found = [(job.due_at.timestamp(), job.args) for job in app.delayed.find(queue="mail")]
    assert found == [(at, [n]) for n, (at, _) in enumerate(jobs)]
    assert (ruby.delayed_keys(), redis.exists(SCHEDULES)) == ([], 0)
    stored = app.schedules.get("weekly")
    assert (stored.source, stored.entry.tz, stored.entry.catch_up) == ("api", "Europe/Paris", "none")

    assert app.job_named("Mail").cancel(5) == 1
    Daemon(app).run_once()
    assert [(job["class"], job["args"]) for job in ruby.queued("low")] == [("Overdue", [{"id": 7}])]


@pytest.mark.parametrize("calls", range(1, 12))
def test_it_can_end_after_any_call_and_be_run_again(app, ruby, redis, monkeypatch, calls):
    ruby.delay(many(900))
    ruby.set_schedule("a", HOURLY | {"args": {"days": 7}})
    real, made = app.client.call, []

    def call(request):
        made.append(real(request))
        if len(made) == calls:
            raise KeyboardInterrupt
        return made[-1]

    def run():
        texts = {name.encode(): text.encode() for name, text in redis.hgetall(SCHEDULES).items()}
        steps = [*import_entries(EntryReader(app, None), texts, dry_run=False)]
        return [cause for step in (*steps, *import_jobs(app, None, dry_run=False)) for cause in step.left]

    monkeypatch.setattr(app.client, "call", call)
    with pytest.raises(KeyboardInterrupt):
        run()
    assert run() == []
    assert [job.args[0] for job in app.delayed.find()] == list(range(900))
    assert (ruby.delayed_keys(), redis.exists(SCHEDULES)) == ([], 0)
    assert app.schedules.get("a").entry.args == [{"days": 7}]


def test_what_cannot_be_imported_stays_and_is_named(app, cli, ruby, redis):
    for n in range(450):
        ruby.enqueue_at(LATER, "Mail", n, queue="mail" if n % 3 else None)
    ruby.delay([(LATER + 1, "not json")])
    ruby.enqueue_at(LATER * 1000, "InMilliseconds")
    app.schedules.set("taken", HOURLY | {"description": "ours"})
    for name, entry in {"taken": HOURLY, "queueless": {"every": "1h"}, "good": HOURLY}.items():
        ruby.set_schedule(name, entry)

    result = cli("import-resque")
    assert result.returncode == 1
    assert "Moved 1 entries, and left 2 in Ruby's keys." in result.stdout
    assert "Moved 300 delayed jobs, and left 152 in Ruby's keys." in result.stdout
    assert "'taken': its name belongs to the API" in result.stderr
    assert f"delayed:{LATER}: Mail names no queue" in result.stderr

    assert "after the year 2286" in cli("import-resque", "--default-queue", "rest").stderr
    assert sorted(job.args[0] for job in app.delayed.find()) == list(range(450))
    assert redis.lrange(f"resque:delayed:{LATER + 1}", 0, -1) == ["not json"]
    assert redis.hkeys(SCHEDULES) == ["taken"]
    assert app.schedules.get("taken").entry.description == "ours"


def test_it_refuses_while_ruby_could_fire_the_entries_too(app, cli, ruby):
    ruby.take_lock()
    ruby.set_schedule("a", HOURLY)
    result = cli("import-resque")
    assert result.returncode == 1
    assert "ruby.example:4242 holds the lock" in result.stderr
    assert app.schedules.all() == []


def test_beside_a_stand_in_an_entry_keeps_its_phase(app, cli, stand_in, ruby, redis):
    ruby.set_schedule("a", HOURLY)
    stand_in(dynamic=True)
    next_run = app.schedules.get("a").next_run
    assert cli("import-resque", "--tz", "UTC").returncode == 0
    wait_for(lambda: not redis.exists(CHANGED))
    stored = app.schedules.get("a")
    assert (stored.source, stored.next_run) == (entries.API_SOURCE, next_run)
