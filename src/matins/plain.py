"""Text from agents and users, made safe to put on a screen."""

import os
import re

_COLOUR = r"\x1b\[[0-9;]{0,64}m"
# Controls but for tab and newline, the marks that reverse the direction of text, and lone surrogates.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"


def text(value: str) -> str:
    """Colours are dropped, and any other control is spelled out."""
    if value.replace("\n", "").replace("\t", "").isprintable():
        return value
    value = re.sub(_COLOUR, "", value).replace("\r\n", "\n").replace("\r", "\n")
    return re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], value)


def line(value: str, width: int = 200) -> str:
    """The start of a text, on one line."""
    shown = " ".join(text(value[: width * 8].strip()).split())
    return shown if len(shown) <= width else shown[: width - 1] + "…"


def folder(path: str) -> str:
    home = os.path.expanduser("~")
    return line("~" + path[len(home) :] if (path + os.sep).startswith(home + os.sep) else path, 500)


def amount(number: int) -> str:
    if number < 10_000:
        return str(number)
    return f"{number / 1000:.1f}k" if number < 1_000_000 else f"{number / 1_000_000:.2f}M"


def dollars(cost: float | None, estimated: bool = False) -> str:
    if cost is None:
        return "-"
    return ("~" if estimated else "") + (f"${cost:.4f}" if 0 < cost < 0.1 else f"${cost:.2f}")


def span(milliseconds: int) -> str:
    """A length of time, roughly."""
    seconds = abs(milliseconds) / 1000
    if seconds < 10:
        return f"{seconds:.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, days = minutes // 60, minutes // 1440
    if days:
        return f"{days}d{hours % 24}h"
    if hours:
        return f"{hours}h{minutes % 60:02}m"
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
