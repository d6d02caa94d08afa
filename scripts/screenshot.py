"""Draw every page of `matins ui` from sample jobs: docs/ui.svg, and the snapshots that tests/tui compares with.

Given a folder, it writes the snapshots there instead. With --pictures, it adds an SVG of each page at each
size, in a light terminal and in a dark one.
"""

import argparse
import asyncio
import io
import os
import re
import tempfile
import time
from contextlib import closing
from itertools import groupby
from pathlib import Path
from unittest import mock

from rich.console import Console
from rich.segment import SegmentLines
from rich.style import Style
from rich.terminal_theme import DEFAULT_TERMINAL_THEME, MONOKAI

from matins import clock, locks
from matins.engine import wake
from matins.store import Store
from matins.tui.app import Matins
from scripts import sample

ROOT = Path(__file__).parents[1]
SNAPSHOTS = ROOT / "tests" / "tui" / "snapshots"
SIZES = ((80, 24), (160, 45))
THEMES = {"light": DEFAULT_TERMINAL_THEME, "dark": MONOKAI}
# Each page, with the keys that lead to it from the one before, and words that show when it is drawn.
TOUR = {
    "jobs": ("down down", "14 commits"),
    "question": ("ctrl+d", "Delete digest?"),
    "help": ("n question_mark", "Everywhere"),
    "attention": ("escape exclamation_mark", "Needs attention"),
    "job": ("escape enter", "read as"),
    "chat": ("enter", "git log"),
    "form": ("escape e", "Edit digest"),
    "runs": ("escape 2", "OUTCOME"),
    "inbox": ("3", "WHAT"),
    "timeline": ("4", "one slot"),
    "usage": ("5", "at this rate"),
    "profiles": ("6", "GH_TOKEN"),
    "settings": ("7", "MEANING"),
    "welcome": ("w", "FIRST STEPS"),
    "queue": ("9", "advisory"),
    "review": ("8 down", "+    until("),
}


def drawn(app):
    """The lines that Textual would send to the terminal, with the pages under a dialog."""
    update = app.screen._compositor.render_update(full=True, screen_stack=app._background_screens)
    return [[segment for strip in line for segment in strip] for line in update.strips]


async def tour(store, size, pages=TOUR):
    app, seen = Matins(store), {}
    async with app.run_test(size=size) as pilot:
        for name, (keys, words) in pages.items():
            await pilot.press(*keys.split())
            seen[name] = await _settled(pilot, words)
    return seen


def as_text(lines):
    """Each stretch in a style is written ‹style:text›. A colour is one of the terminal's, by its number."""
    return "".join(
        "".join(
            _marked(look, "".join(each.text for each in same)) for look, same in groupby(line, _look)
        ).rstrip()
        + "\n"
        for line in lines
    )


def as_svg(lines, theme):
    console = Console(width=sum(each.cell_length for each in lines[0]), file=io.StringIO(), record=True)
    console.print(SegmentLines(lines, new_lines=True), end="")
    svg = console.export_svg(title="matins ui", theme=theme, unique_id="ui")
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # Rich's would fetch a font.


async def _settled(pilot, words):
    before, deadline = None, time.monotonic() + 120
    while True:
        await pilot.pause()
        lines = drawn(pilot.app)
        text = as_text(lines)
        if text == before and words in text and _is_at_rest(pilot.app):
            return lines
        assert time.monotonic() < deadline, f"{words!r} was never drawn\n{text}"
        before = text


def _is_at_rest(app):
    """Nothing waits to be laid out or read, and the footer has the page's keys."""
    screen = app.screen
    wanted = {each.binding.action for each in screen.active_bindings.values() if each.binding.show}
    listed = {binding.action for binding in screen.query_one("Keys")._listed}
    return wanted == listed and not (any(app.workers) or screen._callbacks or screen._layout_required)


def _look(segment):
    style = segment.style or Style()
    words = [name for name in ("bold", "dim", "italic", "underline", "reverse") if getattr(style, name)]
    for prefix, colour in (("", style.color), ("on ", style.bgcolor)):
        if colour and not colour.is_default:
            words.append(f"{prefix}{colour.name if colour.number is None else colour.number}")
    return " ".join(words)


def _marked(look, text):
    if not look or (not text.strip() and not re.search("reverse|underline|on ", look)):
        return text
    return f"‹{look}:{text}›"


def _draw_all(store, folder, with_pictures):
    tours = {size: asyncio.run(tour(store, size)) for size in SIZES}
    for name in TOUR:
        parts = (f"{width}x{height}\n{as_text(tours[width, height][name])}" for width, height in SIZES)
        (folder / f"{name}.txt").write_text("\n".join(parts), encoding="utf-8", newline="\n")
        for width, height in SIZES if with_pictures else ():
            for shade, theme in THEMES.items():
                svg = as_svg(tours[width, height][name], theme)
                (folder / f"{name}-{width}x{height}-{shade}.svg").write_text(svg, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--pictures", action="store_true")
    args = parser.parse_args()
    folder = (args.folder or SNAPSHOTS).absolute()
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, mock.patch.object(clock, "now", lambda: sample.NOW):
        home = os.path.realpath(scratch)
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        os.environ.clear()
        os.environ |= kept | {"HOME": home, "USERPROFILE": home, "MATINS_TIMER": "none", "TZ": "UTC"}
        if hasattr(time, "tzset"):
            time.tzset()
        # The first steps name the agents that are installed.
        with (
            closing(Store()) as store,
            mock.patch("matins.tui.pages.welcome.installed", lambda: ["claude", "pi"]),
        ):
            sample.fill(store, sample.NOW)
            serving = locks.Lock(wake.serve_lock(store))
            serving.take(wait=False)
            if not args.folder:
                picture = asyncio.run(tour(store, (118, 30), {"jobs": TOUR["jobs"]}))["jobs"]
                (ROOT / "docs" / "ui.svg").write_text(as_svg(picture, MONOKAI), encoding="utf-8")
            _draw_all(store, folder, args.pictures)
            serving.release()


if __name__ == "__main__":
    main()
