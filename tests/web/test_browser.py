"""The main flows in Chromium, against gunicorn."""

import re
from datetime import UTC, datetime

import psutil
from playwright.sync_api import expect

from duetime import Duetime
from web.surfer import PASSWORD
from web.tls_proxy import tls_proxy

MARKUP = "<img src=x onerror=alert(1)>\"'"


def press(scope, label):
    scope.get_by_role("button", name=label, exact=True).click()


def go_to_tab(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


def expect_notice(page, text):
    expect(page.locator("#notices")).to_contain_text(text)


def delay(app, count, **keywords):
    with app.batch():
        for n in range(count):
            app.job_named("mail").enqueue_in(3600 + n * 60, n=n, **keywords)


def test_every_button_under_a_prefix_behind_tls_with_four_workers(
    app, gunicorn, new_page, queued, fail, tmp_path
):
    fail("first", "second", queue="risky")
    delay(app, 3)
    app.schedules.load(
        {MARKUP: {"every": "1d"}, "report": {"never": True, "parameters": {"day": {"default": "x"}}}}
    )
    server = gunicorn("--workers", "4", "--preload", env={"SCRIPT_NAME": "/ops/jobs"})
    with tls_proxy(server.address, tmp_path) as address:
        page = new_page(f"{address}/ops/jobs", ignore_https_errors=True)
        dialog = page.get_by_role("dialog")
        go_to_tab(page, "2")
        row(page, MARKUP).get_by_role("button", name="Queue now").dblclick(delay=60)
        expect(row(page, MARKUP)).to_contain_text("queued")
        press(row(page, MARKUP), "Pause")
        press(row(page, MARKUP), "Resume")
        expect_notice(page, f"Resumed {MARKUP}")
        press(row(page, "report"), "Queue now")
        dialog.get_by_label("day").fill("monday")
        press(dialog, "Queue now")
        expect(dialog).to_be_hidden()
        assert [job["args"] for job in queued()] == [[], [{"day": "monday"}]]

        go_to_tab(page, "3")
        row(page, "n=0").get_by_role("button", name="Cancel").dblclick(delay=60)  # must spare the next row
        expect(row(page, "n=0")).to_have_count(0)
        press(row(page, "n=1"), "Queue now")
        press(row(page, "n=2"), "Reschedule")
        dialog.get_by_label("New due time").fill("whenever")
        press(dialog, "Reschedule")
        expect(dialog).to_contain_text("not a duration")
        dialog.get_by_label("New due time").fill("2200-01-01")
        page.keyboard.press("Enter")
        expect(row(page, "n=2")).to_contain_text("2200-01-01 00:00:00 UTC")
        assert (app.delayed.count(), len(queued())) == (1, 3)

        go_to_tab(page, "5")
        press(row(page, "first"), "Retry")
        row(page, "second").get_by_role("link", name="explode").click()
        press(dialog, "Discard")
        expect(page.get_by_text("No job has failed")).to_be_visible()
        go_to_tab(page, "4")
        press(row(page, "risky"), "Pause")
        expect(row(page, "risky")).to_contain_text("paused")
        page.close()
    assert 'user="admin" address="127.0.0.1" action="queue.pause" queue="risky"' in server.output


def test_an_entry_is_created_with_a_live_preview_backfilled_edited_and_deleted(
    app, gunicorn, new_page, queued
):
    page = new_page(f"{gunicorn().address}/schedule")
    dialog = page.get_by_role("dialog")
    press(page, "New entry")
    dialog.get_by_label("Name").fill("a/b c")
    dialog.get_by_label("Cron expression").fill("0 25 * * *")
    expect(dialog).to_contain_text("Not valid yet")
    dialog.get_by_label("Cron expression").fill("0 9 * * *")
    expect(dialog.locator("#preview li")).to_have_text([re.compile("09:00:00 UTC")] * 5)
    press(dialog, "Create entry")
    expect_notice(page, "Created a/b c")
    page.wait_for_load_state()

    press(page, "Backfill")
    dialog.get_by_label("From", exact=True).fill("2020-01-01")
    dialog.get_by_label("Through").fill("2020-01-03")
    expect(dialog).to_contain_text("2 due times to queue")
    dialog.get_by_role("checkbox").check()
    press(dialog, "Queue 2 runs")
    expect(row(page, "backfill")).to_have_count(2)
    press(page, "Edit")
    dialog.get_by_label("At an interval").check()
    dialog.get_by_label("Every", exact=True).fill("2h")
    press(dialog, "Save")
    expect(page.get_by_role("main")).to_contain_text("Every 2 hours")
    press(page, "Delete")
    press(dialog, "Delete entry")
    expect(page.get_by_text("Nothing is scheduled yet")).to_be_visible()
    assert len(queued()) == 2


def test_live_refresh_keeps_text_ticks_and_dialogs(app, gunicorn, new_page):
    delay(app, 3)
    page = new_page(f"{gunicorn().address}/delayed")
    dialog, search = page.get_by_role("dialog"), page.get_by_role("searchbox")
    page.keyboard.press("/")
    page.keyboard.type("mai")
    expect(page).to_have_url(re.compile(r"\?q=mai$"))
    row(page, "n=1").get_by_role("checkbox").check()
    search.focus()
    app.job_named("mail").enqueue_in(600, n="first")
    expect(row(page, "first")).to_be_visible()
    expect(search).to_be_focused()
    expect(search).to_have_value("mai")

    button = row(page, "n=2").get_by_role("button", name="Reschedule")
    button.focus()
    app.delayed.cancel_matching(kwargs={"n": 0})
    expect(row(page, "n=0")).to_have_count(0)
    expect(button).to_be_focused()

    press(page, "Enqueue a job")
    dialog.get_by_label("Job", exact=True).fill("half typ")
    app.job_named("mail").enqueue_in(300, n="second")
    expect(page.locator("tbody tr").first).to_contain_text("second")
    page.keyboard.type("ed")
    expect(dialog.get_by_label("Job", exact=True)).to_have_value("half typed")
    page.keyboard.press("Escape")
    press(page, "Cancel ticked")
    press(dialog, "Cancel 1 job")
    expect(page.locator("tbody tr")).to_have_count(3)
    assert [job.kwargs["n"] for job in app.delayed.find()] == ["second", "first", 2]


def test_a_long_search_and_a_bulk_action_go_on_unaided(app, gunicorn, new_page, tmp_path):
    (tmp_path / "gunicorn.conf.py").write_text(
        "from duetime_web import bulk, listing\n"
        "listing.FIRST_STEP_SECONDS = listing.STEP_SECONDS = bulk.STEP_SECONDS = 0\n"
    )
    delay(app, 8000)
    app.schedules.load(
        {f"entry {n}": {"cron": f"0 {(datetime.now(UTC).hour + 3) % 24} * * *"} for n in range(160)}
    )
    page = new_page(gunicorn().address)
    expect(page.get_by_role("link", name="Busiest")).to_contain_text("with 160 entries")

    go_to_tab(page, "3")
    page.get_by_role("searchbox").fill("999")
    expect(page.locator("tbody code")).to_have_text([f"n={n}" for n in range(999, 8000, 1000)])
    expect(page.get_by_text("8 matches")).to_be_visible()
    page.locator("summary", has_text="All that match").click()
    press(page, "Cancel all that match")
    press(page.get_by_role("dialog"), "Cancel 8 jobs")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    assert app.delayed.count() == 7992

    page.get_by_role("link", name="show everything").click()
    page.wait_for_load_state()
    page.locator(".chart a").first.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".chart a").nth(1)).to_be_focused()
    expect(page.locator("#tip")).to_contain_text("jobs")
    page.locator(".chart a").nth(3).click()
    expect(page.get_by_role("link", name="Due from")).to_be_visible()


def test_every_page_fits_a_phone_and_follows_the_theme(app, gunicorn, new_page, fail):
    name = "Very::Long::" * 12
    fail(name, name=name, queue=name)
    app.schedules.set(name, {"cron": "0 9 * * *", "queue": name, "args": [name], "env": name})
    app.schedules.queue_now(name)
    app.job_named(name, queue=name).using(id=name).enqueue_in("1h", name)
    address = gunicorn().address
    page = new_page(address, viewport={"width": 360, "height": 700}, color_scheme="dark")
    tabs = ["", "schedule", "delayed", "queues", "failed", "workers", "schedule/new"]
    for path in [*tabs, f"schedule/entry?name={name}", f"queues/jobs?name={name}"]:
        page.goto(f"{address}/{path}")
        for width in (360, 920):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") == width, path
    expect(page.locator("header.top")).to_have_css("background-color", "rgb(23, 26, 35)")
    press(page, "Switch between light and dark")
    page.reload()
    expect(page.locator("header.top")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_an_open_page_says_when_redis_goes_and_never_shows_its_password(own_server, gunicorn, new_page):
    redis = own_server("--requirepass", "s3cret")
    url = f"redis://:s3cret@127.0.0.1:{redis.port}/0"
    app = Duetime(url)
    delay(app, 1)
    app.close()
    server = gunicorn(env={"DUETIME_URL": url})
    page = new_page(f"{server.address}/delayed")
    redis.stop()
    expect(page.get_by_role("alert")).to_contain_text("Redis")
    expect(row(page, "n=0")).to_be_visible()
    shown = page.content()
    redis.start()
    expect(page.get_by_role("alert")).to_be_hidden()

    titles = [" ".join(process.cmdline()) for process in (psutil.Process(server.pid), *server.children())]
    for secret in ("s3cret", PASSWORD):
        assert secret not in "".join([shown, server.output, *titles])
    assert all("503" in error for error in page.errors)
    page.errors.clear()


def test_a_lapsed_login_is_told_and_leaves_the_page_whole(app, gunicorn, new_page):
    delay(app, 1)
    page = new_page(f"{gunicorn().address}/delayed")
    page.route(
        "**/delayed/cancel?*", lambda route: route.fulfill(status=302, headers={"Location": "/workers"})
    )
    press(page, "Cancel")
    expect(page.locator("#notices")).to_have_text(re.compile("^That did not reach .* log in again.$"))
    expect(row(page, "n=0")).to_be_visible()
