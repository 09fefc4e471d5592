"""A file written for Rails may name any zone that Rails knows."""

import json
import subprocess
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from duetime.timing.zones import find_zone

LIST_ZONES = "puts ActiveSupport::TimeZone::MAPPING.to_json"
SEASONS = [datetime(2030, month, 15, tzinfo=UTC) for month in (1, 7)]


def offsets(zone):
    return [moment.astimezone(zone).utcoffset() for moment in SEASONS]


def test_every_rails_zone_has_the_same_offsets_here():
    command = ["ruby", "-ractive_support", "-ractive_support/time", "-rjson", "-e", LIST_ZONES]
    theirs = json.loads(subprocess.check_output(command))
    theirs["Astana"] = "Asia/Almaty"  # older releases give Dhaka, whose clocks Astana no longer shares
    assert len(theirs) > 100
    assert {name: offsets(find_zone(name)) for name in theirs} == {
        name: offsets(ZoneInfo(key)) for name, key in theirs.items()
    }
