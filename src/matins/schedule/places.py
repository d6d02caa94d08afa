"""The zones that people mean by a city, a country or an abbreviation."""

import os
from functools import lru_cache

lazy import tzdata  # type: ignore[import-untyped]

_NAMED = (
    ("America/New_York", "et, est, edt, eastern, us eastern, nyc, boston, washington dc, miami, atlanta"),
    ("America/Chicago", "ct, cst, cdt, central, us central, austin, dallas, houston"),
    ("America/Denver", "mt, mst, mdt, mountain, us mountain"),
    ("America/Phoenix", "mst, arizona"),
    ("America/Los_Angeles", "pt, pst, pdt, pacific, us pacific, california, san francisco, seattle"),
    ("America/Anchorage", "akst, akdt, alaska"),
    ("Pacific/Honolulu", "hst, hawaii"),
    ("America/Toronto", "montreal, ottawa"),
    ("America/Sao_Paulo", "brt, brasilia"),
    ("Europe/London", "bst, uk, british"),
    ("Europe/Berlin", "cet, cest, central european, germany, german, munich, frankfurt, hamburg"),
    ("Europe/Athens", "eet, eest, eastern european"),
    ("Europe/Kyiv", "kiev, ukraine"),
    ("Europe/Moscow", "msk"),
    ("Africa/Johannesburg", "sast, cape town"),
    ("Asia/Kolkata", "ist, indian, calcutta, mumbai, delhi, new delhi, bangalore, bengaluru"),
    ("Asia/Jerusalem", "ist, idt, tel aviv"),
    ("Europe/Dublin", "ist"),
    ("Asia/Shanghai", "cst, china, beijing, shenzhen"),
    ("Asia/Hong_Kong", "hkt"),
    ("Asia/Singapore", "sgt"),
    ("Asia/Jakarta", "wib"),
    ("Asia/Ho_Chi_Minh", "hanoi, saigon"),
    ("Asia/Tokyo", "jst"),
    ("Asia/Seoul", "kst, korea, korean"),
    ("Australia/Sydney", "aet, aest, aedt, canberra"),
    ("Australia/Brisbane", "aest"),
    ("Australia/Perth", "awst"),
    ("Pacific/Auckland", "nzt, nzst, nzdt, nz, new zealand, wellington"),
)
# Zones and countries whose names more often mean something else.
_OTHER_SENSES = ("christmas", "easter", "wake", "reunion", "center", "midway", "resolute", "troll", "georgia")


def zones(name: str) -> list[str]:
    """The zones that a name may stand for: none, one, or several if it is ambiguous."""
    return _table().get(name.lower().replace("_", " "), [])


@lru_cache(maxsize=1)
def _table() -> dict[str, list[str]]:
    countries = {code: name.lower() for code, name in _rows("iso3166.tab")}
    table: dict[str, list[str]] = {}
    for code, _, zone, *_ in _rows("zone.tab"):
        city = zone.rpartition("/")[2].lower().replace("_", " ")
        for name in {city, countries[code]}.difference(_OTHER_SENSES):
            table.setdefault(name, []).append(zone)
    named: dict[str, list[str]] = {}
    for zone, names in _NAMED:
        for name in names.split(", "):
            named.setdefault(name, []).append(zone)
    # A few of a large country's many zones would be a poor list to choose from.
    return {name: found for name, found in table.items() if len(found) <= 4} | named


def _rows(name: str) -> list[list[str]]:
    with open(os.path.join(os.path.dirname(tzdata.__file__), "zoneinfo", name), encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file if not line.startswith("#")]
