import pytest

from matins import clock
from matins.errors import BadInput
from matins.pi import reminders
from matins.pi.session import Session

NOON = 1799064000000


@pytest.mark.parametrize(
    ("name", "typed", "when", "text"),
    [
        ("remind", "10m check the build", "in 10m", "check the build"),
        ("remind", "10 min check", "in 10 min", "check"),
        ("remind", "1h 30m a cup of tea", "in 1h 30m", "a cup of tea"),
        ("remind", "me in 2 hours to call", "in 2 hours", "call"),
        ("remind", "me in 10 minutes to check the tests", "in 10 minutes", "check the tests"),
        ("remind", "me to look at the log in 10 minutes", "in 10 minutes", "look at the log"),
        ("remind", "me to log in tomorrow at 9am.", "tomorrow at 9am", "log in"),
        ("remind", "10m today is the day to ship", "in 10m", "today is the day to ship"),
        ("remind", "tomorrow at 9am the report", "tomorrow at 9am", "the report"),
        ("remind", "10m 3 tests are left\nsee the log", "in 10m", "3 tests are left\nsee the log"),
        ("remind", "at 5pm go home", "today at 5pm", "go home"),
        ("remind", "09:00 stand-up", "tomorrow 09:00", "stand-up"),
        ("remind", "friday 17:00 go home", "next friday 17:00", "go home"),
        ("remind", "1s only once", "in 1s", "only once"),
        ("remind", "10m a second look", "in 10m", "a second look"),
        ("remind", "in an hour call back", "in an hour", "call back"),
        ("remind", "tomorrow at 9am on the hour, go", "tomorrow at 9am", "on the hour, go"),
        ("loop", "5m once it is up, test it", "5m", "once it is up, test it"),
        ("loop", "10m first check the log", "10m", "first check the log"),
        ("loop", "10m on weekdays check", "10m on weekdays", "check"),
        ("loop", "5m for a week check", "5m for a week", "check"),
        ("remind", "10m at the desk", "in 10m", "at the desk"),
        ("remind", '"10m" 5 seconds is too slow', "in 10m", "5 seconds is too slow"),
        ("loop", "5m check the build", "5m", "check the build"),
        ("loop", "5m for 2h check", "5m for 2h", "check"),
        ("loop", "every 5 minutes 3 times check", "every 5 minutes 3 times", "check"),
        ("loop", "5m for each test, say why", "5m", "for each test, say why"),
        ("loop", "5m until the build is green, fix it", "5m", "until the build is green, fix it"),
        ("loop", "*/5 * * * * check", "*/5 * * * *", "check"),
    ],
)
def test_the_time_is_told_from_the_message(name, typed, when, text):
    assert reminders.split(name, typed, NOON, "UTC") == (when, text)


@pytest.mark.parametrize(
    ("name", "typed", "why"),
    [
        ("remind", "10m", "no message"),
        ("remind", "10 check", "needs a unit"),
        ("remind", "soon check", "does not begin with a time"),
        ("remind", "every day at 9am check", "/loop is for"),
        ("remind", "me", "does not begin with a time"),
        ("remind", "tomorrow at 9 check", "morning or evening"),
        ("loop", "1s check", "least interval"),
        ("loop", "in 5m check", "not a schedule that repeats"),
    ],
)
def test_what_cannot_be_read_is_refused(name, typed, why):
    with pytest.raises(BadInput, match=why):
        reminders.split(name, typed, NOON, "UTC")


def test_each_command_lists_and_cancels_its_own_kind_in_its_own_session(store, matins):
    here, there = (Session(store, name, None, str(matins.folder), None, print) for name in ("here", "there"))

    def say(name, args="", session=here):
        return reminders.command(session, name, args, clock.now())

    say("remind", "1h one")
    say("remind", "2h two")
    say("loop", "5m three")
    assert "there already" in say("loop", "5m three")
    say("loop", "5m elsewhere", there)

    def listed(name):
        return [line.rpartition(": ")[2] for line in say(name).splitlines()[:-1]]

    assert (listed("remind"), listed("loop"), listed("tasks")) == (
        ["one", "two"],
        ["three"],
        ["one", "two", "three"],
    )
    for args in ("cancel", "cancel loop-3", "cancel reminder-1 nope"):
        with pytest.raises(BadInput):
            say("remind", args)
    assert say("remind", "cancel 2") == "Cancelled reminder-2."
    assert say("tasks", "cancel all") == "Cancelled reminder-1, loop-3."
    assert [job["prompt"] for job in matins.json("list")] == ["elsewhere"]
