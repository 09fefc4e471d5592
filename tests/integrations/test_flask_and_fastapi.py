"""The documented wiring: a request enqueues a job, and the documented command runs it."""

import json
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support import wait_for
from support.integrations_page import add_examples, start_command

FLASK_REQUEST = """
from website import create_app
assert create_app().test_client().post("/users/7/welcome").status_code == 202
"""
FASTAPI_REQUEST = """
from fastapi.testclient import TestClient
from api import api
with TestClient(api) as client:
    assert client.post("/orders/7/announce").status_code == 202
"""


@pytest.fixture
def webhook():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_flask_job_sees_the_applications_settings(spawn, tmp_path, url):
    add_examples("Flask", tmp_path)
    settings = {"FLASK_JOBS_URL": url, "FLASK_SENDER": "The bakery", "DUETIME_URL": f"unix://{tmp_path}/none"}
    worker = start_command("Flask", spawn, **settings)
    assert spawn("-c", FLASK_REQUEST, program=sys.executable, env=settings).wait() == 0
    worker.wait_for_output("The bakery welcomes user 7")


def test_a_fastapi_job_uses_the_client_that_the_worker_opened(spawn, tmp_path, webhook):
    add_examples("FastAPI", tmp_path)
    address = f"http://127.0.0.1:{webhook.server_port}"
    worker = start_command("FastAPI", spawn, ORDERS_WEBHOOK=address, no_proxy="*")
    assert spawn("-c", FASTAPI_REQUEST, program=sys.executable).wait() == 0
    assert wait_for(lambda: webhook.received) == [{"order": 7}]

    worker.send(signal.SIGTERM)
    assert worker.wait() == 0
    assert "Traceback" not in worker.output
