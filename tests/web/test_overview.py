import re
import time
from datetime import UTC, datetime

import yaml
from prometheus_client.parser import text_string_to_metric_families

from duetime.storage import processes
from duetime_daemon import Daemon, Worker
from support import ROOT, wait_for
from web.surfer import Surfer


def metrics(surfer):
    families = text_string_to_metric_families(surfer.request("GET", "/metrics").text)
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_the_verdict_names_each_problem(app, surfer):
    with Daemon(app) as daemon:
        wait_for(lambda: daemon.is_leader)
        assert "All is well" in surfer.get("/").text
    app.job_named("mail", queue="orphans").enqueue()
    app.job_named("mail").enqueue_at(time.time() - 3600)
    app.schedules.load({"late": {"every": "10ms", "expect_within": "1ms"}})
    wait_for(lambda: app.schedules.get("late").overdue_since(None))
    [verdict] = surfer.get("/").all(kind="verdict")
    for text in ("4 things need attention", "No daemon", "waited 1h", "late", "orphans"):
        assert text in verdict.text


def test_throughput_counts_what_workers_did(app, surfer, fail):
    fail("a", "b")
    for _ in range(3):
        app.job_named("fine").enqueue()
    app.job(name="fine")(lambda: None)
    with Worker(app):
        wait_for(lambda: metrics(surfer)["duetime_outcomes_total", "succeeded"] == 3)
    for period in ("1h", "6h", "24h"):
        assert surfer.get("/", period=period).all(kind="legend")[0].text == "3 succeeded 0 retried 2 failed"


def test_the_timeline_shows_where_runs_pile_up_across_its_steps(app, surfer, short_steps):
    hour = (datetime.now(UTC).hour + 5) % 24
    herd = {f"herd {n:03}": {"cron": f"{n % 15} {hour} * * *"} for n in range(120)}
    app.schedules.load(
        herd | {"busy": {"every": "1s"}, "elsewhere": {"cron": f"0 {hour} * * *", "env": "qa"}}
    )
    app.schedules.pause("herd 000")
    page = surfer.get("/")
    assert page.link("Reading more entries")
    while more := page.link("Reading more entries"):
        page = surfer.get(more)
    [busiest] = [link for link in page.all("a") if link.text.startswith("Busiest")]
    assert f"{hour:02}:00 to {hour:02}:15 UTC, with 120 entries" in busiest.text
    assert len(surfer.all_rows(busiest["href"])) == 120


def test_healthz_is_open_and_notices_a_missing_or_stuck_leader(app, surfer):
    stranger = Surfer(surfer.client.application, auth=None)

    def health():
        response = stranger.request("GET", "/healthz")
        return response.status_code, response.text

    assert health() == (503, "unhealthy\n")
    stuck = processes.Process.here("daemon")  # it holds the lock, and moves nothing
    app.run(processes.renew_leases([stuck], 60_000))
    app.run(processes.hold_lock(stuck.id, 60_000))
    assert health() == (200, "ok\n")
    app.job_named("mail").enqueue_at(time.time() - 60)
    assert health() == (503, "unhealthy\n")
    assert stranger.request("GET", "/metrics").status_code == 401


def test_metrics_give_the_figures_that_the_alert_rules_use(app, surfer):
    odd = 'a "b" \\c'
    app.job(name="fine")(lambda: None)
    app.schedules.load(
        {odd: {"never": True, "class": "fine"}, "late": {"every": "10ms", "expect_within": "1ms"}}
    )
    app.schedules.queue_now(odd)
    with Worker(app):
        wait_for(lambda: app.schedules.history(odd)[0].outcome == "succeeded")
    app.job_named("mail", queue="letters").enqueue()
    app.job_named("mail").enqueue_at(time.time() - 100)
    wait_for(lambda: app.schedules.get("late").overdue_since(None))

    found = metrics(surfer)
    expected = {
        ("duetime_redis_up",): 1,
        ("duetime_leader",): 0,
        ("duetime_delayed_jobs",): 1,
        ("duetime_queue_jobs", "letters"): 1,
        ("duetime_queue_served", "letters"): 0,
        ("duetime_outcomes_total", "succeeded"): 1,
        ("duetime_outcomes_total", "missed"): 0,
        ("duetime_entry_overdue", "late"): 1,
        ("duetime_entry_last_success_timestamp_seconds", odd): app.schedules.get(odd).succeeded_ms / 1000,
    }
    assert {key: found[key] for key in expected} == expected
    assert 99 <= found["duetime_lag_seconds",] < 200

    [group] = yaml.safe_load((ROOT / "deploy/alerts.yml").read_text())["groups"]
    used = {name for rule in group["rules"] for name in re.findall(r"duetime_\w+", rule["expr"])}
    offered = set(re.findall(r"# TYPE (\w+)", surfer.request("GET", "/metrics").text))
    assert used and used <= offered
    assert offered <= set(re.findall(r"duetime_\w+", (ROOT / "docs/dashboard.md").read_text()))
