"""gunicorn's settings for the dashboard. Install as /etc/duetime/gunicorn.conf.py, readable by all."""

import os
import time

from gunicorn.systemd import sd_notify

wsgi_app = "duetime_web:create_app()"

# The password travels with every request, so put a TLS proxy in front. Left to itself, gunicorn would
# listen on every interface whenever PORT is set.
bind = os.environ.get("DUETIME_WEB_BIND") or "127.0.0.1:8000"

# With threads, one slow search or idle browser connection does not hold up /healthz.
worker_class = "gthread"
workers = 2
threads = 8
graceful_timeout = 10

# A bad setting then fails the start, before systemd is told that the service is ready.
preload_app = True

# It would be made under the home folder, which the service does not have.
control_socket_disable = True


def post_fork(server, worker):
    """Pass each worker's heartbeat on to systemd's watchdog, which gunicorn does not know."""
    interval = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
    if not interval:
        return
    tell_arbiter = worker.notify
    next_beat = 0

    def notify():
        nonlocal next_beat
        tell_arbiter()
        if time.monotonic() >= next_beat:
            next_beat = time.monotonic() + interval
            sd_notify("WATCHDOG=1", worker.log)

    worker.notify = notify
