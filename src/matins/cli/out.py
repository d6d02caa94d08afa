"""Printing. All text is made plain here, so no caller can send an agent's escape codes to a terminal."""

import io
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
lazy import json

lazy from matins import plain

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35, "cyan": 36}
_BY_STATE = {"ok": "green", "enabled": "green", "failed": "red", "running": "cyan", "review": "yellow"}
# Stands for the escape character until the text around it is plain. Nothing outside this process can know it.
_OWN = f"\ue000{os.urandom(4).hex()}"


def prepare() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, "w"))
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            stream.reconfigure(errors="replace", write_through=False)
            if sys.platform == "win32":  # A pipe would get the ANSI code page, which has no "✓".
                stream.reconfigure(encoding="utf-8", errors="replace")


@cache
def is_terminal() -> bool:
    return sys.stdout.isatty()


@cache
def _has_colour() -> bool:
    return is_terminal() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, colour: str) -> str:
    """For `say`, `write` or `table`."""
    if not colour or not _has_colour():
        return text
    return f"{_OWN}[{_CODES[colour]:02}m{text}{_OWN}[00m"


def state(text: str) -> str:
    """A job's state or a run's outcome, in its colour."""
    return paint(text, _BY_STATE.get(text.partition(":")[0].partition(" ")[0], "dim"))


def write(text: str) -> None:
    sys.stdout.write(plain.text(text).replace(_OWN, "\x1b"))


def say(text: str = "") -> None:
    write(text + "\n")


def record(fields: Mapping[str, object]) -> None:
    sys.stdout.write(json.dumps(fields) + "\n")


def warn(text: str) -> None:
    flush_or_abandon()
    print("matins: " + plain.text(text).replace(_OWN, "\x1b"), file=sys.stderr, flush=True)


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """With no head, only the rows. On a terminal the last column is cut to fit."""
    lines = [[paint(title, "dim") for title in head], *rows] if head else list(rows)
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    room = os.get_terminal_size(sys.stdout.fileno()).columns if is_terminal() else 0
    room = room and max(20, room - sum(widths[:-1]) - 2 * len(widths) + 1)
    text = []
    for *cells, last in lines:
        padded = [cell + " " * (width - _width(cell)) for cell, width in zip(cells, widths, strict=False)]
        fits = not room or len(last) <= room or _OWN in last
        text.append("  ".join([*padded, last if fits else last[: room - 1] + "…"]).rstrip() + "\n")
    write("".join(text))


def flush_or_abandon() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        abandon()


def abandon() -> None:
    """Standard output is closed or full, and Python would complain of it once more at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _width(cell: str) -> int:
    return len(cell) - cell.count(_OWN) * (len(_OWN) + 4)
