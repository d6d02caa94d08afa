"""The timeline and usage, and every page at every size."""

import subprocess
import sys
from pathlib import Path

import pytest

from matins import clock
from matins.accounts import ledger
from matins.model.holds import Hold
from matins.service import config, operations
from matins.store import accounts
from scripts import screenshot

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("size", [(80, 24), (200, 60)])
async def test_every_page_says_something_when_empty(ui, size):
    expected = (
        "Welcome",
        "No runs.",
        "Nothing unread.",
        "No job is due",
        "No tokens",
        "No profiles.",
        "retention",
    )
    async with ui(size) as user:
        for number, text in enumerate(expected, 1):
            await user.type(str(number))
            await user.sees(text, "? all keys", "q quit")
            await user.press("down", "end", "?", sees="go to a tab")


@pytest.mark.parametrize("size", [(80, 24), (200, 60), (30, 8), (3, 2)])
async def test_every_page_fits_when_full(ui, store, size):
    screenshot.fill(store, clock.now())
    pages = {
        "1jj": "14 commits landed overnight",
        "\n": "Sum up yesterday's commits.",
        "\nf": "**14 commits**",
        "2": "✓ ok",
        "3": "── flaky-tests failed: check",
        "4": "backup-check",
        "5": "at this rate",
        "7w": "Make a job",
        "1e\t": "Edit digest",
    }
    async with ui(size) as user:
        for keys, text in pages.items():
            await user.type(keys)
            if size[0] >= 80:
                await user.sees(text)
                assert len(user.app.canvas.lines) == size[1]
                assert max(sum(part.cell_length for part in line) for line in user.app.canvas.lines) < size[0]
        await user.pilot.resize_terminal(100, 30)
        await user.sees("Edit digest", "^s save")


async def test_the_timeline_counts_and_marks_each_slot(ui, add, store):
    whens = {"dense": "every 10s", "few": "every 1h 3 times", "far": "in 30 hours", "held": "every 5h"}
    for name, when in whens.items():
        add(name, when=when, enable=True)
    add("off", when="1h")
    operations.pause(store, "held", clock.now() + 12 * clock.HOUR, clock.now())
    async with ui() as user:
        await user.press("4", sees="dense")
        rows = {words[0]: words[2:] for line in user.lines[3:10] if (words := line.split())}
    assert list(rows) == ["dense", "few", "held"]
    assert abs(int(rows["dense"][0]) - 8640) <= 1 and "■" * 47 in rows["dense"][1]
    assert (rows["few"][0], rows["few"][1].strip("·")) == ("3", "●·●·●")
    assert (rows["held"][0], rows["held"][1].replace("·", "")) == ("4", "○○●●")


async def test_usage_shows_spending_and_budgets_and_clears_a_hold(ui, store):
    now = clock.now()
    config.put(store, "budget-month", "5")
    accounts.add_spend(store, "dear", ledger.day(now), 2_000_000, 3.5)
    accounts.add_spend(store, "local", ledger.day(now), 50_000, None)
    accounts.put_hold(store, Hold("claude", "auth", now, None, now, 0, "[red]log in[/] \x1b[2J"))
    async with ui() as user:
        await user.press("5")
        await user.sees("dear 2.00M $3.50", "local 50.0k no price", "$1.50 left of the budget of $5 a month")
        await user.sees("claude is held", r"[red]log in[/] \x1b[2J")
        await user.press("c")
        await user.sees("Clear the hold on which account?", "› claude")
        assert ledger.standing(store, now)
        await user.press("enter")
        await user.sees("Cleared claude.", "No account is held.")
        await user.press("t", "enter", sees="Runs of dear")


def test_the_picture_for_the_docs_is_drawn_and_stands_alone(matins, tmp_path):
    command = [sys.executable, "-m", "scripts.screenshot", tmp_path / "ui.svg"]
    subprocess.run(command, cwd=ROOT, env=matins.env, check=True)
    drawn = (tmp_path / "ui.svg").read_text(encoding="utf-8")
    assert "flaky-tests" in drawn and "https://cdn" not in drawn and tmp_path.name not in drawn
