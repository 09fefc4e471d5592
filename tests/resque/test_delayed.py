"""Jobs that Ruby code delays."""

from concurrent.futures import ThreadPoolExecutor

from duetime.storage import resque, resque_delayed
from duetime_web import create_app
from support.ruby import SECONDS, encode
from support.waiting import wait_for


def move_due(app):
    return resque_delayed.move_due(None, lambda name: False)


def drain(app):
    while app.run(move_due(app))[1] == 0:
        pass


def numbered(count, second):
    return [(second(n), encode({"class": "Mail", "args": [n], "queue": "mail"})) for n in range(count)]


def test_a_job_stays_with_ruby_until_due_so_ruby_can_cancel_it(stand_in, ruby, redis):
    stand_in()
    due = ruby.now() + 2
    ruby.enqueue_at(due, "Mail", "kept")
    ruby.enqueue_at(due, "Mail", "cancelled")
    ruby.enqueue_at(due - 60, "Mail", "late", queue="low")
    wait_for(lambda: ruby.queued("low"))
    assert ruby.remove_delayed("Mail", "cancelled") == 1

    assert wait_for(ruby.queued) == [{"class": "Mail", "args": ["kept"]}]
    assert ruby.now() >= due
    assert redis.smembers("resque:queues") == {"mail", "low"}
    assert ruby.delayed_keys() == []


def test_arguments_arrive_byte_for_byte(app, ruby, redis):
    head = r'{"class":"A::B","args":[12345678901234567890123,0.10,[],{},"\u003cé\u003e",{"queue":"no"}]'
    ruby.delay([(1, head + ',"queue":"mail"}')])
    drain(app)
    assert redis.lrange("resque:queue:mail", 0, -1) == [head + "}"]
    assert ruby.delayed_keys() == []


def test_the_same_job_due_later_can_still_be_cancelled(app, ruby):
    for second in (1, 1, ruby.now() + 3600):
        ruby.enqueue_at(second, "Mail", 7)
    drain(app)
    assert len(ruby.queued()) == 2
    assert ruby.remove_delayed("Mail", 7) == 1


def test_a_job_cancelled_in_the_middle_of_a_move_is_not_queued(app, ruby):
    ruby.delay(numbered(3, lambda n: 1))
    steps = move_due(app)
    move = steps.send(app.client.call(next(steps)))
    assert ruby.remove_delayed("Mail", 1) == 1
    app.client.call(move)
    drain(app)
    assert [job["args"] for job in ruby.queued()] == [[0], [2]]


def test_racing_movers_queue_each_job_once_and_in_order(app, ruby):
    ruby.delay(numbered(3000, lambda n: 1 if n < 1500 else n))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(drain, [app] * 3))
    assert [job["args"][0] for job in ruby.queued()] == list(range(3000))
    assert ruby.delayed_keys() == []


def test_what_cannot_be_queued_is_kept_as_failed_and_blocks_nothing(app, ruby, redis):
    junk = [b"not json", b"\xff\xfe", b"[]", b'{"args":[],"queue":"mail"}', b'{"class":"NoQueue","args":[]}']
    ruby.delay([(1, text) for text in junk])
    redis.zadd(SECONDS, {2: 2, 3: 3})  # Ruby leaves a second behind when it cancels its last job
    redis.set("resque:queue:taken", "not a list")
    ruby.enqueue_at(4, "Refused", queue="taken")
    ruby.enqueue_at(4, "Mail")
    drain(app)
    assert ruby.queued() == [{"class": "Mail", "args": []}]
    failures = {failure.text: failure.error for failure in app.failed.find()}
    assert failures.keys() == {*junk, b'{"class":"Refused","args":[]}'}
    assert "--default-queue" in failures[junk[-1]]
    assert ruby.delayed_keys() == []


def test_a_job_with_no_queue_takes_the_default(stand_in, ruby):
    ruby.enqueue_at(1, "Mail", queue=None)
    stand_in(default_queue="rest")
    assert wait_for(lambda: ruby.queued("rest")) == [{"class": "Mail", "args": []}]


def test_python_hooks_see_rubys_jobs(app, stand_in, ruby):
    app.before_enqueue(lambda job: job.args != ["vetoed"])
    ruby.enqueue_at(1, "Mail", "vetoed")
    ruby.enqueue_at(2, "Mail", "allowed")
    stand_in()
    assert [job["args"] for job in wait_for(ruby.queued)] == [["allowed"]]


def test_counting_is_one_call_and_says_when_it_is_an_estimate(app, ruby):
    ruby.delay(numbered(5, lambda n: n % 2))
    assert app.run(resque.count_waiting()) == (5, True)
    ruby.delay(numbered(5100, lambda n: 10 + n) + numbered(3, lambda n: 9999))
    assert app.run(resque.count_waiting()) == (5106, False)
    assert app.run(resque.count_waiting(exact=True)) == (5108, True)


def test_the_dashboard_shows_how_many_wait(app, ruby):
    browser = create_app(app, authorize=lambda request: True).test_client()
    assert "resque-scheduler" not in browser.get("/delayed").text
    ruby.delay(numbered(1234, lambda n: 2_000_000_000 + n % 7))
    assert "1,234 more jobs wait in resque-scheduler" in " ".join(browser.get("/delayed").text.split())
