"""The dashboard of Duetime."""

from duetime_web.factory import create_app

__all__ = ["create_app"]
