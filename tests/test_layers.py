"""Packages depend on each other only as docs/architecture.md says."""

import ast

import pytest

from support import ROOT


def imports(package):
    """Pairs of a file, from the package's root, and a top-level module that it imports."""
    [root] = (ROOT / "packages").glob(f"*/src/{package}")
    for path in root.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = (
                    [node.module or ""] if isinstance(node, ast.ImportFrom) else [a.name for a in node.names]
                )
                yield from ((path.relative_to(root).as_posix(), name.partition(".")[0]) for name in names)


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("duetime", {"duetime_daemon", "duetime_web", "flask"}),
        ("duetime_daemon", {"duetime_web", "flask"}),
        ("duetime_web", {"duetime_daemon"}),
    ],
)
def test_no_package_imports_one_above_or_beside_it(package, forbidden):
    assert [(file, module) for file, module in imports(package) if module in forbidden] == []


def test_only_storage_talks_to_our_redis():
    users = {
        file
        for package in ("duetime", "duetime_daemon", "duetime_web")
        for file, module in imports(package)
        if module in ("redis", "hiredis") and not file.startswith("storage/")
    }
    # Other programs' servers, and starting or emptying a local one.
    assert {file for file in users if not file.startswith("forwarding/")} <= {
        "local_server.py",
        "pytest_plugin.py",
    }
