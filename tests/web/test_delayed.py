import time
from datetime import UTC, datetime, timedelta

import pytest

from duetime import Again, Backoff
from duetime_daemon import Worker
from duetime_web import create_app
from support import wait_for
from support.inspection import leftover_keys
from web.surfer import Surfer

THEN = datetime(2200, 1, 31, 9, tzinfo=UTC)


def arguments(rows):
    return [" ".join(code.text for code in row.all("code")) for row in rows]


def bars(page):
    """(Jobs, address) for each bar of the chart."""
    links = [link for chart in page.all(kind="chart") for link in chart.all("a")]
    return [(int(link["aria-label"].split()[-2].replace(",", "")), link["href"]) for link in links]


def delay_many(app, count, name="mail", **keywords):
    """A second apart from THEN on, with `n` from 0."""
    job = app.job_named(name)
    with app.batch():
        for n in range(count):
            job.enqueue_at(THEN + timedelta(seconds=n), n=n, **keywords)


def test_jobs_are_paged_by_due_time(app, surfer):
    delay_many(app, 120)
    assert arguments(surfer.all_rows("/delayed")) == [f"n={n}" for n in range(120)]
    assert "2200-01-31 09:01:59 UTC" in surfer.page.rows[-1].text


def test_queue_now_reschedule_and_cancel_one(app, surfer, queued):
    delay_many(app, 3)
    surfer.get("/delayed")
    assert surfer.press("Queue now", "n=0").notice == "Queued mail on default."
    assert [job["args"] for job in queued()] == [[{"n": 0}]]
    stale = surfer.page.row("n=1").form("Queue now")[0]
    surfer.press("Cancel", "n=1")
    assert "no longer delayed" in surfer.post(stale).notice
    surfer.press("Reschedule", "n=2")
    surfer.press("Reschedule", when="2201-05-06 07:08")
    assert [job.due_at for job in app.delayed.find()] == [datetime(2201, 5, 6, 7, 8, tzinfo=UTC)]
    assert len(queued()) == 1


@pytest.mark.parametrize("when", ["2h", "in 2 hours", "+120m", " 7200 "])
def test_a_delay_can_be_typed_in_several_ways(app, surfer, when):
    id = app.job_named("mail").enqueue_at(THEN)
    before = time.time()
    surfer.post(f"/delayed/reschedule?job_id={id}", when=when)
    assert before - 1 <= app.delayed.get(id).due_at.timestamp() - 7200 <= time.time()


@pytest.mark.parametrize(
    ("when", "cause"), [("", "Say when"), ("soon", "not a duration"), ("2020-01-01", "has passed")]
)
def test_a_bad_time_changes_nothing(app, surfer, when, cause):
    id = app.job_named("mail").enqueue_at(THEN)
    assert cause in surfer.post(f"/delayed/reschedule?job_id={id}", when=when).notice
    assert (
        cause in surfer.post("/delayed/bulk", verb="reschedule", scope="all", confirmed="1", when=when).notice
    )
    assert app.delayed.get(id).due_at == THEN


def test_search_finds_names_and_arguments_and_nothing_else(app, surfer):
    mail, bill = app.job_named("SendMail", queue="urgent"), app.job_named('Billing::"Charge"')
    ids = {
        "seven": mail.enqueue_at(THEN, user_id=7, city="Émile road"),
        "seventy": mail.enqueue_at(THEN, user_id=70),
        "named": bill.using(id="invoice:9").enqueue_at(THEN, 'say "hi"', "50%"),
        "long": bill.enqueue_at(THEN, "x" * 5000 + "needle"),
    }
    expected = {
        "sendmail": "seven seventy",
        "urgent 70": "seventy",
        "user_id=7": "seven",
        'user_id=7, city="Émile road"': "seven",
        '"user_id": 70': "seventy",
        "émile": "seven",
        "\u201cmile road\u201d": "seven",
        '::"charge': "named long",
        "invoice:9": "named",
        "50%": "named",
        "needle": "long",
        ids["seventy"]: "seventy",
        # These are in every payload, though in no name or argument.
        "queue": "",
        "args": "",
        str(int(THEN.timestamp()))[:6]: "",
        ".*": "",
    }
    for query, found in expected.items():
        ticks = [row.all("input", name="ids")[0]["value"] for row in surfer.all_rows("/delayed", q=query)]
        assert ticks == [ids[name] for name in found.split()], query
    assert len(surfer.get("/delayed", job="SendMail").rows) == 2
    assert surfer.get("/delayed", job="Send").rows == []
    assert surfer.get("/delayed", q=ids["seventy"], queue="default").rows == []
    assert (
        "50%"
        in surfer.get(surfer.get("/delayed", q="invoice:9").link("Open the job whose id is invoice:9")).text
    )


def test_a_long_search_goes_on_in_steps(app, surfer, short_steps):
    delay_many(app, 6000)
    assert arguments(surfer.get("/delayed", q="999").rows) == ["n=999", "n=1999"]
    assert arguments(surfer.all_rows("/delayed", q="99")) == [f"n={n}" for n in range(6000) if "99" in str(n)]


@pytest.mark.parametrize("times", [3, 70, 520])
def test_all_the_times_of_one_job_and_its_arguments(app, surfer, times):
    mail = app.job_named("mail")
    with app.batch():
        for n in reversed(range(times)):
            mail.enqueue_at(THEN + timedelta(hours=n), user=1)
        mail.enqueue_at(THEN - timedelta(1), user=2)
    address = surfer.get("/delayed").rows[1].link("user=1")
    shown = [row.all("time")[0]["datetime"] for row in surfer.all_rows(address)]
    assert shown == [f"{THEN + timedelta(hours=n):%Y-%m-%dT%H:%M:%SZ}" for n in range(times)]


def test_all_jobs_at_one_moment(app, surfer):
    for n, offset in enumerate([-0.001, 0, 0.999, 1]):
        app.job_named("mail").enqueue_at(THEN + timedelta(seconds=offset), n=n)
    address = surfer.get("/delayed").row("n=2").all("a")[0]["href"]
    assert arguments(surfer.get(address).rows) == ["n=1", "n=2"]


@pytest.mark.parametrize("zone", ["UTC", "Europe/Paris", "Australia/Lord_Howe"])
def test_the_chart_counts_every_job_and_each_bar_lists_its_own(app, surfer, zone):
    surfer.client.set_cookie("duetime_zone", zone)
    mail = app.job_named("mail")
    with app.batch():
        for n in range(44):
            mail.enqueue_in(timedelta(days=n // 4 * 33, hours=n % 4 * 5 + 1))
        mail.enqueue_at(time.time() - 10**7)
        mail.enqueue_at(datetime(2286, 1, 1, tzinfo=UTC))
    found = bars(surfer.get("/delayed"))
    assert len(found) > 10
    assert sum(jobs for jobs, _ in found) == 46
    for jobs, address in found:
        page = surfer.get(address)
        assert len(page.rows) == jobs == sum(jobs for jobs, _ in bars(page))


def test_retries_and_repeating_jobs_are_marked(app, surfer):
    app.job(name="flaky", retry=Backoff(min_delay="1h", max_delay="1h"))(lambda: 1 / 0).enqueue()
    app.job(name="poll")(lambda: Again(after="1h")).using(id="poll:1").enqueue()
    with Worker(app):
        wait_for(lambda: app.delayed.count() == 2)
    page = surfer.get("/delayed")
    assert "retry 1" in page.row("flaky").text
    assert "repeats id poll:1" in page.row("poll").text


def test_the_ticked_jobs_are_changed_once_confirmed(app, surfer, queued):
    delay_many(app, 4)
    ids = [job.id for job in app.delayed.find()]
    surfer.get("/delayed")
    surfer.press("Cancel ticked", ids=ids[:2])
    assert app.delayed.count() == 4
    assert surfer.press("Cancel 2 jobs").notice == "Cancelled 2 jobs."
    surfer.press("Queue ticked now", ids=ids[1:3])
    assert surfer.press("Queue 2 jobs now").notice == "Queued 1 job."
    assert [job["ref"] for job in queued()] == [ids[2]]
    assert "No job is ticked" in surfer.press("Cancel ticked").text
    assert app.delayed.count() == 1


def test_all_that_match_are_counted_and_changed_in_steps(app, surfer, short_steps):
    delay_many(app, 2300, tenant="acme")
    delay_many(app, 700, tenant="other")
    surfer.get("/delayed", q="acme")
    surfer.press("Reschedule all that match")
    assert surfer.press_through("Keep counting")
    surfer.press("Reschedule 2,300 jobs", when="2250-01-01")
    assert surfer.press_through("Continue")
    assert surfer.page.notice == "Rescheduled 2,300 jobs to 2250-01-01 00:00:00 UTC."
    assert surfer.page.address == "/delayed?q=acme"
    moved = list(app.delayed.find(start=datetime(2250, 1, 1, tzinfo=UTC)))
    assert (len(moved), {job.kwargs["tenant"] for job in moved}) == (2300, {"acme"})

    surfer.get("/delayed", end="2200-01-31 09:00:10")
    surfer.press("Queue all that match now")
    surfer.press("Queue 10 jobs now")
    assert app.queues.size("default") == 10
    surfer.get("/delayed")
    surfer.press("Clear all")
    surfer.press("Cancel 2,990 jobs")
    surfer.press_through("Continue")
    assert "No job is waiting" in surfer.page.text


def test_queueing_all_runs_each_once_though_they_come_back_meanwhile(app, redis, surfer, short_steps):
    ran = []

    @app.job
    def poll(n):
        ran.append(n)
        return Again(at=THEN + timedelta(days=1))

    delay_many(app, 1100, "poll")
    surfer.get("/delayed", start="2200-01-01")
    surfer.press("Queue all that match now")
    surfer.press("Queue 1,100 jobs now")
    Worker(app, burst=True).run()
    assert surfer.press_through("Continue")
    assert surfer.page.notice == "Queued 1,100 jobs."
    Worker(app, burst=True).run()
    assert sorted(ran) == list(range(1100))
    app.delayed.clear()
    assert leftover_keys(redis) == []


@pytest.mark.parametrize(
    "query", ["start=soon", "start=2201-01-01&end=2200-01-01", "after=x", "q=" + "a+" * 20]
)
def test_a_filter_that_cannot_be_read_never_widens_a_bulk_action(app, surfer, query):
    delay_many(app, 2)
    assert surfer.post(f"/delayed/bulk?{query}", verb="cancel", scope="all", confirmed="yes").status == 400
    assert app.delayed.count() == 2


def test_enqueue_now_or_later(app, surfer, queued):
    app.job(name="mail", queue="letters")(lambda user: None)
    with Worker(app):  # it publishes the job's own queue
        wait_for(lambda: 'value="mail"' in surfer.get("/delayed/new").html)
    assert surfer.press("Enqueue", job="mail", args="7").notice == "Queued mail on letters."
    assert [job["args"] for job in queued("letters")] == [[7]]
    surfer.press("Enqueue a job")
    assert "must be JSON" in surfer.press("Enqueue", job="mail", queue="q", args="{user: 8}").notice
    surfer.press("Enqueue", args='{"user": 8}', when="2200-01-31 10:00 +01:00")
    assert [(job.queue, job.kwargs, job.due_at) for job in app.delayed.find()] == [("q", {"user": 8}, THEN)]


def test_queueing_goes_through_hooks_that_live_elsewhere(app, surfer, queued):
    mail = app.job(name="mail")(lambda: None)
    mail.before_enqueue(lambda job: False)
    mail.enqueue_at(THEN)
    surfer.get("/delayed")
    surfer.press("Queue now")
    surfer.post("/delayed/new", job="mail")
    assert queued() == []
    assert surfer.get("/queues").row("mail").all(kind="figure")[0].text == "2"


def test_with_the_code_at_hand_arguments_are_checked_and_vetoes_told(app, password):
    mail = app.job(name="mail")(lambda user: None)
    mail.before_schedule(lambda job: False)
    surfer = Surfer(create_app(app))
    assert "does not fit" in surfer.post("/delayed/new", job="mail", args='{"usr": 1}').notice
    assert "vetoed" in surfer.post("/delayed/new", job="mail", args="[1]", when="1h").notice
    assert (app.delayed.count(), app.queues.sizes()) == (0, {})
