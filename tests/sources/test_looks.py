"""`--each`, `on file`, `on push` and `--folders`, through real ticks and runners."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.rig import agents
from tests.rig.model import Reply
from tests.rig.webhook import Webhook

NOTE = 'cat "$MATINS_INPUT" >> "$HOME/got"; echo >> "$HOME/got"'
START = "2030-01-01T00:00Z"


@pytest.fixture
def tick(matins):
    minutes = iter(range(10, 1440, 10))

    def once():
        minute = next(minutes)
        matins("tick", at=f"2030-01-01T{minute // 60:02}:{minute % 60:02}:05Z")
        # One runner may start the next between two looks at the processes, so the store is asked too.
        matins.until(lambda: not is_running(matins) and not matins.processes())
        got = matins.user_home / "got"
        lines = got.read_text().splitlines() if got.exists() else []
        got.unlink(missing_ok=True)
        return lines

    return once


def is_running(matins):
    with closing(sqlite3.connect(matins.home / "matins.db")) as db:
        return db.execute("SELECT 1 FROM runs WHERE status = 'running'").fetchone()


def git(folder, *args):
    command = ["git", "-c", "user.name=t", "-c", "user.email=t@localhost", "-C", folder, *args]
    return subprocess.run(
        command, check=True, capture_output=True, text=True, env={"PATH": "/usr/bin:/bin"}
    ).stdout.strip()


def repository(folder):
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "commit", "-q", "--allow-empty", "-m", "First")
    return folder


def test_each_new_line_is_one_run_and_a_quiet_poll_leaves_nothing(matins, tick):
    matins.shell("a", NOTE, "--each", "cat list", "--enable", when="10m", at=START)
    listing = matins.folder / "list"
    listing.write_bytes(b'one\r\n\n{"id": 7, "title": "old"}\none\n$(touch made)\n')
    assert tick() == ["one", '{"id": 7, "title": "old"}', "$(touch made)"]
    log = matins.json("log")
    assert [(run["triggerKind"], run["item"]) for run in log] == [
        ("event", key) for key in ("one", "7", "$(touch made)")
    ]
    listing.write_text('[{"id": 7, "title": "new"}]')
    assert tick() == [] and matins.json("log") == log and not (matins.folder / "made").exists()
    listing.write_text('one\n{"id": 8}')
    assert tick() == ['{"id": 8}']


@pytest.mark.parametrize("source", ["exit 1", "echo half; echo broken >&2; exit 3", "seq 100001"])
def test_a_source_that_fails_is_a_failure_with_an_alert_until_it_works(matins, tick, source):
    (matins.folder / "source").write_text(source)
    with Webhook() as hook:
        matins.shell(
            "a", NOTE, "--each", "sh source", "--notify", hook.url(), "--enable", when="10m", at=START
        )
        matins("tick", at="2030-01-01T00:10:01Z")
        matins.until(lambda: hook.titles == ["a failed: source"])
        matins.close()
        assert [run["reason"] for run in matins.json("log")] == ["source"]
        (matins.folder / "source").write_text("true")
        tick(), tick()
        assert hook.titles[1:] == ["a recovered"] and len(matins.json("log")) == 1
    assert "failing" not in matins(at="2030-01-01T00:21Z").stdout


def test_a_slow_source_delays_no_other_job(matins):
    matins("config", "set", "max-parallel", "1")
    matins.shell("slow", "true", "--each", "touch up; sleep 300", "--enable", when="daily at 00:01", at=START)
    matins.shell("other", "true", "--enable", when="daily at 00:02", at=START)
    matins("tick", at="2030-01-01T00:02:01Z")
    matins.until((matins.folder / "up").exists)
    assert [(run["jobId"], run["status"]) for run in matins.settled()] == [("other", "ok")]


@pytest.mark.parametrize(("flag", "first"), [("--backfill", ["1", "2"]), ("--from-now", ["new"])])
def test_more_than_a_days_worth_at_first_waits_for_a_choice(matins, tick, flag, first):
    matins.shell(
        "a", NOTE, "--each", "seq 5; cat more || true", "--per-day", "2", "--enable", when="10m", at=START
    )
    assert tick() == [] and {each["reason"] for each in matins.json("queue")} == {"backfill"}
    assert [entry["title"] for entry in matins.json("inbox")] == ["a found a backlog"]
    matins("enable", "a", flag, at="2030-01-01T00:11Z")
    (matins.folder / "more").write_text("new")
    assert tick() == first


def test_run_tries_a_job_with_a_source_on_its_first_find(matins):
    matins.shell("a", 'cat "$MATINS_INPUT"', "--each", "seq 2")
    assert matins.json("run", "a")[0]["finalText"] == "1"
    assert [(each["item"], each["reason"]) for each in matins.json("queue")] == [("2", "disabled")]
    assert matins.json("run", "a")[0]["finalText"] == "2"
    assert matins.json("run", "a")[0]["error"] == "its source has nothing new"


def test_a_file_is_an_event_once_it_has_stopped_growing_and_again_when_it_changes(matins, tick):
    (inbox := matins.folder / "My Inbox").mkdir()
    (inbox / "old.pdf").write_text("1")
    (inbox / "other.txt").write_text("1")
    matins.shell("a", NOTE, "--enable", when="on file My Inbox/*.pdf", at=START)
    for size in (1, 2):
        (inbox / "new; id.pdf").write_text("x" * size)
        assert tick() == ([str(inbox / "old.pdf")] if size == 2 else [])
    assert [tick(), tick()] == [[str(inbox / "new; id.pdf")], []]
    (inbox / "old.pdf").write_text("changed")
    assert [tick(), tick()] == [[], [str(inbox / "old.pdf")]] and len(matins.json("log")) == 3
    inbox.rename(matins.folder / "gone")
    matins("tick", at="2030-01-01T09:00Z")
    assert matins.settled(count=4)[-1]["reason"] == "source"


def test_pushes_that_wait_join_into_one_and_no_ref_of_the_persons_moves(matins, tick, tmp_path):
    remote = repository(tmp_path / "remote")
    git(matins.folder, "clone", "-q", remote, ".")
    first = git(remote, "rev-parse", "HEAD")
    matins.shell(
        "a", NOTE, "--window", "00:35-06:00", "--enable", when="on push to origin/main every 10m", at=START
    )
    assert tick() == []
    for subject in ("Second", "Third"):
        git(remote, "commit", "-q", "--allow-empty", "-m", subject)
        assert tick() == []
    said = "\n".join(tick())
    assert f"{first}..{git(remote, 'rev-parse', 'HEAD')}" in said and "Second" in said and "Third" in said
    assert len(matins.json("log")) == 1 and git(matins.folder, "rev-parse", "origin/main") == first


def test_each_repository_gets_its_proposal_and_ones_failure_stops_no_other(matins, tick, server, tmp_path):
    folders = [repository(tmp_path / "src" / name) for name in "abc"]
    (tmp_path / "src/notes").mkdir()
    (folders[0] / "broken").touch()
    git(folders[0], "add", "."), git(folders[0], "commit", "-qm", "Break")
    server.play(
        lambda asked: "Done." if asked.tool_results else Reply(calls=[agents.shell("pi", "echo 1 > fix")])
    )
    flags = (
        "--folders",
        tmp_path / "src/*",
        "--worktree",
        "--setup",
        "test ! -e broken",
        "--when",
        "daily at 00:05",
    )
    matins("add", "fix", *matins.use("pi", server).flags, "--prompt", "Fix.", *flags, "--enable", at=START)
    tick()
    assert [(run["folder"], run["reason"]) for run in matins.json("log")] == list(
        zip(map(str, folders), ["setup", None, None], strict=True)
    )
    assert sorted(each["repository"] for each in matins.json("review")) == list(map(str, folders[1:]))
    attention = " ".join(each["text"] for each in matins.json("overview")[0]["attention"])
    assert f"failing in {folders[0]}" in attention and f"fix in {folders[1]} has proposal" in attention
    assert f"[{folders[0]}]" in matins("log").stdout
    assert f"fix in {folders[0]} failed: setup" in [each["title"] for each in matins.json("inbox")]
    assert f"fix in {folders[2]}" in matins("show", "fix").stdout


def test_run_follows_each_folder_and_a_schedules_times_count_slots(matins, tick, tmp_path):
    for name in "ab":
        (tmp_path / "src" / name).mkdir(parents=True)
    script = 'basename "$PWD" | tee -a "$HOME/got"; [ "$(basename "$PWD")" = b ]'
    matins.shell("a", script, "--folders", tmp_path / "src/*", "--enable", when="every 10m 2 times", at=START)
    assert [tick(), tick(), tick()] == [["a", "b"], ["a", "b"], []]
    assert [(run["finalText"], run["status"]) for run in matins.json("run", "a", status=1)] == [
        ("a", "failed"),
        ("b", "ok"),
    ]


@pytest.mark.parametrize(
    ("when", "flags", "cause"),
    [
        ("on file", (), "names no files"),
        ("on push to --upload-pack=x", (), "cannot read"),
        ("on push", ("--each", "ls"), "cannot go with --each"),
        ("1h", ("--each", "ls", "--folders", "."), "cannot go with --folders"),
        ("every 1h from 9am to 5pm", ("--window", "23:00-07:00"), "only one of the two"),
        *(
            (when, ("--on", "q"), f'"{when[:7].strip()}" cannot go with --on')
            for when in ("on push", "on file x", "later")
        ),
        ("1h", ("--on", "q", "--folders", "."), "--folders cannot go with --on"),
    ],
)
def test_what_cannot_work_is_refused_by_name(matins, when, flags, cause):
    assert cause in matins.shell("a", "true", *flags, when=when, status=2).stderr


def test_the_options_come_from_a_markdown_file_and_go_back_to_it(matins):
    text = "---\nwhen: 1h\nagent: shell\neach: seq 2\nper-day: 200\nwindow: 11pm-7am\n---\ntrue\n"
    (matins.folder / "a.md").write_text(text)
    matins("apply", "a.md")
    [job] = matins.json("get", "a")
    assert (job["each"], job["perDay"], job["window"]) == ("seq 2", 200, "23:00-07:00")
    assert "per-day: 200" in matins("export", "a", "--to", "-").stdout


def test_an_event_reaches_its_run_though_nothing_has_changed(matins, tick):
    matins.shell("a", NOTE, "--each", "seq 3", "--if-changed", "echo same", "--enable", when="10m", at=START)
    assert tick() == ["1", "2", "3"]


def test_a_large_output_reaches_a_followers_folders_and_its_source(matins):
    for name in "xy":
        (matins.folder / name).mkdir()
    matins.shell("leader", "seq 300000")
    last = 'tail -1 "$MATINS_INPUT"'
    matins.shell("a", last, "--folders", str(matins.folder / "*"), "--enable", when="after leader")
    matins.shell("b", last, "--each", last, "--enable", when="after leader")
    matins("run", "leader", "--json")
    assert [run["finalText"] for run in matins.settled(count=4) if run["jobId"] != "leader"] == ["300000"] * 3


def test_kill_ends_the_runs_of_the_other_folders_too(matins):
    for name in "xyz":
        (matins.folder / name).mkdir()
    matins.shell("a", "touch began; sleep 60", "--folders", str(matins.folder / "*"))
    matins("run", "a", "--detach")
    matins.until((matins.folder / "x/began").exists)
    matins("kill", "a")
    assert [run["reason"] for run in matins.settled(count=3)] == ["killed"] * 3
    assert [path.parent.name for path in matins.folder.glob("*/began")] == ["x"]


def test_a_pattern_that_matches_no_folder_is_named_before_the_first_slot(matins, tmp_path):
    matins.shell("a", "true", "--folders", tmp_path / "nothing/*")
    assert "no folder matches" in matins("doctor", "a", status=None).stdout
    said = matins("run", "a", status=1).stdout
    assert "no folder matches" in said and "transcript" not in said
