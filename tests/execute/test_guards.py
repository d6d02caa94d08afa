"""Gates, checks, retries, worktrees and memory."""

import subprocess

import psutil
import pytest

from matins import clock
from matins.engine import tick
from matins.service import operations
from matins.store import runs
from tests.rig import agents
from tests.rig.model import Reply


def pi_job(matins, server, *flags, when="manual", **options):
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Go.", "--when", when, *flags, **options)


@pytest.mark.parametrize(
    ("gate", "status", "reason"),
    [
        ("echo news", "ok", None),
        ("exit 1", "skipped", "gate"),
        ("echo 'Traceback' >&2; exit 1", "failed", "gate"),
        ("exit 2", "failed", "gate"),
        ("no-such-command", "failed", "gate"),
    ],
)
def test_a_broken_gate_is_not_a_quiet_day(matins, gate, status, reason):
    matins.shell("a", 'cp "$MATINS_INPUT" got', "--gate", gate)
    [run] = matins.json("run", "a", status=int(status == "failed"))
    assert (run["status"], run["reason"]) == (status, reason)
    assert [path.read_text() for path in matins.folder.glob("got")] == ["news\n"] * (status == "ok")


def test_a_day_of_five_minute_slots_with_two_changes_starts_the_agent_twice(matins, server, store):
    watched = matins.folder / "watched"
    watched.write_text("at first")
    pi_job(matins, server, "--if-changed", "cat watched", when="5m")
    matins("run", "a")
    server.play(["Seen."])
    began = clock.now()
    operations.enable(store, "a", began)
    for slot in range(1, 289):
        if slot in (100, 200):
            watched.write_text(f"change {slot}")
        tick.advance(store, began + slot * 5 * clock.MINUTE)
        matins.until(lambda: not runs.running(store))
    assert ["change 100" in asked.text for asked in server.requests] == [True, False]
    story = [(run["reason"], run["count"]) for run in matins.json("log")[1:]]
    assert story == [("gate", 99), (None, 1), ("gate", 99), (None, 1), ("gate", 88)]


def test_a_stored_value_in_a_gates_output_reaches_the_script_and_its_retry_and_no_record(matins):
    flags = ["--env", "OUT=/srv/reports", "--gate", "echo $OUT/today", "--retries", "1"]
    matins.shell("a", 'tee -a got < "$MATINS_INPUT"; exit 1', *flags)
    shown = matins("run", "a", status=1).stdout + matins("log", "--json").stdout
    assert (matins.folder / "got").read_text() == "/srv/reports/today\n" * 2
    assert "***/today" in shown and "/srv/reports" not in shown


def test_a_change_is_offered_again_until_a_run_ends_ok(matins):
    matins.shell("a", "[ -e fine ]", "--if-changed", "echo same")
    reasons = [matins.json("run", "a", status=None)[0]["reason"] for _ in range(2)]
    (matins.folder / "fine").touch()
    assert reasons + [matins.json("run", "a")[0]["reason"] for _ in range(2)] == [
        "agent",
        "agent",
        None,
        "gate",
    ]


def test_a_failing_check_fails_the_run_and_a_retry_in_the_same_session_mends_it(matins, server):
    pi_job(matins, server, "--check", "cat report.txt", "--retries", "1")
    server.play(["All done!", Reply(calls=[agents.write("pi", "report.txt", "here")]), "Now it is."])
    matins("run", "a")
    first, second = matins.json("log")
    assert (first["status"], first["reason"], first["finalText"]) == ("failed", "check", "All done!")
    assert (second["status"], second["triggerKind"], second["attempt"]) == ("ok", "retry", 2)
    assert second["sessionId"] == first["sessionId"]
    assert server.requests[1].assistant == ["All done!"] and "No such file" in server.requests[1].user[-1]


def test_a_slot_that_met_no_network_is_retried_with_what_its_gate_took(matins, server):
    (matins.folder / "queue").write_text("the one ticket")
    pi_job(
        matins, server, "--gate", "cat queue && rm queue", "--enable", when="in 1h", at="2030-01-01T00:00:00Z"
    )
    server.play([Reply("Overloaded", status=529)])
    matins("tick", at="2030-01-01T01:00:01Z")
    matins.settled()
    server.play(["Done."])
    matins("tick", at="2030-01-01T01:05:00Z")
    log = matins.settled(count=2)
    assert [(run["reason"], run["attempt"]) for run in log] == [("network", 1), (None, 2)]
    assert log[0]["dueAt"] == log[1]["dueAt"] and "the one ticket" in server.requests[0].text
    assert matins.json("get", "a")[0]["state"] == "done"


@pytest.mark.parametrize("second", ["second ticket", ""])
def test_a_slot_that_takes_a_retrys_place_asks_its_gate_and_has_its_own_retries(matins, second):
    queue, flags = matins.folder / "queue", ["--gate", "grep . queue && : > queue", "--retries", "1"]
    script = 'cp "$MATINS_INPUT" got; exit 3'
    matins.shell("a", script, *flags, "--enable", when="daily at 01:00", at="2030-01-01T00:00:00Z")
    for count, (when, ticket) in enumerate(
        [("01T01:00", "first ticket"), ("02T01:00", second), ("02T01:05", "")]
    ):
        queue.write_text(ticket)
        matins("tick", at=f"2030-01-{when}:01Z")
        assert len(matins.settled(count=count + 1)) == count + 1
        matins.close()  # A dispatcher that was left would see to the retry, on its own clock.
    assert (matins.folder / "got").read_text().split() == f"first ticket {second}".split()


def test_memory_reaches_the_next_run_under_read_access(matins, server):
    pi_job(matins, server, "--memory", "--access", "read")
    server.play(["Two are flaky.\n<memory>test_a failed once</memory>", "No change."])
    assert matins.json("run", "a")[0]["finalText"] == "Two are flaky."
    for asked in (1, 2):
        matins("run", "a")
        assert "test_a failed once" in server.requests[asked].user[0]
    assert "Two are flaky." in server.requests[1].user[0] and "No change." in server.requests[2].user[0]


def test_reply_goes_on_in_the_last_runs_session(matins, server):
    pi_job(matins, server, "--check", "mkdir passes-once")
    server.play(["Three commits.", "The second."])
    assert "has no finished run" in matins("reply", "a", "Which?", status=1).stderr
    [first], [second] = matins.json("run", "a"), matins.json("reply", "a", "Which broke it?")
    assert (second["triggerKind"], second["sessionId"]) == ("reply", first["sessionId"])
    assert server.requests[1].user == ["Go.", "Which broke it?"]


def test_a_reply_is_never_given_to_another_agent_than_the_sessions(matins, server):
    pi_job(matins, server)
    matins("run", "a")
    matins("edit", "a", "--agent", "shell", "--model", "", "--prompt", "true")
    [run] = matins.json("reply", "a", "touch nothing", status=1)
    assert "the session is pi's" in run["error"] and not (matins.folder / "nothing").exists()


@pytest.fixture
def git(matins):
    def run(*args):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", *args]
        return subprocess.check_output(command, cwd=matins.folder, env=matins.env, text=True)

    (matins.folder / "code").write_text("committed\n")
    run("init", "-q", "-b", "main")
    run("add", "code")
    run("commit", "-qm", "First")
    (matins.folder / "code").write_text("the user's own work\n")
    return run


def untouched(matins, git):
    own = (matins.folder / "code").read_text() == "the user's own work\n"
    return own and git("status", "--porcelain", "--branch") == "## main\n M code\n"


def test_a_worktree_keeps_changes_on_a_branch_and_goes_if_there_are_none(matins, git):
    matins.shell("reads", "cat code", "--worktree")
    matins.shell("writes", "echo more >> code; echo new > added", "--worktree")
    [read], [wrote] = matins.json("run", "reads"), matins.json("run", "writes")
    assert (read["finalText"], read["worktree"]) == ("committed", None)
    assert wrote["worktree"]["diffstat"] == "2 files changed, 2 insertions(+)"
    assert git("branch", "--format=%(refname:short)").split() == ["main", wrote["worktree"]["branch"]]
    assert git("show", wrote["worktree"]["branch"] + ":added") == "new\n"
    assert untouched(matins, git)


@pytest.mark.parametrize("how", ["killed", "interrupted"])
def test_a_worktree_run_that_is_ended_keeps_its_work_and_leaves_the_checkout(matins, git, how):
    matins.shell("a", 'echo half > code; touch "$HOME/up"; sleep 600', "--worktree")
    matins("run", "a", "--detach")
    matins.until((matins.user_home / "up").exists)
    matins("kill", "a") if how == "killed" else psutil.Process(matins.json("log")[0]["runnerPid"]).kill()
    [run] = matins.settled()
    assert run["reason"] == how and git("show", run["worktree"]["branch"] + ":code") == "half\n"
    assert untouched(matins, git)
