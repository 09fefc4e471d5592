import json
import re
import shutil

import pytest

from duetime import Duetime, Fail
from duetime_daemon import Worker
from duetime_web import bulk, create_app, listing
from support import wait_for
from web.surfer import PASSWORD, Surfer


@pytest.fixture
def password(monkeypatch):
    monkeypatch.setenv("DUETIME_WEB_PASSWORD", PASSWORD)


@pytest.fixture
def surfer(url, password):
    """On a dashboard that has none of the application's code."""
    own = Duetime(url, tz="UTC")
    yield Surfer(create_app(own))
    own.close()


@pytest.fixture
def short_steps(monkeypatch):
    """Searches and bulk changes take one call to Redis for each request."""
    monkeypatch.setattr(listing, "FIRST_STEP_SECONDS", 0)
    monkeypatch.setattr(listing, "STEP_SECONDS", 0)
    monkeypatch.setattr(bulk, "STEP_SECONDS", 0)


@pytest.fixture
def queued(redis):
    """The payloads on a queue."""
    return lambda queue="default": [json.loads(job) for job in redis.lrange(f"duetime:queue:{queue}", 0, -1)]


@pytest.fixture
def fail(url):
    """`fail("boom", "bang")` has a worker fail a job with each message, which is also its argument."""

    def run(*messages, name="explode", queue="default"):
        app = Duetime(url)

        @app.job(name=name, queue=queue)
        def explode(message):
            raise Fail(message)

        before = app.failed.count()
        with app.batch():
            for message in messages:
                explode.enqueue(message=message)
        with Worker(app, [queue]):
            wait_for(lambda: app.failed.count() == before + len(messages))
        app.close()

    return run


@pytest.fixture
def gunicorn(spawn):
    """Starts the dashboard as the docs say to. Gives the process, with its `address`."""

    def start(*options, env=None):
        process = spawn(
            *("--bind", "127.0.0.1:0", "--no-control-socket", *options, "duetime_web:create_app()"),
            program="gunicorn",
            env={"DUETIME_WEB_PASSWORD": PASSWORD, "DUETIME_TZ": "UTC", **(env or {})},
        )
        process.address = process.wait_for_output(re.compile(r"Listening at: (\S+)"))[1]
        return process

    return start


@pytest.fixture(scope="module")
def browser():
    """For a module only: while Playwright runs, its event loop is in the way of other tests."""
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def new_page(browser):
    """Opens logged-in pages. The test fails if any reports an error in its console."""
    contexts, errors = [], []

    def open_page(address, **options):
        login = {"username": "admin", "password": PASSWORD}
        contexts.append(browser.new_context(http_credentials=login, **options))
        page = contexts[-1].new_page()
        page.errors = errors
        page.on(
            "console", lambda message: message.type in ("error", "warning") and errors.append(message.text)
        )
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda dialog: (errors.append(f"alert: {dialog.message}"), dialog.dismiss()))
        page.goto(address)
        return page

    yield open_page
    seen = list(errors)
    for context in contexts:
        context.close()
    assert seen == []
