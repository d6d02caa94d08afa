"""The timeline and usage, and every page at every size."""

import threading

import pytest

from matins import clock
from matins.accounts import ledger
from matins.engine import transitions
from matins.model.holds import Hold
from matins.model.item import Data, new_item
from matins.model.quota import Reading
from matins.service import config, operations, owed
from matins.store import accounts, runs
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


def owe(store, job, key, **fields):
    item = new_item(job, "input", "input", clock.now(), key)._replace(data=[Data("the input", f"{key}-data")])
    with store.write():
        return transitions.claim(store, item._replace(**fields))


async def test_trying_one_item_that_was_set_aside_asks_before_it_runs_them_all(ui, add, store, matins):
    job = add("one", enable=True)
    for key in "abc":
        owe(store, job, key, state="aside", wait="aside")
    async with ui() as user:
        await user.press("9", "down", "t")
        await user.rests()
        assert [item.state for item in owed.listed(store, "one")] == ["aside"] * 3
        await user.sees("Run all 3 items of one that were set aside?")
        await user.press("y")
        await user.rests()
    assert len(matins.settled(count=3)) == 3


async def test_trying_an_item_that_has_left_the_queue_runs_no_other(ui, add, store):
    job = add("one", enable=True)
    owe(store, job, "shown", state="aside", wait="aside")
    async with ui() as user:
        await user.press("9", sees="t try now")
        slow = threading.Event()
        user.app.background.change("", lambda _: slow.wait(90))
        await user.press("t")
        owed.drop(store, "one", "shown", clock.now())
        slow.set()
        await user.rests()
        assert [run.reason for run in runs.history(store)] == ["dropped"]
        await user.sees("has changed since it was shown")


async def test_dropping_an_item_tells_of_those_that_share_its_key(ui, add, store):
    job = add("one")
    owe(store, job, "file", attempt=2)
    async with ui() as user:
        await user.press("9", "ctrl+d", sees="Drop file of one?")
        owe(store, job, "file")
        await user.press("y")
        await user.rests()
        assert len(owed.listed(store, "one")) == 2
        await user.sees("has changed since it was shown")
        await user.press("ctrl+d", sees="Drop file of one? All 2 items with its key go.")
        await user.press("y", sees="Nothing is owed.")


@pytest.fixture
def two_in_line(add, store, matins):
    """A run that lasts until there is a file "go", and another that waits for it."""
    job = add("one", "until rm go 2>/dev/null; do sleep 0.05; done", enable=True)
    for key in "ab":
        owe(store, job, key)
    matins.start("serve")
    return matins.until(lambda: runs.running(store, "one"))[0]


async def test_a_kill_ends_only_the_run_that_it_asked_about(ui, store, matins, two_in_line):
    async with ui() as user:
        await user.press("ctrl+k", sees="Kill the run of one?")
        (matins.folder / "go").touch()
        await user.until(lambda: [run for run in runs.running(store, "one") if run.id != two_in_line.id])
        await user.press("y")
        await user.rests()
        (matins.folder / "go").touch()
        assert [run["status"] for run in matins.settled(count=2)] == ["ok", "ok"]
        await user.sees("that run of one has ended")


async def test_a_kill_on_a_run_that_waits_says_which_run_it_would_end(ui, store, two_in_line):
    async with ui() as user:
        await user.press("2", "home", sees="Runs 2")
        assert user.app.page.run.status == "waiting"
        await user.press("ctrl+k", sees="y yes")
        assert user.has("Kill the run of one that is going, and not the one shown?")
        await user.press("n", "end", "ctrl+k", sees="Kill the run of one?")
        await user.press("y", sees="Asked the run of one to end.")
