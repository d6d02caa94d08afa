"""/timer, with the real Pi in tmux."""

import subprocess
import threading
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.rig import agents
from tests.rig.model import Reply
from tests.sessions.terminal import until


def limit(seconds):
    return Reply("You have hit your usage limit.", status=429, headers={"retry-after": str(seconds)})


def seconds_left(job):
    return datetime.fromisoformat(job["nextAt"]).timestamp() - time.time()


def test_every_screen_of_the_wizard(desk):
    desk.env["TZ"] = "Asia/Kolkata"
    pi = desk.talk()
    pi.enter("/timer")
    pi.shows("Minutes: 300_")
    pi.type("15000")
    pi.shows("Choose 1 to 1440 minutes.")
    pi.press("Enter", "BSpace", "BSpace", "BSpace")
    pi.shows("Minutes: 15_ 15m, until")
    pi.press("Down", "Down", "Up")
    pi.shows("Minutes: 16_")
    pi.press("Enter")
    pi.shows("→ proceed")
    pi.press("Escape")
    pi.shows("Minutes: 16_")
    pi.press("Enter")
    pi.shows("→ proceed")
    pi.press("Right")
    pi.shows("→ A message of my own")
    pi.press("Left")
    pi.shows("→ proceed")
    pi.press("Down", "Enter")
    pi.shows("Timer: your message")
    pi.press("Enter")
    pi.shows("The message is empty.")
    pi.type("x" * 201)
    pi.press("Enter")
    pi.shows("The message has 201 characters")
    pi.press("C-u")
    pi.type("carry on")
    pi.press("Enter")
    rows = dict(
        line.strip().split("  ", 1) for line in pi.shows("→ Confirm").splitlines() if "  " in line.strip()
    )
    local, utc = (
        datetime.strptime(rows[key].strip(), "%a %Y-%m-%d %H:%M" + zone)
        for key, zone in (("Local time", " IST"), ("UTC", ""))
    )
    assert ((local - utc).seconds, rows["Wait"].strip(), rows["Message"].strip()) == (
        19800,
        "16m",
        "carry on",
    )

    pi.press("Right", "Enter")
    pi.shows("Minutes: 16_")
    pi.type("1440")
    pi.shows("Minutes: 1440_ 1d, until")
    pi.press("Down", "Enter")
    pi.shows("→ A message of my own: carry on")
    pi.press("Enter")
    pi.shows("Timer: your message")
    pi.press("Enter")
    pi.shows("→ Confirm")
    pi.press("Enter")
    pi.shows("timer: 23:59:")
    (job,) = desk.matins.json("list")
    assert (job["prompt"], job["deliver"], job["timeout"]) == ("carry on", "origin", "0")

    pi.enter("/reload")
    pi.shows("Reloaded")
    pi.shows("timer: 23:59:")
    pi.enter("/timer")
    (state,) = [line for line in pi.shows("A timer is running").splitlines() if "State" in line]
    pi.drops(state)
    assert "A timer is running" in pi.screen
    pi.press("Down", "Enter")
    pi.shows("Timer cancelled.")
    pi.drops("timer: 23")
    pi.enter("/timer")
    assert "Last timer" in pi.shows("State cancelled")
    pi.press("Escape")
    pi.drops("Timer: how long?")
    assert desk.matins.json("list") == []


def set_timer(desk, pi):
    pi.enter("/timer 90")
    pi.shows("→ proceed")
    pi.press("Enter")
    pi.shows("→ Confirm")
    pi.press("Enter")
    pi.shows("timer: 1:")
    return desk.matins.json("list")[0]["id"]


def test_the_three_results(desk):
    pi, go = desk.talk(), threading.Event()
    name = set_timer(desk, pi)
    desk.server.play([Reply("Finished.", until=go), "Proceeding."])
    pi.enter("long work")
    desk.matins("edit", name, "--when", "+1s")
    pi.shows("timer: dispatched")
    go.set()
    pi.shows("timer: agent resumed")
    pi.shows("proceed Proceeding.")

    name = set_timer(desk, pi)
    pi.close()
    models = desk.agent_folder / "models.json"
    models.write_text(models.read_text().replace(f'"apiKey": "{agents.KEY}", ', ""))
    pi = desk.open("--continue", "--model", "mock/m1")
    pi.shows("timer: 1:")
    desk.matins("edit", name, "--when", "+1s")
    assert "Pi is not logged in to mock" in pi.shows("timer: failed").splitlines()[-1]


def test_leaving_the_session_cancels_its_timer_and_says_so(desk):
    pi = desk.talk()
    set_timer(desk, pi)
    pi.enter("/new")
    pi.shows('The last session\'s timer is cancelled: "proceed"')
    assert desk.matins.json("list") == []

    set_timer(desk, pi)
    pi.enter("/resume")
    pi.shows("hello")
    pi.press("Enter")
    assert "Noted." in pi.shows("Resumed session")
    pi.shows("The last session's timer is cancelled")
    assert desk.matins.json("list") == []


def test_a_timer_that_meets_a_limit_has_failed_and_is_set_again_for_the_reset(desk):
    desk.configure(retry={"enabled": False})
    pi = desk.talk()
    desk.server.play([limit(7200), Reply("Bad key.", status=401), Reply(hang=True)])
    desk.matins("edit", set_timer(desk, pi), "--prompt", "carry on", "--when", "+1s")
    pi.shows('Timer set: "carry on" in 2h')
    assert desk.outcomes() == [("failed", "quota")]

    desk.matins("edit", desk.matins.json("list")[0]["id"], "--when", "+1s")
    assert "Bad key." in pi.shows("timer: failed").splitlines()[-1]
    assert (desk.outcomes()[1:], desk.matins.json("list")) == ([("failed", "auth")], [])

    desk.matins("edit", set_timer(desk, pi), "--when", "+1s")
    desk.server.wait_for(3)
    pi.shows("timer: dispatched")
    pi.close()
    assert desk.matins.settled(count=3)[2]["error"] == "Pi was stopped before the model answered"


def test_a_timer_continues_a_closed_session_and_a_pi_opened_meanwhile_loses_no_turn(desk):
    pi, go = desk.talk(), threading.Event()
    name = set_timer(desk, pi)
    pi.close()
    step = Reply("First step.", [agents.shell("pi", "echo half way")])
    desk.server.play([step, Reply("All done.", until=go), "Welcome back."])
    desk.matins("edit", name, "--when", "+1s")
    desk.matins.start("serve")
    assert desk.server.wait_for(2).user[-1] == "proceed"

    printed = desk.headless("--continue", "-p", "barging in")
    assert (printed.returncode, "Your message was not sent" in printed.stderr) == (1, True)

    pi = desk.open("--continue", "too early")
    pi.shows(f"A scheduled run of {name} is writing to this session.")
    pi.shows("→ Follow the run")
    pi.press("Enter")
    pi.shows("bash: echo half way")
    go.set()
    pi.shows("timer: agent resumed")
    pi.drops("escape goes back")
    pi.shows("Resumed session")
    assert "too early" in pi.shows("All done.")
    pi.press("Enter")
    pi.shows("Welcome back.")
    said = ["hello", "Noted.", "proceed", "First step.", "All done.", "too early", "Welcome back."]
    until(lambda: desk.turns() == said, desk.turns)
    assert desk.server.requests[-1].assistant[-1] == "All done."
    assert desk.outcomes() == [("ok", None)]


def test_a_pi_opened_on_a_running_session_can_stop_the_run(desk):
    pi = desk.talk()
    name = set_timer(desk, pi)
    pi.close()
    desk.server.play([Reply(hang=True), "Here again."])
    desk.matins("run", name, "--detach")
    desk.server.wait_for()
    pi = desk.open("--continue")
    pi.shows("Stop the run")
    pi.press("Down", "Enter")
    assert [run["reason"] for run in desk.matins.settled()] == ["killed"]
    pi.shows("Resumed session")
    pi.enter("my turn")
    pi.shows("Here again.")
    until(lambda: desk.turns()[-3:] == ["proceed", "my turn", "Here again."], desk.turns)


def test_a_usage_limit_shows_its_reset_and_presets_the_timer(desk):
    pi = desk.talk()
    pi.enter("/timer auto")
    pi.shows("no usage limit has been hit")
    desk.server.play([limit(3 * 86400)])
    pi.enter("more work")
    pi.shows("(/timer auto)")
    assert "usage limit resets" in pi.screen.splitlines()[-1]
    pi.enter("/timer")
    pi.shows("Minutes: 4320_")
    pi.shows("when the limit resets")
    pi.press("Escape")
    pi.drops("Timer: how long?")
    pi.enter("/reload")
    pi.shows("Reloaded")
    pi.enter("/timer auto")
    pi.shows('Timer set: "proceed"')
    assert seconds_left(desk.matins.json("list")[0]) == pytest.approx(3 * 86400, abs=300)


def test_auto_resume_sets_the_timer_each_time_and_drops_it_once_the_agent_answers(desk):
    desk.matins("config", "set", "auto-resume", "true")
    desk.configure(retry={"enabled": False})
    desk.server.play([limit(1), limit(7200), "Back at work."])
    pi = desk.open("hello")
    assert desk.server.wait_for(2).user[-1] == "proceed"
    (job,) = desk.matins.until(lambda: [each for each in desk.matins.json("list") if each["nextAt"]])
    assert seconds_left(job) == pytest.approx(7200, abs=300)
    pi.enter("try again")
    pi.shows("Back at work.")
    desk.matins.until(lambda: not desk.matins.json("list"))
    pi.drops("usage limit resets")


def test_without_a_screen_the_timer_is_set_reported_and_cancelled(desk):
    assert desk.headless("-p", "hello").returncode == 0
    lines = ["/timer", "/timer 0", "/timer 30", "/timer 40", "/timer", "/timer cancel", "/timer cancel"]
    said = desk.headless("--continue", "-p", *lines).stderr
    parts = ["No timer", "1 to 1440", "in 30m", "a timer already", " left", "Timer cancelled", "No timer"]
    for part in parts:
        assert part in said, said
        said = said.partition(part)[2]


@pytest.mark.parametrize(
    ("gap", "strides"),
    [(33, [1] * 10 + [5] * 12 + [10] * 21 + [30] * 7), (120, [1] * 50)],
    ids=["held", "tapped fast"],
)
def test_only_a_held_arrow_speeds_up(desk, gap, strides):
    module = (Path(desk.extension) / "timer.js").as_uri()
    script = f"""const stride = (await import("{module}")).ramp();
        console.log(Array.from({{ length: 50 }}, (_, n) => stride(1, 1000 + n * {gap})).join())"""
    printed = subprocess.check_output(["node", "--input-type=module", "-e", script], env=desk.env, text=True)
    assert list(map(int, printed.split(","))) == strides
