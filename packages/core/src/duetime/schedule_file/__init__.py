"""Reading schedules: whole files, and single entries given through the API."""

from duetime.schedule_file.entries import parse_entry
from duetime.schedule_file.schedule import Schedule, read_schedule

__all__ = ["Schedule", "parse_entry", "read_schedule"]
