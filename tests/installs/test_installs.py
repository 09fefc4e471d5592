"""Each way of installing gives a product that works away from the checkout."""

import json
import re
import sys
import tomllib
from pathlib import Path
from urllib.parse import urljoin

import httpx
import pytest

from support import ROOT, free_port

pytestmark = pytest.mark.timeout(600)

FOLDERS = {"duetime": "core", "duetime-daemon": "daemon", "duetime-web": "web"}
PASSWORD = "a long enough password"

SHOP = """
from pathlib import Path
from duetime import Duetime

app = Duetime(tz="UTC")

@app.job
def follow_up(user_id: int) -> None:
    Path(f"followed-up-{user_id}").touch()
"""
SCHEDULE = """
nightly_follow_up:
  class: follow_up
  cron: 0 3 * * * Europe/Paris
  args: {user_id: 1}
"""
ENQUEUE = "import shop, time; shop.follow_up.enqueue_in('50ms', user_id=7); time.sleep(0.05)"
LIST_ORIGINS = """
import json
from importlib.metadata import distributions
print(json.dumps({d.name.lower(): d.read_text("direct_url.json") for d in distributions()}))
"""
USE_EMBEDDED_SERVER = """
from duetime_daemon.local_server import LocalServer
with LocalServer("data") as server:
    print(server.url)
"""


def requirement(name, source, release):
    if source == "git":
        # pip before 24 refuses a URL with no host.
        repository = (release / "repository").as_uri().replace("file://", "file://localhost")
        return f"{name} @ git+{repository}#subdirectory=packages/{FOLDERS[name]}"
    (wheel,) = (release / "wheels").glob(f"{name.replace('-', '_')}-*.whl")
    return str(wheel)


def declared_dependencies(name):
    project = tomllib.loads((ROOT / "packages" / FOLDERS[name] / "pyproject.toml").read_text())["project"]
    extras = [line for extra in project.get("optional-dependencies", {}).values() for line in extra]
    return [line for line in [*project["dependencies"], *extras] if not line.startswith("duetime")]


@pytest.mark.parametrize(
    ("source", "installer", "version", "dependencies"),
    [
        ("git", "pip", "3.11", "newest"),
        ("wheels", "pip", "3.13", "newest"),
        ("git", "uv", "3.13", "newest"),
        ("wheels", "uv", "3.11", "newest"),
        ("wheels", "uv", "3.11", "lowest"),
    ],
)
def test_an_install_does_its_job(
    source, installer, version, dependencies, release, find_python, run, spawn, url, tmp_path
):
    programs = tmp_path / "venv" / "bin"
    python = programs / "python"
    run(
        find_python(version), "-m", "venv", *(["--without-pip"] if installer == "uv" else []), programs.parent
    )
    (tmp_path / "shop.py").write_text(SHOP)
    (tmp_path / "schedule.yml").write_text(SCHEDULE)

    def install(*names):
        wanted = [requirement(name, source, release) for name in names]
        if dependencies == "lowest":
            wanted += [
                "--resolution=lowest-direct",
                *(d for name in names for d in declared_dependencies(name)),
            ]
        if installer == "pip":
            run(python, "-m", "pip", "install", "--no-compile", *wanted)
        else:
            run("uv", "pip", "install", "--python", python, *wanted)
        origins = json.loads(run(python, "-c", LIST_ORIGINS))
        # Ours, and no package of the same name from an index.
        assert {name for name in FOLDERS if name in origins} == set(names)
        assert all(release.name in origins[name] for name in names)
        return origins

    def use(program, *arguments, **variables):
        return run(programs / program, *arguments, cwd=tmp_path, env={"DUETIME_URL": url, **variables})

    assert not {"flask", "gunicorn", "structlog"} & install("duetime").keys()
    use("python", "-c", ENQUEUE)
    assert "nightly_follow_up" in use("duetime", "check", "schedule.yml")

    install(*FOLDERS)
    assert files_missing_from(programs.parent, release) == []
    use("duetime", "worker", "--with-daemon", "--burst", "--app", "shop", "--schedule", "schedule.yml")
    assert (tmp_path / "followed-up-7").exists()
    check_dashboard(spawn, programs)
    if dependencies == "lowest":
        no_redis = {"PATH": programs, "XDG_CACHE_HOME": tmp_path / "cache"}
        assert use("python", "-c", USE_EMBEDDED_SERVER, **no_redis).startswith("redis://127.0.0.1:")


def files_missing_from(environment, release):
    (site_packages,) = environment.glob("lib/python*/site-packages")
    sources = (release / "repository" / "packages").glob("*/src")
    files = [path.relative_to(source) for source in sources for path in source.rglob("*")]
    assert Path("duetime/py.typed") in files
    return [path for path in files if not (site_packages / path).exists()]


def check_dashboard(spawn, programs):
    address = f"127.0.0.1:{free_port()}"
    variables = {"DUETIME_WEB_BIND": address, "DUETIME_WEB_PASSWORD": PASSWORD, "PYTHONPATH": None}
    web = spawn("--config", ROOT / "deploy/gunicorn.conf.py", program=programs / "gunicorn", env=variables)
    web.wait_for_output("Listening at")
    with httpx.Client(auth=("admin", PASSWORD), trust_env=False, timeout=30) as browser:
        page = browser.get(f"http://{address}/schedule").raise_for_status()
        assert "nightly_follow_up" in page.text
        links = re.findall(r"""(?:src|href)=["']([^"']*/static/[^"']+)""", page.text)
        assert any("htmx" in link for link in links)
        assert any(".css" in link for link in links)
        for link in links:
            assert browser.get(urljoin(str(page.url), link)).raise_for_status().content


def test_processes_that_all_lack_redis_share_one_installation(spawn, tmp_path):
    (tmp_path / "start.py").write_text(USE_EMBEDDED_SERVER)
    variables = {"PATH": tmp_path, "HOME": tmp_path / "home", "XDG_CACHE_HOME": None}
    rivals = []
    for name in "abc":
        (tmp_path / name).mkdir()
        rivals.append(spawn("../start.py", program=sys.executable, cwd=tmp_path / name, env=variables))
    assert [rival.wait(500) for rival in rivals] == [0, 0, 0]
    assert all("redis://127.0.0.1:" in rival.output for rival in rivals)
    assert sum("installing Valkey" in rival.output for rival in rivals) == 1
