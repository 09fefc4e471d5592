import time
from datetime import UTC, datetime, timedelta

import pytest

from duetime import Fail
from duetime_daemon import Daemon, Worker
from support import wait_for

PARAMETERS = {
    "day": {"description": "The day to report on", "default": "yesterday"},
    "limit": {"default": 500},
    "note": None,
}


def as_fields(parameters):
    return {f"parameters[{name}]": text for name, text in parameters.items()}


def names(rows):
    return [row.all(kind="name")[0].text for row in rows]


def test_a_row_says_what_runs_and_when(app, surfer):
    entry = {"cron": "0 9 * * mon-fri", "tz": "Europe/Paris", "class": "Report", "queue": "slow"}
    app.schedules.load({"morning": entry | {"args": {"kind": "sales"}, "description": "For finance"}})
    row = surfer.get("/schedule").row("morning")
    for text in (
        "For finance",
        "09:00 on Monday to Friday",
        "0 9 * * mon-fri",
        "Europe/Paris",
        "Report slow",
    ):
        assert text in row.text
    assert 'kind="sales"' in row.text
    assert f"{app.schedules.next_runs('morning')[0]:%Y-%m-%d %H:%M:%S} UTC" in row.text


def test_times_follow_the_readers_zone(app, surfer):
    app.schedules.load({"noon": {"cron": "0 12 * * *"}})
    surfer.client.set_cookie("duetime_zone", "Asia%2FTokyo")
    assert "21:00:00 JST" in surfer.get("/schedule").row("noon").text
    surfer.client.set_cookie("duetime_zone", "Nowhere")
    assert "12:00:00 UTC" in surfer.get("/schedule").row("noon").text


def test_entries_are_marked_and_can_be_picked_by_state(app, redis, surfer):
    hourly = {"every": "1h"}
    late = {"every": "10ms", "expect_within": "1ms"}
    app.schedules.load(
        {
            "a": hourly,
            "b": hourly,
            "c": {"never": True},
            "d": hourly | {"env": "staging"},
            "e": late,
            "f": hourly,
        }
    )
    app.schedules.pause("b")
    redis.hset("duetime:entry:f", "definition", "{")
    wait_for(lambda: app.schedules.get("e").overdue_since(None))

    marks = [[badge.text for badge in row.all(kind="badge")] for row in surfer.get("/schedule").rows]
    assert marks == [[], ["paused"], ["manual"], ["only in staging"], ["overdue"], ["broken"]]
    for state, name in {"paused": "b", "manual": "c", "overdue": "e", "broken": "f"}.items():
        assert names(surfer.get("/schedule", state=state).rows) == [name]
    assert "This entry is broken" in surfer.get("/schedule/entry", name="f").text


def test_the_header_shows_the_leader_and_its_environment(app, surfer):
    app.schedules.load({"there": {"every": "1h", "env": "staging"}})
    assert "No daemon is running" in surfer.get("/schedule").text
    app.configure(env="staging")
    with Daemon(app) as daemon:
        wait_for(lambda: daemon.is_leader)
        page = surfer.get("/schedule")
    assert f"staging Leader {daemon.process.host[:24]}" in page.all(kind="status")[0].text
    assert "only in" not in page.text


def test_paging_and_search_reach_every_entry_once(app, surfer, short_steps):
    all_names = [f"tenant {number:03}" for number in range(260)]
    app.schedules.load({name: {"every": "1h", "args": {"odd": n % 2}} for n, name in enumerate(all_names)})
    assert names(surfer.all_rows("/schedule")) == all_names
    assert names(surfer.get(surfer.page.link("Previous")).rows) == all_names[200:250]
    assert names(surfer.get("/schedule", skip=9999).rows) == all_names[250:]
    assert names(surfer.all_rows("/schedule", q="TENANT odd=1")) == all_names[1::2]
    assert names(surfer.all_rows("/schedule", q='"tenant 259"')) == ["tenant 259"]
    assert surfer.all_rows("/schedule", q="timing") == []
    assert "Nothing matches" in surfer.page.text


def test_pause_and_resume_return_to_the_same_list(app, surfer):
    app.schedules.load({"sync": {"every": "1h"}})
    surfer.get("/schedule", q="sy")
    page = surfer.press("Pause", "sync")
    assert (page.address, page.notice, app.schedules.get("sync").paused) == (
        "/schedule?q=sy",
        "Paused sync.",
        True,
    )
    surfer.press("Resume", "sync")
    assert not app.schedules.get("sync").paused
    assert surfer.get("/schedule").notice == ""


def test_a_form_sent_twice_queues_once_and_a_fresh_one_queues_again(app, surfer, queued):
    app.schedules.load({"sync": {"every": "1h"}})
    address, _, fields = surfer.get("/schedule").form("Queue now")
    surfer.post(address, **fields.to_dict())
    assert "ignored" in surfer.post(address, **fields.to_dict()).notice
    assert len(queued()) == 1
    surfer.press("Queue now")
    assert len(queued()) == 2


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ({}, {"day": "yesterday", "limit": 500, "note": ""}),
        ({"day": "7", "limit": " 20", "note": "a b"}, {"day": "7", "limit": 20, "note": "a b"}),
        ({"day": "", "limit": ""}, {"day": "", "limit": "", "note": ""}),
    ],
)
def test_parameters_are_asked_for_and_merged_over_the_arguments(app, surfer, queued, typed, sent):
    app.schedules.load(
        {"report": {"never": True, "args": {"kind": "x", "limit": 1}, "parameters": PARAMETERS}}
    )
    surfer.get("/schedule")
    assert "The day to report on" in surfer.press("Queue now").text
    assert queued() == []
    assert surfer.press("Queue now", **as_fields(typed)).address == "/schedule"
    assert [job["args"] for job in queued()] == [[{"kind": "x", **sent}]]


def test_a_parameter_of_the_wrong_kind_keeps_the_form(app, surfer, queued):
    app.schedules.load({"report": {"never": True, "parameters": PARAMETERS}})
    surfer.get("/schedule/queue-now", name="report")
    page = surfer.press("Queue now", **as_fields({"limit": "many", "day": "monday"}))
    assert page.status == 400
    assert "takes a value like 500" in page.notice
    assert (page.form("Queue now")[2]["parameters[day]"], queued()) == ("monday", [])


def test_history_gives_outcome_reason_lateness_and_duration(app, surfer):
    outcomes = iter([None, Fail("the feed is empty")])

    @app.job
    def sync():
        time.sleep(0.01)
        if error := next(outcomes):
            raise error

    app.schedules.load({"sync": {"every": "1h"}, "other": {"every": "1h"}})
    with Worker(app):
        for outcome in ("succeeded", "failed"):
            app.schedules.queue_now("sync")
            wait_for(lambda: app.schedules.history("sync")[0].outcome == outcome)  # noqa: B023

    [row] = surfer.get("/schedule", state="failing").rows
    assert [cell["class"] for cell in row.all("i")] == ["succeeded", "failed"]
    newest, oldest = surfer.get("/schedule/entry", name="sync").rows
    assert "the feed is empty" in newest.text
    assert "succeeded manual" in oldest.text
    assert all(cell.text.endswith("s") for cell in oldest.all(kind="figure"))
    assert "raise error" in surfer.get(newest.link("Traceback")).text


def test_backfill_queues_what_its_preview_showed(app, surfer, queued):
    app.schedules.load({"daily": {"cron": "0 3 * * *"}})
    surfer.get("/schedule/entry", name="daily")
    surfer.press("Backfill")
    page = surfer.press("Preview", start="2020-03-01", end="2020-03-04")
    assert "2020-03-03 03:00:00 UTC" in page.text
    assert surfer.press("Queue 3 runs").status == 400  # the history does not reach back so far
    assert queued() == []

    surfer.get(page.address)
    surfer.press("Queue 3 runs", force="on")
    first = datetime(2020, 3, 1, 3, tzinfo=UTC)
    assert [job["at"] for job in queued()] == [(first + timedelta(n)).timestamp() * 1000 for n in range(3)]
    assert "No due time in this range is without a run" in surfer.get(page.address).text
    assert "not a moment" in surfer.press("Preview", start="last week").text


def test_create_preview_and_delete_an_entry(app, surfer):
    surfer.get("/schedule")
    surfer.press("New entry")
    page = surfer.press("Preview", name="a/b", cron="0 9 1 1 *", tz="Tokyo", args='{"n": 1}')
    assert "-01-01 00:00:00 UTC" in page.all(id="preview")[0].text
    assert app.schedules.all() == []
    assert surfer.press("Create entry").notice == "Created a/b."
    entry = app.schedules.get("a/b").entry
    assert (entry.job, entry.tz, entry.kwargs) == ("a/b", "Asia/Tokyo", {"n": 1})

    surfer.press("Delete")
    assert app.schedules.get("a/b")
    assert surfer.press("Delete entry").address == "/schedule"
    assert app.schedules.all() == []


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"cron": "0 12 31 2 *"}, "never"),
        ({"cron": ""}, "cron expression"),
        ({"args": "{'n': 1}"}, "must be JSON"),
        ({"more": '{"overlapp": false}'}, "did you mean 'overlap'"),
        ({"more": "[1]"}, "JSON object"),
        ({"tz": "Mars"}, "time zone"),
        ({"name": "taken"}, "exists already"),
    ],
)
def test_a_bad_entry_is_refused_and_nothing_typed_is_lost(app, surfer, fields, cause):
    app.schedules.set("taken", {"every": "1h"})
    surfer.get("/schedule/new")
    typed = {"name": "new", "cron": "0 9 * * *", "description": "Kept"} | fields
    page = surfer.press("Create entry", **typed)
    assert cause in page.notice
    assert typed.items() <= page.form("Create entry")[2].to_dict().items()
    assert [(stored.name, stored.entry.timing.every) for stored in app.schedules.all()] == [
        ("taken", 3_600_000)
    ]


@pytest.mark.parametrize(
    "mapping",
    [
        {
            "every": ["24h", {"first_in": "5m", "times": 3}],
            "overlap": False,
            "args": [1, "2"],
            "jitter": "1m",
        },
        {"every": 90, "args": "", "env": ["a", "b"], "expect_within": timedelta(minutes=5)},
        {"every": "1.week", "at": "Mon 9:00", "tz": "Asia/Tokyo", "parameters": PARAMETERS},
        {"cron": "~ 3 * * * Europe/Paris", "class": "A::B", "custom_job_class": "C", "queue": "q", "args": 7},
        {"never": True, "cron": "0 3 * * *"},
    ],
)
def test_an_edit_keeps_the_phase_and_every_other_key(app, surfer, mapping):
    app.schedules.set("mine", mapping)
    before = app.schedules.get("mine")
    surfer.get("/schedule/edit", name="mine")
    assert surfer.press("Save", description="Two\r\nlines").notice == "Saved mine."
    after = app.schedules.get("mine")
    changed = {
        key
        for key in after.entry.__struct_fields__
        if getattr(after.entry, key) != getattr(before.entry, key)
    }
    assert (changed, after.anchor) == ({"description", "written"}, before.anchor)
    assert after.entry.description == "Two\nlines"


def test_a_files_entry_cannot_be_edited_or_deleted(app, surfer):
    app.schedules.load({"sync": {"every": "1h"}})
    assert surfer.get("/schedule/entry", name="sync").buttons == ["Queue now", "Pause", "Backfill"]
    for action in ("edit", "delete"):
        assert (
            "belongs to the schedule file" in surfer.post(f"/schedule/{action}?name=sync", kind="never").text
        )
    assert app.schedules.get("sync").entry.timing.every == 3_600_000
