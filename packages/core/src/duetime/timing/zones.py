"""Finding a time zone by the name that someone wrote."""

import difflib
import re
from functools import cache, lru_cache
from importlib import resources
from zoneinfo import ZoneInfo

from duetime.errors import InvalidValue

# Rails's names that are not simply the city in a zone's own name.
_RAILS_NAMES = {
    "eastern time (us & canada)": "America/New_York",
    "central time (us & canada)": "America/Chicago",
    "mountain time (us & canada)": "America/Denver",
    "pacific time (us & canada)": "America/Los_Angeles",
    "atlantic time (canada)": "America/Halifax",
    "indiana (east)": "America/Indiana/Indianapolis",
    "central america": "America/Guatemala",
    "abu dhabi": "Asia/Muscat",
    "american samoa": "Pacific/Pago_Pago",
    "astana": "Asia/Almaty",
    "beijing": "Asia/Shanghai",
    "bern": "Europe/Zurich",
    "brasilia": "America/Sao_Paulo",
    "cape verde is.": "Atlantic/Cape_Verde",
    "chatham is.": "Pacific/Chatham",
    "chennai": "Asia/Kolkata",
    "edinburgh": "Europe/London",
    "ekaterinburg": "Asia/Yekaterinburg",
    "georgetown": "America/Guyana",
    "greenland": "America/Nuuk",
    "guadalajara": "America/Mexico_City",
    "hanoi": "Asia/Bangkok",
    "international date line west": "Etc/GMT+12",
    "islamabad": "Asia/Karachi",
    "marshall is.": "Pacific/Majuro",
    "mid-atlantic": "Atlantic/South_Georgia",
    "midway island": "Pacific/Midway",
    "mumbai": "Asia/Kolkata",
    "new caledonia": "Pacific/Noumea",
    "new delhi": "Asia/Kolkata",
    "nuku'alofa": "Pacific/Tongatapu",
    "osaka": "Asia/Tokyo",
    "pretoria": "Africa/Johannesburg",
    "quito": "America/Lima",
    "samoa": "Pacific/Apia",
    "sapporo": "Asia/Tokyo",
    "solomon is.": "Pacific/Guadalcanal",
    "sri jayawardenepura": "Asia/Colombo",
    "st. petersburg": "Europe/Moscow",
    "tokelau is.": "Pacific/Fakaofo",
    "wellington": "Pacific/Auckland",
    "west central africa": "Africa/Algiers",
    "z": "UTC",
}
_ABBREVIATIONS = {
    "pst pdt": "America/Los_Angeles",
    "mdt": "America/Denver",
    "cst cdt": "America/Chicago",
    "edt": "America/New_York",
    "bst": "Europe/London",
    "cest": "Europe/Paris",
    "ist": "Asia/Kolkata",
    "jst": "Asia/Tokyo",
    "aest aedt": "Australia/Sydney",
}
_REGIONS = {
    "Central",
    "Eastern",
    "Mountain",
    "Pacific",
    "Atlantic",
    "North",
    "South",
    "East",
    "West",
    "General",
}
_OFFSET = re.compile(r"([-+])([01][0-9])(?::?([0-9][0-9]))?")
# Offsets that have no Etc name, as places that keep them all year.
_ODD_OFFSETS = {
    "-09:30": "Pacific/Marquesas",
    "+03:30": "Asia/Tehran",
    "+04:30": "Asia/Kabul",
    "+05:30": "Asia/Kolkata",
    "+05:45": "Asia/Kathmandu",
    "+06:30": "Asia/Yangon",
    "+08:45": "Australia/Eucla",
    "+09:30": "Australia/Darwin",
}


def find_zone(name: str) -> ZoneInfo:
    """Return the zone with this name, in any letter case. Its `key` is the canonical spelling."""
    if not isinstance(name, str):
        raise InvalidValue(f"{name!r:.80} is not a time zone: give a name such as Europe/Paris or UTC")
    return _find(name)


@cache
def machine_zone() -> str:
    """Return the name of this machine's zone."""
    import tzlocal

    try:
        return find_zone(tzlocal.get_localzone_name() or "UTC").key
    except (LookupError, ValueError, OSError) as error:
        raise InvalidValue(
            f"this machine's time zone has no usable name ({error!s:.120}): "
            "set tz or --tz to a name such as Europe/Paris or UTC"
        ) from None


@lru_cache(maxsize=1024)
def _find(name: str) -> ZoneInfo:
    wanted = name.strip().lower()
    if offset := _OFFSET.fullmatch(wanted):
        sign, hours, minutes = offset.groups("00")
        if minutes == "00":  # the signs in the Etc names are the reverse of ISO 8601's
            wanted = f"etc/gmt{'-' if sign == '+' else '+'}{int(hours)}"
        else:
            wanted = _ODD_OFFSETS.get(f"{sign}{hours}:{minutes}", wanted).lower()
    key = _zone_names().get(wanted) or _RAILS_NAMES.get(wanted) or _city_names().get(wanted)
    if key is None:
        raise InvalidValue(f"unknown time zone {name!r:.80}: {_advice(wanted[:80])}")
    return ZoneInfo(key)


def _advice(wanted: str) -> str:
    for abbreviations, key in _ABBREVIATIONS.items():
        if wanted in abbreviations.split():
            return f"an abbreviation is ambiguous, so name a place, such as {key}"
    known = _zone_names() | _city_names()
    if close := difflib.get_close_matches(wanted, known, n=1, cutoff=0.75):
        return f"did you mean {known[close[0]]}?"
    return "give a name such as Europe/Paris or UTC"


@cache
def _zone_names() -> dict[str, str]:
    # tzdata's list is the same on every host, and has no "localtime".
    names = resources.files("tzdata").joinpath("zones").read_text(encoding="ascii").split()
    return {name.lower(): name for name in names}


@cache
def _city_names() -> dict[str, str]:
    """Rails calls most zones by their city alone: "Tokyo", "Buenos Aires"."""
    cities: dict[str, str] = {}
    for name in sorted(_zone_names().values(), key=lambda name: (name.count("/"), name)):
        city = name.rpartition("/")[2]
        if "/" in name and not name.startswith("Etc/") and city not in _REGIONS:
            cities.setdefault(city.lower().replace("_", " "), name)
    return cities
