"""Pytest fixtures that give an application a real server."""
