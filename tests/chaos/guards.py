"""Guards to take out of a copy of the packages, to show that the checker notices."""

import shutil
from importlib.util import find_spec
from pathlib import Path

# The file under duetime/storage/, the guard's text, and what takes its place.
GUARDS = {
    "cursor-check": ("lua/fire_entries.lua", "or (stored[2] or '') ~= from", ""),
    "held-jobs": ("lua/shared/claim.lua", "redis.call('HSET', held, unpack(claimed))", ""),
    "due-check": ("lua/move_due.lua", "digits(now + 1)", "digits(now + 100)"),
    "no-resend": (
        "client.py",
        "if load_script(call.script).writes:",
        "if call.script == 'settle_and_claim':",
    ),
}


def copy_packages(folder, without=None):
    for package in ("duetime", "duetime_daemon"):
        shutil.copytree(Path(find_spec(package).origin).parent, folder / package)
    if without:
        name, guard, replacement = GUARDS[without]
        path = folder / "duetime/storage" / name
        source = path.read_text(encoding="utf-8")
        if source.count(guard) != 1:
            raise LookupError(f"{name} no longer has the guard {guard!r}: update {__file__}")
        path.write_text(source.replace(guard, replacement), encoding="utf-8")
    return folder
