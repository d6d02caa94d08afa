"""The timeline and usage, and every page at every size."""

import pytest

from matins import clock
from matins.accounts import ledger
from matins.engine import transitions
from matins.model.holds import Hold
from matins.model.item import Data, new_item
from matins.model.quota import Reading
from matins.service import config, operations, owed
from matins.store import accounts
from matins.tui.forms.editors import Choice
from scripts import sample


async def test_every_page_says_something_when_empty(ui):
    expected = (
        "Welcome",
        "No runs.",
        "Nothing unread.",
        "No job is due",
        "No tokens",
        "No profiles.",
        "retention",
        "No proposal waits.",
        "Nothing is owed.",
    )
    async with ui() as user:
        for number, text in enumerate(expected, 1):
            await user.type(str(number))
            await user.sees(text, "? keys")
            await user.press("down", "end", "?", sees="go to a page")


@pytest.mark.parametrize("size", [(30, 8), (3, 2)])
async def test_every_page_survives_a_tiny_terminal(ui, store, size):
    sample.fill(store, clock.now())
    async with ui(size) as user:
        for keys in ("1jj", "\n", "\nf", "?", *"2345689", "7w", "1e\t"):
            await user.type(keys)
        await user.pilot.resize_terminal(100, 30)
        await user.sees("Edit digest", "^s save")


async def test_the_palette_finds_a_job_and_a_command(ui, add):
    add("one")
    add("quarterly")
    async with ui() as user:
        await user.press("ctrl+p", *"quart", sees="Open this job")
        await user.press("enter", sees="read as")
        await user.press("ctrl+p", *"enable", sees="Enable space")
        await user.press("enter", sees="Enabled quarterly.")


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


async def test_usage_shows_quota_spending_and_budgets_and_clears_a_hold(ui, store):
    now = clock.now()
    config.put(store, "budget-month", "5")
    accounts.add_spend(store, "dear", ledger.day(now), 2_000_000, 3.5)
    accounts.add_spend(store, "local", ledger.day(now), 50_000, None)
    accounts.put_hold(store, Hold("claude", "auth", now, None, now, 0, "[red]log in[/] \x1b[2J"))
    accounts.put_reading(store, Reading("5h", 0.75, now + clock.HOUR, now, account="codex"), now)
    async with ui() as user:
        await user.press("5", sees=f"codex 5h {'━' * 12}{'┄' * 4} 75% used")
        await user.sees("dear 2.00M $3.50", "local 50.0k no price", "$1.50 left of the budget of $5 a month")
        await user.sees("claude is held", r"[red]log in[/] \x1b[2J")
        await user.press("c")
        await user.sees("Clear the hold on which account?", "will start. claude")
        assert ledger.standing(store, now)
        await user.press("enter")
        await user.sees("Cleared claude.", "No account is held.")
        await user.press("t", "enter", sees="Runs of dear")


async def test_what_was_set_aside_is_run_from_the_queue_with_its_data(ui, add, store):
    job = add("one", 'cat "$MATINS_INPUT"', enable=True)
    item = new_item(job, "input", "input", clock.now(), "old")._replace(data=[Data("the input", "the-data")])
    with store.write():
        transitions.claim(store, item._replace(state="aside", wait="aside"))
    async with ui() as user:
        await user.press("9", sees="t try now")
        await user.press("t")
        await user.sees('MATINS_INPUT" the-data', "✓ ok")


async def test_the_queue_says_why_an_item_waits_and_drops_it(ui, store):
    sample.fill(store, clock.now())
    async with ui() as user:
        await user.press("9")
        await user.sees("2 owed", "advisory-4821 1d6h disabled", "Please look at advisory-4821.")
        await user.press("ctrl+d", sees="Drop advisory-4821 of upgrade-deps?")
        await user.press("y")
        await user.sees("1 owed", "Please look at v2.4.0.")
        await user.press("2", sees="release-notes … waiting")
    assert [item.key for item in owed.listed(store, None)] == ["v2.4.0"]


async def test_a_key_in_the_footer_can_be_clicked(ui, add):
    add("one")
    async with ui() as user:
        await user.sees("new job")
        await user.pilot.click(offset=(user.lines[-1].index("new job"), 23))
        await user.sees("New job")


async def test_quitting_while_the_form_is_mounted_ahead_is_clean(ui, monkeypatch):
    async with ui() as user:
        monkeypatch.setattr(Choice, "on_compose", lambda _: user.app.exit(), raising=False)
        await user.until(lambda: user.app.return_code is not None)
    assert user.app.return_code == 0
