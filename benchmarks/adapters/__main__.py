"""`python -m benchmarks.adapters SYSTEM client|worker`. benchmarks/client.py is the client's other end."""

import json
import sys
import time
from functools import cache
from importlib import import_module
from inspect import iscoroutine
from typing import Any

system, role = sys.argv[1:]
adapter = import_module(f"benchmarks.adapters.{system}")


@cache
def loop() -> Any:
    return import_module("uvloop").new_event_loop()


def call(verb: str, *arguments: object) -> Any:
    if verb == "store_many" and not hasattr(adapter, verb):
        verb = "store"
    result = getattr(adapter, verb)(*arguments)
    return loop().run_until_complete(result) if iscoroutine(result) else result


def answer(verb: str, first: int, jobs: int, due_ms: int) -> Any:
    if verb in ("delayed", "ready"):
        return call(verb)
    arguments = () if verb == "move" else (range(first, first + jobs), due_ms)
    started = time.perf_counter()
    call(verb, *arguments)
    return time.perf_counter() - started


if role == "worker":
    call("work")
else:
    for line in sys.stdin:
        print(answer(*json.loads(line)), flush=True)
