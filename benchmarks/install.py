"""Installs the peers, once, and says which versions they are."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.bench import say
from benchmarks.processes import ROOT
from benchmarks.systems import ENVIRONMENTS, System

HERE = ROOT / "benchmarks"
# What makes the Python peers faster, and typing-extensions, which SAQ imports without requiring it.
HELPERS = ["redis", "hiredis", "uvloop", "typing-extensions"]


class Missing(Exception):
    """The peer cannot be had on this machine."""


def install(peer: System) -> str:
    """Return the peer's version, and that of its Redis client or runtime."""
    return {"Python": _python_peer, "Node.js": _bullmq, "Ruby": _sidekiq}[peer.language](peer)


def _python_peer(peer: System) -> str:
    lines = (HERE / "requirements.txt").read_text().splitlines()
    requirement = next(line for line in lines if re.match(rf"{peer.key}\b", line))
    python = Path(peer.client[0])
    stamp, wanted = ENVIRONMENTS / peer.key / "installed", repr([requirement, HELPERS, sys.version])
    if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
        say(f"Installing {peer.name}, once.")
        uv = [sys.executable, "-m", "uv", "--quiet"]
        _output(*uv, "venv", "--clear", "--python", sys.executable, str(stamp.parent))
        _output(*uv, "pip", "install", "--compile-bytecode", "--python", str(python), requirement, *HELPERS)
        stamp.write_text(wanted)

    def version(package: str) -> str:
        return next(stamp.parent.glob(f"lib/*/site-packages/{package}-*.dist-info")).stem.split("-")[1]

    return f"{version(peer.key)} (redis-py {version('redis')})"


def _bullmq(peer: System) -> str:
    if not (shutil.which("node") and shutil.which("npm")):
        raise Missing("it needs Node.js and npm on PATH")
    wanted = json.loads((HERE / "package.json").read_text())["dependencies"]
    manifests = {name: HERE / "node_modules" / name / "package.json" for name in wanted}
    found = {
        name: json.loads(path.read_text())["version"] for name, path in manifests.items() if path.exists()
    }
    if found != wanted:
        say(f"Installing {peer.name}, once.")
        _output("npm", "install", "--no-package-lock", "--no-audit", "--no-fund")
        # npm's own record of what it fetched lists addresses.
        (HERE / "node_modules" / ".package-lock.json").unlink(missing_ok=True)
    return f"{wanted['bullmq']} (ioredis {wanted['ioredis']}, Node.js {_output('node', '--version')[1:]})"


def _sidekiq(peer: System) -> str:
    if not (shutil.which("ruby") and shutil.which("sidekiq")):
        raise Missing("it is not installed; on Debian, `apt-get install ruby-sidekiq`")
    return _output("ruby", "-rsidekiq/version", "-e", 'print "#{Sidekiq::VERSION} (Ruby #{RUBY_VERSION})"')


def _output(*command: str) -> str:
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True)
    if done.returncode:
        raise Missing(f"`{' '.join(command)}` failed: {done.stderr.strip()[-500:]}")
    return done.stdout.strip()
