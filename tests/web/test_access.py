import logging

import pytest
from flask import Flask, redirect, request, session
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from duetime import DuetimeError
from duetime_web import create_app
from web.surfer import PASSWORD, Surfer


def addresses(web, method):
    return [rule.rule for rule in web.url_map.iter_rules() if method in rule.methods and not rule.arguments]


@pytest.fixture
def entry(app):
    app.schedules.set("sync", {"every": "1h"})
    return lambda: app.schedules.get("sync")


@pytest.mark.parametrize("value", [None, "", "  "])
def test_with_no_login_it_refuses_to_start(app, monkeypatch, value):
    if value is not None:
        monkeypatch.setenv("DUETIME_WEB_PASSWORD", value)
    with pytest.raises(DuetimeError, match="set DUETIME_WEB_PASSWORD"):
        create_app(app)


@pytest.mark.parametrize("auth", [None, ("admin", ""), ("admin", "wrong é"), ("root", PASSWORD)])
def test_every_address_but_healthz_needs_the_login(app, password, auth):
    web = create_app(app)
    stranger = Surfer(web, auth)
    for method in ("GET", "POST"):
        for address in {*addresses(web, method), "/nowhere"} - {"/healthz"}:
            response = stranger.request(method, address)
            assert (response.status_code, response.www_authenticate.type) == (401, "basic"), address


def test_the_user_and_password_can_be_any_text(app, monkeypatch):
    monkeypatch.setenv("DUETIME_WEB_USER", "zoë")
    monkeypatch.setenv("DUETIME_WEB_PASSWORD", "pä:ss\r")
    assert Surfer(create_app(app), ("zoë", "pä:ss")).get("/").status == 200
    assert Surfer(create_app(app), ("admin", "pä:ss")).get("/").status == 401


@pytest.mark.parametrize(
    ("authorize", "status"),
    [
        (lambda request: True, 200),
        (lambda: request.headers.get("Host"), 200),
        (lambda request: False, 403),
        (lambda request: None, 403),
        (lambda request: redirect("/login"), 302),
        (lambda request: ("Forbidden", 403), 500),
        (lambda request: 1 / 0, 500),
    ],
)
def test_authorize_lets_in_only_on_a_clear_yes(app, entry, authorize, status):
    surfer = Surfer(create_app(app, authorize=authorize), auth=None)
    assert surfer.request("GET", "/schedule").status_code == status
    surfer.request("POST", "/schedule/pause?name=sync")
    assert entry().paused == (status == 200)


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({}, True),
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://public.example"}, True),
        ({"Origin": "https://localhost"}, True),
        ({"Origin": "http://public.example", "X-Forwarded-Host": "public.example"}, True),
        ({"Sec-Fetch-Site": "cross-site", "Origin": "http://localhost"}, False),
        ({"Sec-Fetch-Site": "same-site"}, False),
        ({"Origin": "http://other.example"}, False),
        ({"Origin": "http://localhost:8080"}, False),
        ({"Origin": "http://localhost.other.example"}, False),
        ({"Origin": "null"}, False),
        ({"Origin": "http://["}, False),
        ({"Referer": "http://other.example/localhost"}, False),
    ],
)
def test_a_post_from_another_site_is_refused(surfer, entry, headers, allowed):
    status = surfer.request("POST", "/schedule/pause?name=sync", headers).status_code
    assert (status, entry().paused) == ((303, True) if allowed else (403, False))


def test_no_get_changes_anything(app, redis, surfer, entry, fail):
    fail("boom")
    ids = app.job_named("mail").enqueue_in("1h"), next(app.failed.find()).id
    surfer.get("/")
    before = redis.info("persistence")["rdb_changes_since_last_save"]
    fields = {"name": "sync", "job": "x", "when": "2h", "verb": "cancel", "scope": "all", "confirmed": "yes"}
    web = surfer.client.application
    for address in {*addresses(web, "GET"), *addresses(web, "POST")}:
        for method, id in zip(("GET", "HEAD"), ids, strict=True):
            assert surfer.request(method, address, query_string=fields | {"job_id": id}).status_code != 500
    assert redis.info("persistence")["rdb_changes_since_last_save"] == before


@pytest.mark.parametrize("how", [True, lambda request: request.authorization.username == "admin", "variable"])
def test_read_only_is_enforced_and_offers_no_change(app, password, monkeypatch, entry, fail, how):
    fail("boom")
    app.job_named("mail").enqueue_in("1h")
    if how == "variable":
        monkeypatch.setenv("DUETIME_WEB_READ_ONLY", "yes")
    web = create_app(app, read_only=None if how == "variable" else how)
    surfer = Surfer(web)
    assert {surfer.post(f"{address}?name=sync").status for address in addresses(web, "POST")} == {403}
    assert not entry().paused
    for address in ("/schedule", "/schedule/entry?name=sync", "/delayed", "/queues", "/failed"):
        page = surfer.get(address)
        assert (page.status, page.all("form", method="post")) == (200, [])


def test_an_unclear_read_only_setting_stops_the_start(app, password, monkeypatch):
    monkeypatch.setenv("DUETIME_WEB_READ_ONLY", "ture")
    with pytest.raises(DuetimeError, match="DUETIME_WEB_READ_ONLY"):
        create_app(app)


def test_every_change_is_logged_with_who_made_it(app, entry, fail, caplog):
    fail("a", "b", "c")
    failed = [failure.id for failure in app.failed.find()]
    delayed = [app.job_named("mail").enqueue_in("1h", n) for n in range(4)]
    sure = {"scope": "all", "confirmed": "yes"}
    changes = {
        "/schedule/pause?name=sync": {},
        "/schedule/resume?name=sync": {},
        "/schedule/queue-now?name=sync": {},
        "/schedule/backfill?name=sync": {
            "first": 1_600_000_000_000,
            "last": 1_600_010_000_000,
            "force": "on",
        },
        "/schedule/edit?name=sync": {"kind": "never"},
        "/schedule/delete?name=sync": {},
        "/schedule/new": {"name": "other", "kind": "never"},
        f"/delayed/queue-now?job_id={delayed[0]}": {},
        f"/delayed/cancel?job_id={delayed[1]}": {},
        f"/delayed/reschedule?job_id={delayed[2]}": {"when": "2h"},
        "/delayed/bulk?q=mail": {"verb": "cancel", **sure},
        "/delayed/new": {"job": "mail"},
        "/queues/pause?name=q": {},
        "/queues/resume?name=q": {},
        f"/failed/retry?job_id={failed[0]}": {},
        f"/failed/discard?job_id={failed[1]}": {},
        "/failed/bulk": {"verb": "discard", **sure},
    }
    web = create_app(app, authorize=lambda: 'ada\naction="forged"')
    assert {address.partition("?")[0] for address in changes} == set(addresses(web, "POST"))
    for address, fields in changes.items():
        caplog.clear()
        Surfer(web).post(address, **fields)
        [(_, level, line)] = [record for record in caplog.record_tuples if record[0] == "duetime.web"]
        assert level == logging.INFO
        assert line.startswith(r'user="ada\naction=\"forged\"" address='), address
    assert line.endswith('action="failed.discard" count=1 filters={}')


def test_pages_forbid_inline_and_outside_content(surfer):
    for address in ("/", "/nowhere"):
        headers = surfer.get(address).headers
        policy = headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "back", ["https://other.example/x", "//other.example", "/\\other.example", "http://["]
)
def test_a_form_never_leads_to_another_site(surfer, entry, back):
    response = surfer.request("POST", "/schedule/pause?name=sync", data={"_back": back})
    assert response.location == "/schedule"


def test_it_mounts_in_another_flask_application(app, entry):
    site = Flask("site")
    site.secret_key = "for this test"

    @site.get("/login")
    def log_in():
        session["staff_name"] = "ada"
        return "Welcome"

    def authorize(request):
        with site.request_context(request.environ):
            return session.get("staff_name") or redirect("/login")

    site.wsgi_app = DispatcherMiddleware(site.wsgi_app, {"/ops/jobs": create_app(app, authorize=authorize)})
    surfer = Surfer(site, auth=None)
    assert surfer.get("/ops/jobs").text == "Welcome"
    page = surfer.get("/ops/jobs")
    for element in page.all("link") + page.all("script"):
        assert surfer.request("GET", element.attributes.get("href") or element["src"]).status_code == 200
    surfer.get("/ops/jobs/schedule")
    assert surfer.press("Pause").address == "/ops/jobs/schedule"
    assert entry().paused


@pytest.mark.parametrize(("prefix", "root"), [("/jobs/", "/jobs"), ("//other.example", ""), ('/"x', "")])
def test_a_proxy_can_name_the_prefix_that_it_took_off(surfer, entry, prefix, root):
    response = surfer.request("POST", "/schedule/pause?name=sync", {"X-Forwarded-Prefix": prefix})
    assert response.location == f"{root}/schedule"
