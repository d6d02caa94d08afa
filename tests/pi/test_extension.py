"""The extension's tools and commands, and what it does when matins is broken."""

import json
import re
import signal
from datetime import UTC, datetime
from pathlib import Path

import psutil

from matins.setup import extension
from tests.rig.model import Call, Reply
from tests.sessions.terminal import until


def create(**fields):
    return Reply(calls=[Call("schedule_create", fields)])


def test_the_agent_creates_a_job_and_it_fires(desk):
    job = {"id": "recap", "prompt": "Sum up the day.", "when": "+1s"}
    desk.server.play([create(**job | {"when": "thrusday at 9am"}), create(**job), "Scheduled."])
    assert desk.headless("-p", "schedule it").stdout.strip() == "Scheduled."
    refused, made = desk.server.requests[2].tool_results
    assert 'did you mean "thursday"' in refused
    assert [json.loads(made)[key] for key in ("enabled", "model", "createdBy")] == [True, "mock/m1", "pi"]

    desk.server.play([create(**job | {"id": "nested"}), "A quiet day."])
    desk.matins.start("serve")
    (run,) = desk.matins.settled()
    assert (run["status"], run["finalText"]) == ("ok", "A quiet day.")
    assert "a run may not create jobs" in desk.server.requests[1].tool_results[0]


def test_a_tool_call_takes_a_line_or_two_until_it_is_expanded(desk):
    job = {"id": "recap", "prompt": "Sum up\nthe 日本語 day.\x1b]0;x\x07" * 30, "when": "daily at 02:00"}
    others = [Reply(calls=[Call(f"schedule_{name}", {})]) for name in ("list", "log")]
    deleting = Reply(calls=[Call("schedule_delete", {"id": "recap"})])
    desk.server.play([create(**job | {"when": "thrusday"}), create(**job), *others, deleting, "Scheduled."])
    pi = desk.open("schedule it", width=80)
    screen = pi.shows("Scheduled.")
    lines = [line.strip() for line in screen.splitlines()]
    at = next(
        at for at, line in enumerate(lines) if line.startswith("schedule_create recap · daily at 02:00")
    )
    assert re.fullmatch(r"enabled, every day at 02:00.*, next \w+ \w+ \d+ 02:00", lines[at + 1])
    pi.shows("schedule_list 1 job: recap schedule_log no runs schedule_delete recap deleted")
    assert "thursday" in screen and "{" not in screen
    pi.press("C-o")
    pi.shows('"deleted": true')


def test_tick_and_cron_with_completion(desk):
    matins = desk.matins
    matins.shell("nightly", r"printf 'fine\033]0;x\007'", when="daily at 02:00")
    pi = desk.open()
    pi.shows("matins: 0 enabled")
    pi.type("/cron ena")
    pi.shows("switch a job on")
    pi.press("Tab")
    pi.type(" ni")
    pi.shows("→ nightly")
    pi.press("Tab")
    pi.shows("/cron enable nightly")
    pi.press("Enter")
    assert "02:00 nightly" in pi.shows("matins: 1 enabled, next").splitlines()[-1]
    for line, answer in [
        ("/tick run nightly", r"nightly: ok. fine\x1b"),
        ("/tick show nightly", "> printf"),
        ("/tick log nightly --limit 1", "OUTCOME"),
        ("/tick get nightly", "daily at 02:00"),
        ("/cron status", "1 enabled, 0 disabled"),
        ("/tick lgo", 'did you mean "log"?'),
        ("/tick show nightly --follow", "needs a terminal of its own"),
        ("/tick disable nightly", "matins: 0 enabled"),
    ]:
        pi.enter(line)
        pi.shows(answer)
    matins.shell("slow", "sleep 600")
    pi.enter("/tick run slow")
    pi.shows("slow is running")
    pi.enter("/tick kill slow")
    pi.shows("slow: failed: killed")
    pi.enter("/tick delete slow nightly")
    matins.until(lambda: not matins.json("list"))


def test_later_puts_a_chore_in_the_backlog(desk):
    hour = (datetime.now(UTC).hour + 12) % 24
    desk.env["TZ"] = "UTC"
    desk.matins("config", "set", "later-window", f"{hour:02}:00-{hour:02}:30")
    said = desk.headless("-p", "/later", "/later fix the flaky login test").stderr
    (job,) = desk.matins.json("list")
    assert [job[key] for key in ("prompt", "when", "agent", "model", "enabled")] == [
        "fix the flaky login test",
        "later",
        "pi",
        "mock/m1",
        True,
    ]
    assert "as in /later" in said and f"{job['id']} is in the backlog" in said


def test_two_copies_register_once(desk, tmp_path):
    desk.configure(packages=[desk.extension, extension.install(str(tmp_path / "other"))])
    pi = desk.open()
    for _ in range(2):
        pi.enter("/tasks")
        assert "onflict" not in pi.shows("This session has no reminders or loops.")
        pi.enter("/reload")
        pi.shows("Reloaded")
    assert len(pi.process.children()) == 1


def test_with_matins_missing_pi_works_and_says_why_once(desk):
    setup = Path(desk.extension, "setup.json")
    setup.write_text(json.dumps(json.loads(setup.read_text()) | {"python": "/nowhere/python"}))
    pi = desk.talk()
    pi.enter("again")
    assert pi.shows("again Noted.").count("matins cannot start") == 1
    assert "/nowhere/python" in pi.screen


def test_with_the_store_unreadable_pi_works_and_says_why_once(desk):
    store = desk.matins.home / "matins.db"
    store.write_text("not a database, " * 100)
    pi = desk.talk()
    pi.enter("again")
    assert pi.shows("again Noted.").count("cannot use the store") == 1
    assert store.read_text() == "not a database, " * 100
    store.unlink()
    pi.drops("matins: not working")
    pi.enter("/remind 1s mended")
    pi.shows("mended Noted.")


def test_a_bridge_that_is_killed_is_replaced(desk):
    pi = desk.talk()
    (bridge,) = pi.process.children()
    bridge.send_signal(signal.SIGKILL)
    until(lambda: not psutil.pid_exists(bridge.pid))
    pi.enter("/remind 1s still here")
    pi.shows("still here Noted.")


def test_an_old_copy_is_brought_up_to_date_when_pi_starts(desk):
    setup = Path(desk.extension, "setup.json")
    current = setup.read_text()
    setup.write_text(json.dumps(json.loads(current) | {"tools": []}))
    desk.headless("-p", "hello")
    assert setup.read_text() == current


def test_a_torn_last_line_does_not_pass_for_another_writer(desk):
    desk.headless("-p", "hello")
    with desk.session_file.open("a") as file:
        file.write('{"type":"message","id":"0a1b2c3d","parentId":"')
    assert desk.headless("--continue", "-p", "again").stdout.strip() == "Noted."
