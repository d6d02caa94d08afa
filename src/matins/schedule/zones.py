"""Time zones by name."""

import os
import re
from datetime import UTC, tzinfo
from functools import lru_cache
lazy import difflib
lazy import io
lazy import struct
lazy from zoneinfo import ZoneInfo

lazy import tzdata  # type: ignore[import-untyped]

from matins.errors import BadInput, quote
from matins.schedule.durations import HOUR, MINUTE
lazy from matins.schedule import places


@lru_cache(maxsize=64)
def get(name: str) -> tzinfo:
    """The zone with this exact IANA name, or the one that a POSIX TZ string spells out."""
    if name in ("UTC", "Etc/UTC"):
        return UTC
    try:
        return ZoneInfo(name)
    except KeyError, ValueError, OSError:
        zone = _posix(name)
    if zone is None:
        raise _unknown(name)
    return zone


def check(name: str) -> str:
    """The proper spelling of a zone that a person typed."""
    name = name.strip()
    key = name.lower().replace(" ", "_")
    # The database has EST and MST, but without the summer time that those who type them expect.
    if key in _names() and key not in ("est", "mst"):
        return _names()[key]
    # To POSIX, "UTC+2" is two hours behind UTC: the opposite of what people mean by it.
    if not key.startswith(("utc", "gmt+", "gmt-")) and _posix(name):
        return name
    raise _unknown(name)


def fixed(offset: int) -> str:
    """The zone that is this far ahead of UTC all year, as a POSIX TZ string, whose sign is the opposite."""
    if offset == 0:
        return "UTC"
    size = f"{abs(offset) // HOUR:02}:{abs(offset) % HOUR // MINUTE:02}"
    sign, opposite = "+-" if offset > 0 else "-+"
    return f"<{sign}{size.replace(':', '')}>{opposite}{size}"


def show(name: str) -> str:
    """A zone's name as people read it, which for a fixed offset is "UTC+05:30"."""
    found = re.fullmatch(r"<([+-][0-9]{2})([0-9]{2})>[+-][0-9:]+", name) if "<" in name else None
    return f"UTC{found[1]}:{found[2]}" if found else name


@lru_cache(maxsize=1)
def _names() -> dict[str, str]:
    # zoneinfo.available_timezones() opens every zone's file, which takes longer than a whole command may.
    with open(os.path.join(os.path.dirname(tzdata.__file__), "zones"), encoding="ascii") as file:
        return {name.lower(): name for name in file.read().split()}


def _posix(text: str) -> tzinfo | None:
    name, offset = r"(?:[A-Za-z]{3,9}|<[A-Za-z0-9+-]{3,9}>)", r"[+-]?(?:[01]?[0-9]|2[0-2])(?::[0-9]{2}){0,2}"
    found = re.fullmatch(rf"{name}{offset}(?:({name})(?:{offset})?(,[JM0-9.,/:+-]{{3,60}})?)?", text)
    if not found:
        return None
    if found[1] and not found[2]:
        text += ",M3.2.0,M11.1.0"  # As glibc does for a summer time without dates.
    # zoneinfo reads such a string only as the footer of a zone file (RFC 8536), so wrap it in an empty one.
    block = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 4) + bytes(6) + b"UTC\0"
    try:
        return ZoneInfo.from_file(io.BytesIO(block * 2 + f"\n{text}\n".encode()), key=text)
    except ValueError:
        return None


def likely(name: str) -> list[str]:
    """The zones that someone who typed an unknown name may have meant."""
    key = name[:100].lower()
    return places.zones(key.rpartition("/")[2]) or [
        _names()[near] for near in difflib.get_close_matches(key, _names(), n=1, cutoff=0.85)
    ]


def _unknown(name: str) -> BadInput:
    if offset := re.fullmatch(r"(?:utc|gmt)? ?([+-])(0?[1-9]|1[0-2])(?::?00)?", name.lower()):
        etc = f"Etc/GMT{'-' if offset[1] == '+' else '+'}{int(offset[2])}"
        hint = f'name a place, such as "Europe/Berlin", or write "{etc}" for that offset all year'
    elif meant := likely(name):
        hint = f"did you mean {' or '.join(map(quote, meant))}?"
    else:
        hint = 'write one like "Europe/Berlin" or "UTC"'
    return BadInput(f"unknown time zone {quote(name)}; {hint}")
