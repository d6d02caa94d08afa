"""The machine's clock and zone. Instants are integer milliseconds since the epoch."""

import os
import time

lazy import tzlocal

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
NEVER = 2**62


def now() -> int:
    return time.time_ns() // 1_000_000


def iso(instant: int | None) -> str | None:
    if instant is None:
        return None
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(instant // 1000)) + f".{instant % 1000:03}Z"


def local(instant: int, form: str = "%a %Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(instant // 1000))


def poll_gap(began: float) -> float:
    """Seconds to sleep in a wait begun then, by the monotonic clock, so that polling adds a fiftieth to it."""
    return min(0.05, 0.001 + max(0, time.monotonic() - began) / 50)


def zone_mark() -> str:
    """Text that changes when the machine's zone does, cheap enough for an idle tick."""
    return f"{os.environ.get('TZ', '')} {_linked_zone()} {time.tzname} {time.timezone}"


def zone(remembered_tz: str | None = None) -> str:
    """The machine's zone. A timer does not see the shell's TZ, so a job remembers the one it was made under."""
    chosen = (os.environ.get("TZ") or remembered_tz or "").lstrip(":")
    if name := _zone_in_path(chosen) if chosen.startswith("/") else chosen:
        return name
    if name := _linked_zone():
        return name
    return tzlocal.get_localzone_name() or "UTC"


def _linked_zone() -> str:
    return _zone_in_path(os.readlink("/etc/localtime")) if os.path.islink("/etc/localtime") else ""


def _zone_in_path(path: str) -> str:
    return path.partition("/zoneinfo/")[2].removeprefix("posix/")
