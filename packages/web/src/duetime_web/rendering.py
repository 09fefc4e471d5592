"""The templates, and what they may use."""

from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from flask import g, request
from jinja2 import Environment, PackageLoader, StrictUndefined

from duetime_web import formats, visit


@cache
def templates() -> Environment:
    """Compiled once and all together, so that no first visit to a page is slow."""
    environment = Environment(
        loader=PackageLoader("duetime_web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(formats.FILTERS)
    environment.globals.update(g=g, request=request, static_version=_static_version())
    environment.globals.update(link=visit.link, here=visit.here, visit=visit.current)
    for name in environment.list_templates(["html"]):
        environment.get_template(name)
    return environment


def render(template: str, **context: Any) -> str:
    return templates().get_template(template).render(context)


def _static_version() -> str:
    """Changes with the files, so that browsers may keep them for good."""
    files = sorted(Path(__file__).with_name("static").glob("*.*"))
    return f"{crc32(b''.join(file.read_bytes() for file in files)):x}"
