import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from duetime import Duetime, InvalidArguments, ScheduleError
from duetime.health import read_health
from duetime.storage.entries import Changes
from duetime_daemon import Daemon, daemon
from support import wait_for
from support.inspection import queued, server_time
from support.time_travel import age, fire_all

HOURLY = {"every": "1h"}


def names(app):
    return [stored.name for stored in app.schedules.all()]


@pytest.fixture
def write(tmp_path):
    def write(text, name="schedule.yml"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.parametrize("change", [{"cron": "0 1 1 * *"}, {"tz": "Asia/Tokyo"}])
def test_changing_a_timing_fires_nothing_from_the_past(app, redis, change):
    monthly = {"cron": "0 0 1 * *"}
    app.schedules.load({"job": monthly})
    age(redis, "job", "40d")
    assert app.schedules.diff({"job": monthly | change}) == Changes(retimed=["job"])
    assert app.schedules.load({"job": monthly | change}) == Changes(retimed=["job"])
    fire_all(app)
    assert queued(redis) == []


@pytest.mark.parametrize("a_daemon_saw_it", [True, False])
def test_due_times_that_a_change_of_timing_overtakes_are_counted(app, redis, a_daemon_saw_it):
    app.schedules.set("job", HOURLY)
    if a_daemon_saw_it:
        fire_all(app)
    age(redis, "job", "3h30m")
    anchor = app.schedules.get("job").anchor
    for every in ("2h", "3h"):
        app.schedules.set("job", {"every": every})
    [row] = app.schedules.history("job")
    assert (row.outcome, row.count, row.reason) == ("missed", 3, "the timing changed first")
    assert (row.due_ms - anchor, row.through_ms - anchor) == (3_600_000, 3 * 3_600_000)


def test_editing_anything_else_keeps_the_phase(app, redis):
    app.schedules.load({"job": {"every": "24h", "args": 1}})
    age(redis, "job", "23h")
    before = app.schedules.next_runs("job")
    edited = {"job": {"every": "1d", "args": 2, "description": "New", "tz": "Asia/Tokyo"}}
    assert app.schedules.diff(edited) == app.schedules.load(edited) == Changes(edited=["job"])
    assert app.schedules.next_runs("job") == before
    age(redis, "job", "1h")
    fire_all(app)
    assert [job["args"] for job in queued(redis)] == [[2]]
    assert app.schedules.load(edited) == Changes()
    assert app.schedules.load(edited, reset=True) == Changes(retimed=["job"])


def test_the_zone_of_the_first_machine_to_load_an_entry_stays(url, monkeypatch, cli, write):
    path = write("job: {cron: '0 9 * * *'}")
    for zone in ("Asia/Tokyo", "Europe/Paris"):
        result = cli("schedule", "load", path, env={"TZ": zone})
    assert result.stdout == "No changes.\n"
    assert '"tz": "Asia/Tokyo"' in cli("schedule", "list", "--json").stdout


def test_many_processes_setting_one_entry_at_every_boot_change_nothing(app, redis, url):
    def boot(_):
        other = Duetime(url, tz="UTC")
        for _ in range(10):
            other.schedules.set("job", {"every": "20ms"})
        other.close()

    with Daemon(app), ThreadPoolExecutor(20) as threads:
        boot(0)
        anchor = app.schedules.get("job").anchor
        list(threads.map(boot, range(20)))
        wait_for(lambda: len(queued(redis)) > 5)
    times = [job["at"] for job in queued(redis)]
    assert (names(app), times) == (["job"], [anchor + 20 * n for n in range(1, len(times) + 1)])


def test_a_file_replaces_its_own_entries_and_no_others(app, write, caplog):
    app.schedules.set("api", HOURLY)
    app.schedules.load({"other": HOURLY}, source="other")
    with Daemon(app, write("old: {every: 1h}")) as first, Daemon(app, write("old: {every: 1h}")):
        write("new: {every: 1h}")
        first.schedule.reload()
        assert names(app) == ["api", "new", "other"]
        app.schedules.load(write("# new: {every: 1h}"))
        first.schedule.reload()
    assert names(app) == ["api", "other"]
    assert "The schedule is empty" in caplog.text


def test_two_applications_do_not_erase_each_others_entries(app, write, monkeypatch):
    monkeypatch.setattr(daemon, "LEASE_MS", 1000)
    second = write("two: {every: 1h}", "second.yml")
    with Daemon(app, write("one: {every: 1h}")):
        with pytest.raises(ScheduleError, match=r"another application's.*--source"):
            Daemon(app, second).start()
        with pytest.raises(ScheduleError, match="another application's"):
            app.schedules.diff(second)
        with Daemon(app, second, source="second"):
            assert names(app) == ["one", "two"]


def test_a_name_that_another_source_owns_is_refused_and_nothing_changes(app, write):
    app.schedules.set("taken", HOURLY)
    path = write("fine: {every: 1h}\ntaken: {every: 2h}\n")
    for method in (app.schedules.diff, app.schedules.load):
        with pytest.raises(ScheduleError, match=r"schedule.yml:2: the entry 'taken' belongs to the API"):
            method(path)
    assert names(app) == ["taken"]
    app.schedules.load({"filed": HOURLY})
    with pytest.raises(ScheduleError, match="belongs to the schedule file"):
        app.schedules.set("filed", HOURLY)


def test_a_rolling_deploy_and_its_rollback(app, redis, write, caplog):
    old_file = write("kept: {every: 1h}\ndropped: {every: 1h}", "old.yml")
    with Daemon(app, old_file) as old:
        with Daemon(app, write("kept: {every: 1h}\nadded: {every: 1h}")):
            assert "Entries removed: dropped" in caplog.text
            assert "files differ" in app.run(read_health(None)).notices[0]
            old.stop()
            old.start()  # a restart loads
            assert names(app) == ["dropped", "kept"]
        app.schedules.load({"kept": HOURLY})
        wait_for(lambda: old.is_leader)  # a takeover does not
        assert names(app) == ["kept"]
        age(redis, "dropped", "1h")
        app.schedules.load(old_file)
        assert [job["class"] for job in wait_for(lambda: queued(redis))] == ["dropped"]


def test_an_entry_gone_for_over_a_day_or_removed_by_hand_starts_afresh(app, redis):
    app.schedules.load({"job": HOURLY})
    app.schedules.pause("job")
    age(redis, "job", "30h")
    app.schedules.load({})
    redis.hincrby("duetime:entry:job", "removed_at", -25 * 3_600_000)
    before = server_time(redis).timestamp() * 1000
    app.schedules.load({"job": HOURLY})
    assert app.schedules.get("job").paused and app.schedules.get("job").cursor >= int(before)
    assert [app.schedules.remove("job"), app.schedules.remove("job")] == [True, False]
    assert redis.keys("duetime:entr*") == []


def test_an_entry_moves_between_the_file_and_code_without_losing_its_phase(app, url):
    with Daemon(app, {"job": HOURLY}):
        anchor = app.schedules.get("job").anchor
    app.job(name="job", every="1h")(print)
    with pytest.raises(ScheduleError, match="also declared in code"):
        Daemon(app, {"job": HOURLY}).start()
    with Daemon(app, {}):
        assert (app.schedules.get("job").anchor, app.schedules.get("job").source[:5]) == (anchor, "code:")
    app.entries.clear()
    with Daemon(app):
        assert names(app) == []


def test_entries_in_code_stay_while_a_daemon_that_declares_them_lives(app, url, monkeypatch):
    monkeypatch.setattr(daemon, "_TIDY_S", 0.01)
    app.job(name="job", every="1h")(print)
    namesake = Duetime(url)
    namesake.module = app.module
    with Daemon(app) as first, Daemon(namesake) as second:
        second.schedule.tidy()
        assert names(app) == ["job"]
        first.stop()
        wait_for(lambda: names(app) == [])
    namesake.close()


def test_an_entry_that_does_not_persist_goes_once_all_daemons_have_restarted(app, monkeypatch):
    monkeypatch.setattr(daemon, "_TIDY_S", 0.01)
    app.schedules.set("kept", HOURLY)
    app.schedules.set("passing", {"every": "20ms", "persist": False})
    with Daemon(app) as first:
        wait_for(lambda: len(app.schedules.history("passing")) > 3)
        with Daemon(app):
            seen = len(app.schedules.history("passing"))
            wait_for(lambda: len(app.schedules.history("passing")) > seen + 3)
            first.stop()
            wait_for(lambda: names(app) == ["kept"])


def test_entries_are_listed_by_prefix_and_checked_against_their_function(app):
    job = app.job(name="weekly")(lambda user_id: None)
    app.schedules.load({f"user:{n}": HOURLY for n in range(450)} | {"users": HOURLY, "é": HOURLY})
    assert [len(app.schedules.all(prefix=prefix)) for prefix in ("", "user:", "user:44", "é")] == [
        452,
        450,
        11,
        1,
    ]
    with pytest.raises(InvalidArguments, match="userid"):
        job.schedule("weekly:7", cron="0 9 * * mon", args={"userid": 7})


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGUSR2])
def test_a_signal_reloads_the_file_unless_it_is_wrong(app, spawn, write, number):
    process = spawn("daemon", "--schedule", write("one: {every: 1h}"))
    process.wait_for_output("Daemon started")
    write("one: {cron: '0 12 31 2 *'}\ntwo: {every: 1h, rails_envs: x}")
    process.send(number)
    output = process.wait_for_output("stays as it was")
    assert "schedule.yml:1:" in output and "schedule.yml:2:" in output and "rails_env" in output
    assert names(app) == ["one"]
    assert "refused to reload" in wait_for(lambda: app.run(read_health(None)).problems)[0]
    write("two: {every: 1h}")
    process.send(number)
    wait_for(lambda: names(app) == ["two"] and not app.run(read_health(None)).problems)


def test_a_missing_file_or_a_duplicate_name_stops_the_daemon_at_once(cli, write):
    write("a: {every: 1h}\na: {every: 2h}", "twice.yml")
    for file, message in [("missing.yml", "missing.yml"), ("twice.yml", "twice.yml:2:")]:
        result = cli("daemon", "--schedule", file)
        assert (result.returncode, result.stderr.startswith(message)) == (1, True)


def test_once_run_twice_and_beside_a_daemon_doubles_nothing(app, redis, spawn, write):
    path = write("tick: {every: 50ms}")
    with Daemon(app, path):
        processes = [spawn("daemon", "--once", "--schedule", path) for _ in range(3)]
        assert [process.wait() for process in processes] == [0, 0, 0]
    before = len(queued(redis))
    assert spawn("daemon", "--once", "--schedule", path).wait() == 0
    times, anchor = [job["at"] for job in queued(redis)], app.schedules.get("tick").anchor
    assert len(times) > before and times == [anchor + 50 * n for n in range(1, len(times) + 1)]


def test_arguments_that_no_run_could_carry_are_refused_when_stored(app):
    entry = {"every": "1h", "args": ["x" * 5_000_000]}
    with pytest.raises(ScheduleError, match=r"'big'.*over the limit"):
        app.schedules.set("big", entry)
    with pytest.raises(ScheduleError, match=r"'big'.*over the limit"):
        app.schedules.load({"big": entry, "small": {"every": "1h"}})
    assert app.schedules.all(prefix=None) == []
