"""The whole path: the command line, real runners, a real agent, real cron and a real session bus."""

import sys
import time

from matins import clock
from matins.service import operations
from matins.service.rules import Actor
from tests.rig.cron import private_cron
from tests.rig.model import Reply
from tests.rig.webhook import TOKEN, notification_daemon, session_bus

HOSTILE = '-u "it\'s" $(touch pwned) `id` \x1b[31mred\x1b[0m \x1b]0;title\x07 [bold]x[/] <b>&amp; C:\\new @everyone é'
PLAIN = '-u "it\'s" $(touch pwned) `id` red \\x1b]0;title\\x07 [bold]x[/] <b>&amp; C:\\new @everyone é'


def at_hour(matins, hour):
    """A tick just after an hourly slot, and all that it starts."""
    matins("tick", at=f"2031-03-01T{hour:02}:30:05Z")
    matins.until(lambda: not matins.processes())


def hourly(matins, name, *flags):
    matins("add", name, *flags, "--when", "30 * * * *", "--tz", "UTC", "--enable", at="2031-03-01T00:00:00Z")


def test_six_failures_and_a_success_are_two_messages(matins, hook):
    script = "test -e mended || { echo the disk is full >&2; exit 3; }"
    hourly(matins, "backup", "--agent", "shell", "--prompt", script, "--notify", hook.url())
    for hour in range(6):
        at_hour(matins, hour)
    assert "backup is failing (agent)" in matins().stdout
    (matins.folder / "mended").touch()
    at_hour(matins, 6)
    assert [run["status"] for run in matins.json("log")] == ["failed"] * 6 + ["ok"]
    assert hook.titles == ["backup failed: agent", "backup recovered"]
    assert "the disk is full" in hook.messages[0]["message"]
    assert [(entry["kind"], entry["count"]) for entry in matins.json("inbox")] == [("failure", 6)]


def test_an_agents_answer_arrives_as_plain_text_and_silence_does_not(matins, hook, server):
    server.play([Reply("[SILENT]"), Reply(HOSTILE)])
    pi = matins.use("pi", server)
    matins("config", "set", "notify", hook.url())
    hourly(matins, "news", *pi.flags, "--prompt", "Any news?")
    at_hour(matins, 0)
    assert (matins.json("log")[0]["finalText"], hook.requests) == ("[SILENT]", 0)
    at_hour(matins, 1)
    assert [(message["title"], message["message"]) for message in hook.messages] == [("news", PLAIN)]
    assert "\x1b" not in matins().stdout
    assert PLAIN in matins("inbox").stdout
    assert "Nothing unread" in matins("inbox").stdout
    assert not (matins.folder / "pwned").exists()


def test_a_receiver_that_was_down_gets_the_message_at_a_later_tick(matins, hook):
    hook.down()
    matins("config", "set", "notify", hook.url())
    matins.shell("hello", "echo hi", "--notify-on", "always")
    matins("run", "hello")
    matins.until(lambda: not matins.processes())
    shown = [matins(*words).stdout for words in ([], ["--json"], ["notify"], ["notify", "--json"])]
    shown.append(matins("notify", "test", status=1).stdout)
    assert all("no connection" in text and TOKEN not in text for text in shown)
    hook.up()
    matins.until(lambda: matins("tick") and hook.messages and not matins.processes())
    assert (hook.titles, matins.json("log")[0]["status"]) == (["hello"], "ok")
    assert matins.json("notify")[-1]["unsent"] == 0


def test_a_detached_run_notifies_as_a_scheduled_one_and_a_watched_run_does_not(matins, hook):
    matins.shell("backup", "exit 3", "--notify", hook.url())
    matins("run", "backup", status=1)
    (detached,) = matins.json("run", "backup", "--detach", status=None)
    matins.until(lambda: hook.messages and not matins.processes())
    assert [message["run"]["runId"] for message in hook.messages] == [detached["runId"]]


def test_no_command_line_holds_the_url_while_it_is_sent_to(matins, hook):
    hook.stall.set()
    matins.shell("hello", "echo hi", "--notify-on", "always", "--notify", hook.url())
    matins("run", "hello")
    matins.until(lambda: hook.requests)
    senders = matins.processes()
    assert senders and not [each for each in senders if TOKEN in repr((each.cmdline(), each.environ()))]


def test_a_run_started_by_cron_reaches_the_desktop(tmp_path):
    with session_bus(tmp_path) as bus, notification_daemon(bus) as shown, private_cron(tmp_path) as cron:
        time.sleep(1.1)  # Debian's cron overlooks a crontab written in the second in which it started.
        (cron.home / "answer").write_text(HOSTILE)
        add = [sys.executable, "-m", "matins", "add", "news", "--agent", "shell", "--prompt", "cat answer"]
        # Too far ahead for `add` to leave a dispatcher, so only cron can start it.
        when = ["--when", "+75s", "--notify-on", "always", "--enable"]
        cron.run([*add, *when], env={"DBUS_SESSION_BUS_ADDRESS": bus})
        assert b"python" not in cron.run(["ps", "-o", "comm=", "-N", "-p", "1"]).stdout
        cron.run(["sh", "-c", "while crontab -l | grep -q matins; do sleep 0.5; done"])
        assert shown == [("matins", "news", PLAIN.replace("<b>&", "&lt;b&gt;&amp;"))]
        assert not (cron.home / "pwned").exists()


def test_a_bus_with_no_desktop_leaves_nothing_to_retry(matins, tmp_path):
    with session_bus(tmp_path) as bus:
        for name, screen, unsent in (("server", {}, 0), ("laptop", {"WAYLAND_DISPLAY": "none"}, 1)):
            matins.env |= {"DBUS_SESSION_BUS_ADDRESS": bus, **screen}
            matins.shell(name, "echo hi", "--notify-on", "always")
            matins("run", name)
            matins.until(lambda: not matins.processes())
            assert [(each["address"], each["unsent"]) for each in matins.json("notify")] == [
                ("desktop", unsent)
            ]


def test_with_nowhere_to_send_there_is_the_inbox(matins):
    assert "matins add" in matins().stdout
    assert "config set notify URL" in matins("notify", "test", status=1).stderr
    matins.shell("hello", "echo hi", "--notify-on", "always")
    matins("run", "hello", "--detach")
    matins.settled()
    assert matins.json("notify") == []
    matins("inbox", "--keep")
    matins("inbox", env={"MATINS_RUN_ID": "some-run"})
    assert [entry["text"] for entry in matins.json("inbox", "hello")] == ["hi"]
    assert matins.json("inbox", "--clear") == [{"cleared": 1}]
    assert (matins.json("inbox"), len(matins.json("inbox", "--all"))) == ([], 1)
    assert 'did you mean "hello"' in matins("inbox", "helo", status=2).stderr
    matins("inbox", "--limit", "0", status=2)


def test_notify_test_and_the_tick_reach_their_addresses(matins, hook):
    matins("config", "set", "heartbeat", hook.url("http"))
    matins.shell("hello", "true", "--notify", hook.url())
    assert [each["sent"] for each in matins.json("notify", "test", "hello")] == [True, True]
    assert (hook.titles, len(hook.pings)) == (["matins test"], 1)
    matins("tick")
    matins.until(lambda: len(hook.pings) == 2)


def test_two_jobs_on_an_account_that_hit_its_limit_are_one_alert(matins, hook, server):
    server.play(
        [Reply("Usage limit reached. Try again in 9 hours.", status=429, headers={"x-should-retry": "false"})]
    )
    pi = matins.use("pi", server)
    matins("config", "set", "notify", hook.url())
    for name in "ab":
        hourly(matins, name, *pi.flags, "--prompt", name)
    for hour in range(2):
        at_hour(matins, hour)
    assert {(run["jobId"], run["reason"]) for run in matins.json("log")} == {("a", "quota"), ("b", "quota")}
    (title,) = hook.titles
    assert title.endswith(" is on hold: quota")


def test_two_jobs_over_the_days_budget_are_one_alert(matins, hook, server):
    pi = matins.use("pi", server)
    matins("config", "set", "notify", hook.url())
    matins("config", "set", "budget-day", "50 tokens")
    for name in "ab":
        hourly(matins, name, *pi.flags, "--prompt", name, "--notify-on", "failure")
    for hour in range(3):
        at_hour(matins, hour)
    assert {run["jobId"] for run in matins.json("log") if run["status"] == "skipped"} == {"a", "b"}
    assert hook.titles == ["The budget of all jobs for 2031-03-01 is spent"]


def test_a_missed_one_shot_and_a_job_that_waits_for_review_are_announced(matins, store, hook):
    matins("config", "set", "notify", hook.url())
    matins.shell("once", "true", "--enable", when="2031-02-01T00:00:00Z", at="2031-01-01T00:00:00Z")
    changes = {"prompt": "true", "when": "1h", "agent": "shell"}
    operations.create(store, "risky", changes, clock.now(), enable=True, actor=Actor("agent", "pi"))
    at_hour(matins, 0)
    assert hook.titles == ["risky waits for your review", "once was missed"]
    assert "risky waits for your review" in matins().stdout
    matins("enable", "risky")
    assert [entry["kind"] for entry in matins.json("inbox")] == ["missed"]
