from contextlib import ExitStack, closing

import pytest

from duetime import Duetime
from duetime_daemon.resque.stand_in import Settings, StandIn
from support.ruby import Ruby


@pytest.fixture
def ruby(redis):
    return Ruby(redis)


@pytest.fixture
def app(url):
    with closing(Duetime(url=url, namespace="resque", tz="UTC")) as app:
        yield app


@pytest.fixture
def stand_in(app):
    """`stand_in(schedule, dynamic=True)` starts one in this process."""
    with ExitStack() as cleanup:
        yield lambda schedule=None, **settings: cleanup.enter_context(
            StandIn(app, schedule, Settings(interval_s=0.02, **settings))
        )
