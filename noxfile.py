"""Development tasks. Start one with `./run SESSION [ARGUMENTS]`."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "tests"]

ROOT = Path(__file__).parent.resolve()
PINS = "requirements-dev.txt"
PROJECT_FILES = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("packages/*/pyproject.toml"))
PACKAGES = ["-e", "packages/core", "-e", "packages/daemon[embedded]", "-e", "packages/web"]
# The tests mostly wait for servers and processes, so this pays even on two cores.
PARALLEL = ["--numprocesses", "4", "--dist", "worksteal"]


def install(session: nox.Session, *requirements: str) -> None:
    """Install the packages, editable, and these requirements, unless nothing changed since last time."""
    arguments = [*PACKAGES, *requirements]
    files = [name for name in [*PROJECT_FILES, *requirements] if Path(name).is_file()]
    inputs = repr([ROOT, arguments, [Path(name).read_bytes() for name in files]])
    fingerprint = hashlib.sha256(inputs.encode()).hexdigest()
    stamp = Path(session.virtualenv.location) / "installed"
    if not stamp.exists() or stamp.read_text() != fingerprint:
        # Reinstalling rewrites the scripts, whose first lines go stale when the checkout is moved.
        session.install("--exact", "--reinstall", *arguments)
        stamp.write_text(fingerprint)


def hand_over(session: nox.Session, program: str, *arguments: str, **variables: str) -> None:
    """Become the program, so that it gets every signal. As a parent, nox kills it 0.5 s after Ctrl-C."""
    path = os.pathsep.join([session.bin, os.environ["PATH"]])
    sys.stdout.flush()
    executable = str(Path(session.bin, program))
    os.execve(executable, [executable, *arguments], {**os.environ, "PATH": path, **variables})


@nox.session
def demo(session: nox.Session) -> None:
    """Run the example application and its dashboard on a private server."""
    install(session, "-c", PINS)
    for name in [name for name in os.environ if name.startswith("DUETIME_") or name == "REDIS_URL"]:
        del os.environ[name]
    session.chdir("examples")
    options = ["--private", "--port", "0", "--app", "shop", "--schedule", "schedule.yml"]
    hand_over(session, "duetime", "dev", *options, *session.posargs)


@nox.session
def tests(session: nox.Session) -> None:
    """Run the tests. Arguments go to pytest."""
    install(session, "-r", PINS)
    leave_out = ["--ignore", "tests/peers", "--ignore", "tests/installs"]
    hand_over(session, "pytest", *PARALLEL, *leave_out, *session.posargs)


@nox.session
def lint(session: nox.Session) -> None:
    """Check the style of all code, and the types of the packages."""
    install(session, "-r", PINS)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")


@nox.session
def peers(session: nox.Session) -> None:
    """Test beside other job queues. Needs npm, and Ruby with Sidekiq."""
    install(session, "-r", PINS)
    if not shutil.which("npm"):
        session.error("These tests need Node.js and npm on PATH.")
    with session.chdir("tests/peers"):
        session.run("npm", "install", "--no-package-lock", "--no-audit", "--no-fund", external=True)
    hand_over(session, "pytest", *PARALLEL, "tests/peers", *session.posargs)


@nox.session
def installs(session: nox.Session) -> None:
    """Install the packages in clean environments, as users do, and use each."""
    install(session, "-r", PINS)
    hand_over(session, "pytest", *PARALLEL, "tests/installs", *session.posargs)


@nox.session
def chaos(session: nox.Session) -> None:
    """Check the guarantees while processes, connections and servers fail."""
    install(session, "-r", PINS)
    hand_over(session, "python", "-m", "chaos", *session.posargs, PYTHONPATH=str(ROOT / "tests"))


@nox.session
def bench(session: nox.Session) -> None:
    """Measure Duetime and its peers. With --help, list the rows."""
    install(session, "-r", PINS)  # The peers pin other redis-py releases, so each gets an environment apart.
    hand_over(session, "python", "-m", "benchmarks", *session.posargs)


@nox.session
def pin(session: nox.Session) -> None:
    """Write requirements-dev.txt again. With --upgrade, move to the newest releases."""
    editable = "\n".join(f"-e ./{name}" for name in PACKAGES if name != "-e")
    packages = Path(session.create_tmp(), "packages.in")
    packages.write_text(editable)
    session.run(
        *("uv", "pip", "compile", "requirements-dev.in", str(packages), "--output-file", PINS),
        *("--universal", "--python-version", "3.11", "--quiet", "--no-annotate"),
        *("--custom-compile-command", "./run pin"),
        *(f"--no-emit-package={name}" for name in ("duetime", "duetime-daemon", "duetime-web")),
        *session.posargs,
    )
