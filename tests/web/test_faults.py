"""Odd names, huge arguments, bad addresses, and things that are down."""

from urllib.parse import quote, urlsplit

import pytest
from redis import Redis

from duetime import Duetime, DuetimeError
from duetime_web import create_app
from web.surfer import Surfer

TABS = ("/", "/schedule", "/delayed", "/queues", "/failed", "/workers")
MARKUP = "<script>alert(1)</script>\"'><img src=x onerror=alert(1)>{{7*7}}`"


def crawl(surfer):
    """Every page that links and dialogs' buttons lead to, but for the filtered lists of filtered lists."""
    waiting, seen = list(TABS), {}
    while waiting:
        if (address := waiting.pop()) in seen:
            continue
        page = seen[address] = surfer.get(address)
        if address in TABS or urlsplit(address).path not in TABS:
            links = [link for link in page.all("a") if "href" in link.attributes]
            waiting += [link["href"].partition("#")[0] for link in links if link["href"].startswith("/")]
            for form in page.all("form"):
                if "method" not in form.attributes and (hidden := form.all("input", type="hidden")):
                    waiting.append(f"{form['action']}?{hidden[0]['name']}={quote(hidden[0]['value'])}")
    return seen


@pytest.mark.parametrize("name", [MARKUP, "../Billing::Invoice/a b?c=d&e#f%20+é😀"])
def test_any_name_is_inert_and_every_link_and_button_works(app, surfer, fail, name):
    fail(name, name=name, queue=name)
    parameters = {name: {"description": name, "default": name}}
    entry = {"every": "1d", "class": name, "queue": name, "description": name, "args": {name: name}}
    app.schedules.set(name, entry | {"parameters": parameters})
    app.schedules.queue_now(name)
    app.job_named(name, queue=name).using(id=f"{name}!", meta={name: name}).enqueue_in("1h", name)

    pages = crawl(surfer)
    assert {urlsplit(address).path for address in pages} >= {"/schedule/edit", "/delayed/job", "/failed/job"}
    assert {address: page.status for address, page in pages.items() if page.status != 200} == {}
    searches = [surfer.get(tab, q=name) for tab in ("/schedule", "/delayed", "/failed")]
    assert [len(page.rows) for page in searches] == [1, 1, 1]
    strays = [
        surfer.get(f"/{quote(name)}"),
        surfer.get("/delayed", start=name),
        surfer.get("/delayed", job=name),
    ]
    for page in [*pages.values(), *searches, *strays]:
        assert all("src" in script.attributes for script in page.all("script"))
        assert not [element for element in page.all() if {"onerror", "style"} & element.attributes.keys()]

    for tab, button in [
        ("/schedule", "Pause"),
        ("/delayed", "Cancel"),
        ("/queues", "Pause"),
        ("/failed", "Retry"),
    ]:
        surfer.get(tab)
        assert name in surfer.press(button).notice
    assert (app.schedules.get(name).paused, app.delayed.count(), app.failed.count()) == (True, 0, 0)
    assert [(queue.name, queue.size, queue.paused) for queue in app.queues.all()] == [(name, 2, True)]


def test_pages_stay_small_with_megabyte_arguments(app, surfer, fail):
    huge = "x" * 1_000_000
    fail(huge)
    app.schedules.load({"big": {"every": "1d", "args": [huge], "description": huge}})
    for n in range(12):
        app.job_named("big").enqueue_in("1h", blob=huge, n=n)
        app.job_named("big").enqueue(huge)
    sizes = {address: len(page.html) for address, page in crawl(surfer).items()}
    assert max(sizes.values()) < 100_000, sizes
    assert len(surfer.all_rows("/queues/jobs", name="default")) == 12
    assert len(surfer.all_rows("/delayed", q="n=11")) == 1


def test_a_page_does_not_grow_with_the_jobs_and_entries(app, surfer):
    app.schedules.load({f"entry {n}": {"every": f"{n + 1}m"} for n in range(600)})
    with app.batch():
        for n in range(10_000):
            app.job_named("mail").enqueue_in(60 + n, n)
    for tab in TABS:
        page = surfer.get(tab)
        assert len(page.rows) <= 50
        assert len(page.html) < 150_000


def test_empty_pages_say_what_to_do(surfer):
    advice = (
        "duetime daemon",
        "schedule.yml",
        "enqueue_in",
        "A queue appears",
        "traceback",
        "duetime worker",
    )
    for tab, text in zip(TABS, advice, strict=True):
        assert text in surfer.get(tab).all("main")[0].text


def test_a_mangled_address_gets_a_message_and_never_a_crash(app, surfer):
    app.schedules.set("sync", {"every": "1h"})
    app.job_named("mail").enqueue_in("1h")
    values = ["-1", "9" * 13, "9" * 30, "\x00", "²", "1970-01-01", "2286-11-20", "0001-01-01"]
    fields = {
        "/delayed": ("skip", "start", "end", "match"),
        "/delayed?q=mail": ("after", "shown"),
        "/schedule?q=s": ("after", "start", "end", "state"),
        "/failed?q=s": ("after",),
        "/timeline": ("from", "counts"),
        "/schedule/backfill?name=sync": ("start", "end"),
        "/schedule/entry": ("name",),
        "/queues/jobs?name=default": ("skip",),
    }
    for address, names in fields.items():
        for asked in (f"{name}={quote(value)}" for name in names for value in values):
            status = surfer.request("GET", f"{address}{'&' if '?' in address else '?'}{asked}").status_code
            assert status in (200, 400, 404), (address, asked)


def test_without_redis_pages_say_so_and_then_come_back(own_server, password, caplog):
    server = own_server("--requirepass", "s3cret")
    app = Duetime(f"redis://:s3cret@127.0.0.1:{server.port}/0")
    surfer = Surfer(create_app(app))
    shown = [surfer.get(tab).html for tab in TABS]
    server.kill()
    for page in [*map(surfer.get, TABS), surfer.post("/queues/pause?name=q")]:
        assert (page.status, "Redis is down" in page.text) == (503, True)
        shown.append(page.html)
    assert surfer.request("GET", "/healthz").status_code == 503
    assert surfer.request("GET", "/metrics").text.endswith("duetime_redis_up 0.0\n")
    server.start()
    assert surfer.get("/").status == 200
    app.close()
    assert "s3cret" not in "".join(shown) + caplog.text


def test_a_wrong_or_unescaped_redis_password_is_never_shown(url, password):
    page = Surfer(create_app(Duetime(url.replace("//", "//nobody:s3cret@")))).get("/")
    assert (page.status, "s3cret" in page.html) == (503, False)
    with pytest.raises(DuetimeError) as refusal:
        create_app(Duetime(url.replace("//", "//:s3cret/#@")))
    assert "s3cret" not in str(refusal.getrepr(style="native", chain=True)).replace('"//:s3cret/#@"', "")


def test_when_redis_is_full_jobs_can_still_be_seen_and_cancelled(own_server, password):
    server = own_server()
    app = Duetime(server.url)
    app.job_named("mail").enqueue_in("1h")
    with Redis.from_url(server.url) as redis:
        redis.config_set("maxmemory", 1)
    surfer = Surfer(create_app(app))
    assert "Redis is full" in surfer.post("/delayed/new", job="mail").text
    surfer.get("/delayed")
    assert surfer.press("Cancel").notice == "Cancelled mail."
    app.close()
