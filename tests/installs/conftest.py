"""What a user installs from and into. These tests download packages, so `./run tests` leaves them out."""

import shutil
import subprocess
import sys

import pytest
from filelock import FileLock

from support import ROOT, clean_environment

INSTALL_PYTHON = """
import asyncio, os, sys, rattler

async def install(version, prefix):
    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [f"python={version}"], virtual_packages=machine)
    await rattler.install(records, prefix, show_progress=False)

asyncio.run(install(*sys.argv[1:]))
os._exit(0)  # rattler's threads may crash an interpreter that is shutting down
"""


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Run a program outside the checkout, insist that it succeeds, and return its stdout."""
    outside = tmp_path_factory.mktemp("outside")

    def run(*command, cwd=outside, env=None):
        variables = clean_environment({"PYTHONPATH": None, "VIRTUAL_ENV": None, **(env or {})})
        result = subprocess.run(
            list(map(str, command)), cwd=cwd, env=variables, capture_output=True, text=True
        )
        assert result.returncode == 0, f"{result.args}\n{result.stdout}{result.stderr}"
        return result.stdout

    return run


@pytest.fixture(scope="session")
def release(run, tmp_path_factory, worker_id):
    """A folder with `repository`, the packages as git would have them, and `wheels` built from that."""
    base = tmp_path_factory.getbasetemp()
    release = (base if worker_id == "master" else base.parent) / "release"
    with FileLock(release.with_suffix(".lock")):
        if not (release / "finished").exists():
            repository = release / "repository"
            shutil.copytree(ROOT / "packages", repository / "packages", dirs_exist_ok=True)
            shutil.copy(ROOT / ".gitignore", repository)
            settings = ["-c", "user.name=Tests", "-c", "user.email=", "-c", "commit.gpgsign=false"]
            for step in (
                ["init"],
                ["add", "."],
                ["commit", "--no-verify", "-m", "Release"],
                ["clean", "-xdf"],
            ):
                run("git", *settings, *step, cwd=repository)
            # Each wheel is built from its source distribution, which checks that one too.
            for package in (repository / "packages").iterdir():
                run("uv", "build", package, "--out-dir", release / "wheels")
            (release / "finished").touch()
    return release


@pytest.fixture(scope="session")
def find_python(run, tmp_path_factory):
    """The interpreter of a version such as "3.13": this one, PATH's or pyenv's, else conda-forge's."""

    def find(version):
        if sys.version.startswith(f"{version}."):
            return sys.executable
        if program := shutil.which(f"python{version}"):
            found = subprocess.run(
                [program, "-c", "import ensurepip, sys; print(sys.executable)"],
                env=clean_environment({"PYENV_VERSION": version}),
                capture_output=True,
                text=True,
            )
            if found.returncode == 0:
                return found.stdout.strip()
        prefix = tmp_path_factory.mktemp("python")
        run(sys.executable, "-c", INSTALL_PYTHON, version, prefix)
        return prefix / "bin" / "python"

    return find
