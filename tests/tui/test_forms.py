"""The forms for a job and a profile, and the settings."""

from contextlib import asynccontextmanager

import pytest
from textual import events
from textual.widgets._collapsible import CollapsibleTitle

from matins import clock
from matins.model import options
from matins.model.agent import NAMES
from matins.service import config, lookup, operations
from matins.store import jobs, settings, values
from matins.tui.forms.job import JobForm
from scripts.screenshot import as_text, drawn

SECRET = "hunter2hunter2"


@pytest.fixture
def ui(ui):
    """Once the form that every job shares is made, as a user finds it after the first second."""

    @asynccontextmanager
    async def opened(*size):
        async with ui(*size) as user:
            await user.until(lambda: user.app.job_form)
            yield user

    return opened


@pytest.mark.parametrize("key", ["n", "e"])
async def test_the_shared_form_looks_like_a_new_one_whatever_was_done_in_it(ui, add, store, key):
    add("one", "first\nsecond", retries=2)
    async with ui() as user:
        values.put(store, "settings", "default-agent", "pi")
        user.app.push_screen(JobForm(store, lookup.find(store, "one") if key == "e" else None))
        await user.sees("The agent", "the schedule:" if key == "e" else "up to 64 letters", "^s save")
        await user.rests()
        new = as_text(drawn(user.app))
        await user.press("escape")
        for other in "ne":
            await user.press(other)
            await user.fill(when="x" * 99, prompt="left\n" * 9, agent="  ", env="A=1", then="two")
            await user.press("escape", "y", key)
            assert user.app.page is user.app.job_form
            await user.until(lambda: as_text(drawn(user.app)) == new)
            await user.app.page.go_to("prompt")
            await user.press("ctrl+z")
            await user.app.page.go_to("env")
            assert not user.app.page.is_unsaved()
            await user.press("escape")


async def test_the_shared_form_saves_one_job_after_another(ui, add, store):
    add("one")
    async with ui() as user:
        await user.press("e")
        await user.fill(retries="2")
        await user.press("ctrl+s", sees="Changed one.")
        await user.press("n")
        await user.fill(name="two", when="1h", prompt="true", agent=" " * (NAMES.index("shell") + 1))
        assert user.app.page is user.app.job_form
        await user.press("ctrl+s", sees="Added two.")
    assert [lookup.find(store, name).spec.retries for name in ("one", "two")] == [2, None]


async def test_a_form_opened_while_the_last_one_saves_stays_open(ui, add, store):
    add("one")
    async with ui() as user:
        await user.press("e")
        await user.fill(retries="2")
        with store.write():
            await user.press("ctrl+s", "escape", "y", "n", *"two")
        await user.rests()
        await user.sees("New job", "name █ two")


async def test_the_next_times_follow_the_typing(ui):
    async with ui() as user:
        await user.press("n", "down", *"every thrusday", sees='did you mean "thursday"')
        await user.fill(when="2099-03-04 05:06")
        await user.sees("Wed 04 Mar 2099 05:06")
        await user.fill(when="2099-03-04T05:06:00Z", tz="Asia/Tokyo")
        await user.press("pageup", "pageup")
        await user.sees("Wed 04 Mar 2099 14:06")


async def test_every_option_has_a_field_with_its_help(ui):
    async with ui() as user:
        await user.press("n")
        seen = ""
        for _ in range(len(options.OPTIONS) + len(options.GROUPS) + 1):
            if isinstance(user.app.focused, CollapsibleTitle):
                await user.type(" ")
            await user.pilot.pause()
            seen += " ".join(user.screen.replace("█", "│").split())
            await user.type("\t")
    assert [each.flag for each in options.OPTIONS.values() if f" {each.flag} │" not in seen] == []
    assert options.OPTIONS["gate"].help in seen
    for default in ("timeout │ 30m", "deliver │ new", "access │ inherit", "memory │ no"):
        assert default in seen


async def test_a_choice_is_stepped_or_picked_from_its_list(ui, add, store):
    add("one")
    async with ui() as user:
        await user.press("e")
        await user.fill(notify_on="  ")
        await user.fill(enabled="")
        await user.press("enter", "up", "enter", "q", "1", "ctrl+s", sees="Changed one.")
    job = lookup.find(store, "one")
    assert (job.spec.notify_on, job.state) == ("failure", "enabled")


async def test_a_refusal_loses_nothing_and_goes_to_its_field(ui, store):
    async with ui() as user:
        await user.press("n")
        await user.fill(
            name="one",
            when="1h",
            prompt="line 1\nline 22\b",
            agent=" " * (NAMES.index("shell") + 1),
            timeout="soon",
        )
        await user.fill(memory=" ")
        await user.press("ctrl+s")
        await user.sees("timeout: ", "timeout █ soon")
        assert jobs.names(store) == []
        await user.fill(timeout="90s")
        await user.press("ctrl+s", sees="Added one.")
    spec = lookup.find(store, "one").spec
    assert (spec.prompt, spec.timeout, spec.memory, spec.when) == ("line 1\nline 2", "1m30s", True, "1h")


async def test_leaving_with_unsaved_text_asks_first(ui):
    async with ui() as user:
        await user.press("n", "ctrl+p", "q", "1")
        await user.press("escape", sees="Leave, and lose what you typed?")
        await user.press("n", "ctrl+c", sees="Quit, and lose what you typed?")
        await user.press("escape", sees="name █ q1")
        await user.press("escape", "y", sees="Welcome")


async def test_a_paste_is_text_and_never_keys(ui, add, store):
    add("one", "old ")
    async with ui() as user:
        user.app.post_message(events.Paste("rq "))
        await user.type("e\t")
        user.app.post_message(events.Paste("first\n\tsecond"))
        await user.sees("second")
        await user.fill(check="")
        user.app.post_message(events.Paste("make\ntest"))
        await user.press("ctrl+s", sees="Changed one.")
    job = lookup.find(store, "one")
    assert (job.spec.prompt, job.spec.check) == ("old first\n\tsecond", "make test")
    assert (job.state, job.last_run) == ("disabled", None)


async def test_a_long_paste_scrolls_and_can_be_undone(ui):
    async with ui() as user:
        await user.type("n\t\tstart")
        user.app.post_message(events.Paste("".join(f"\nline {n}" for n in range(30))))
        await user.sees("line 29")
        await user.press("ctrl+z", sees="prompt █ start █ █")
        await user.press("ctrl+y", sees="line 29")


async def test_an_edit_sends_only_what_was_changed(ui, add, store):
    before = add("one", "a\r\nb\x0c\x1b[2J\n", when="in 3 hours", enable=True, env={"A": "1"})
    async with ui() as user:
        await user.type("e\t")
        assert "\x1b" not in user.screen
        operations.change(store, "one", {"check": "made elsewhere"}, clock.now())
        await user.fill(retries="2")
        await user.press("ctrl+s", sees="Changed one.")
    after = lookup.find(store, "one")
    assert after.spec == before.spec._replace(check="made elsewhere", retries=2)
    assert (after.state, after.next_at) == ("enabled", before.next_at)


async def test_secrets_are_kept_removed_and_added_without_being_shown(ui, add, store):
    first, second = (f"json://127.0.0.1:9/{SECRET}{n}" for n in "ab")
    add("one", env={"KEPT": SECRET, "GONE": SECRET}, notify=[first, second])
    async with ui((120, 60)) as user:
        await user.press("enter", sees="GONE, KEPT")
        seen = user.screen
        await user.press("e")
        await user.fill(env=f"KEPT NEW='a {SECRET}")
        seen += user.screen
        await user.type("'")
        await user.fill(notify=f"json://127.0.0.1:9/***2 json://127.0.0.1:9/{SECRET}c")
        seen += user.screen
        await user.press("ctrl+s", sees="Changed one.")
    assert "hunter" not in seen and "NEW=••" in seen
    spec = lookup.find(store, "one").spec
    assert spec.env == {"KEPT": SECRET, "NEW": f"a {SECRET}"}
    assert spec.notify == (second, f"json://127.0.0.1:9/{SECRET}c")


async def test_a_profile_is_made_changed_and_deleted(ui, add, store):
    async with ui() as user:
        await user.type("6n")
        await user.fill(name="work", agent=" ", env=f"KEY={SECRET}", wrapper="op run --")
        await user.press("ctrl+s")
        await user.sees("work pi KEY", "wrapper op run --")
        await user.type("nwork")
        await user.press("ctrl+s", sees='there is a profile "work" already')
        await user.press("escape", "escape", "y", "enter")
        await user.fill(model="m1")
        assert not user.has(SECRET)
        await user.press("ctrl+s", sees="work pi m1")
        assert settings.all_profiles(store)["work"].env == {"KEY": SECRET}
        add("user", profile="work", agent=None)
        await user.press("ctrl+d", "y", sees="is used by user")
        operations.delete(store, "user", clock.now())
        await user.press("ctrl+d", "y", sees="No profiles.")


async def test_a_setting_is_refused_changed_and_unset(ui, store):
    async with ui() as user:
        await user.type("7/parallel\n\nx\n")
        await user.sees('"4x" is not a whole number', "4x")
        await user.type("\b2\n", sees="max-parallel is 42.")
        await user.press("ctrl+d", "y", sees="Unset max-parallel.")
    assert settings.get(store, "max-parallel") == "4"


async def test_secret_settings_are_never_shown(ui, store):
    values = {"heartbeat": f"https://127.0.0.1:9/{SECRET}", "temporal-api-key": SECRET}
    async with ui() as user:
        for name, value in values.items():
            await user.type(f"7/{name}\n\n{value}", sees="••••")
            assert not user.has("hunter")
            await user.type("\n")
            await user.sees(f"{name} is")
            await user.type("\n", sees="this replaces what is stored")
            assert not user.has("hunter") and settings.get(store, name) == value
            await user.press("escape", "escape")


async def test_a_field_that_was_changed_elsewhere_too_is_not_overwritten_unasked(ui, add, store):
    old, theirs, mine = (f"json://127.0.0.1:9/{SECRET}{n}" for n in "abc")
    add("one", "old", notify=[old], env={"A": "1"})
    async with ui() as user:
        await user.press("e")
        await user.fill(prompt="mine", notify=f"json://127.0.0.1:9/***1 {mine}", env="A B=2")
        elsewhere = {"prompt": "theirs", "notify": [theirs], "env": {"C": "3"}}
        edited = operations.change(store, "one", elsewhere, clock.now()).job
        await user.press("ctrl+s")
        await user.rests()
        assert lookup.find(store, "one").spec == edited.spec
        await user.sees("changed elsewhere since this form opened: prompt, notify.")
        await user.press("ctrl+s", sees="Changed one.")
    spec = lookup.find(store, "one").spec
    assert (spec.prompt, spec.notify, spec.env) == ("mine", (old, mine), {"A": "1", "B": "2", "C": "3"})


async def test_a_profile_that_was_changed_or_deleted_elsewhere_is_not_overwritten_unasked(ui, store):
    config.put_profile(store, "work", {"agent": "pi", "access": "read", "args": "--old"})
    async with ui() as user:
        await user.type("6\n")
        await user.fill(args="--old --mine")
        theirs = config.put_profile(store, "work", {"args": "--old --theirs"})
        await user.press("ctrl+s")
        await user.rests()
        assert list(settings.all_profiles(store)["work"].args) == list(theirs.args)
        await user.sees("changed elsewhere since this form opened: args.")
        await user.press("ctrl+s", sees="Saved work.")
        await user.type("\n")
        await user.fill(model="m1")
        config.delete_profile(store, "work")
        await user.press("ctrl+s")
        await user.rests()
        assert not settings.all_profiles(store)
        await user.sees('the profile "work" was deleted')


async def test_a_new_time_for_a_job_that_is_done_leaves_it_off_as_the_form_says(ui, add, store, matins):
    add("one", when="in 1 second", enable=True)
    matins.start("serve")
    matins.until(lambda: lookup.find(store, "one").state == "done")
    async with ui() as user:
        await user.press("a", "e", sees="enabled │ no")
        await user.fill(when="in 3 hours")
        await user.press("ctrl+s", sees="Changed one.")
        assert lookup.find(store, "one").state == "disabled"
        await user.sees("It is disabled.")


@pytest.mark.parametrize("typed", ["AUTH=Bearer ", "KEY= ", "KEY = ", "kept "])
async def test_a_secret_that_a_space_parts_from_its_name_is_not_shown(ui, add, typed):
    add("one", env={"kept": "1"})
    async with ui() as user:
        await user.press("e")
        await user.fill(env=f"kept HOME lower=1 {typed}{SECRET} NE")
        await user.sees("kept HOME lower=• ", " NE")
        assert not user.has("hunter")
        await user.press("backspace", "backspace", "ctrl+s", sees="env: ")
        assert not user.has("hunter")
