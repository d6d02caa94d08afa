"""A queue's results in the inbox of the machine that made the job."""

import subprocess

from tests.rig.webhook import Webhook

ON = ("--on", "q")


def entries(machine, *args):
    return [
        (each["kind"], each["text"].split("\n")[0], each["count"]) for each in machine.json("inbox", *args)
    ]


def test_each_result_reaches_the_maker_once_and_in_order_and_only_the_worker_sends_it(fleet, laptop, box):
    other = fleet.machine("other")
    with Webhook() as hook:
        for machine in (laptop, box):
            machine("config", "set", "notify", hook.url())
        fleet.worker(box, "--allow-shell")
        laptop.shell("a", "cat say", *ON, "--notify-on", "always")
        laptop.shell("b", "exit 3", *ON, "--notify-on", "always")
        other("run", "a", status=1)
        (fleet.folder / "say").write_text("hello")
        for _ in range(3):
            other("run", "a")
        other("run", "b", status=1)

        laptop("list")  # It learns of the last two records before it does of the first two.
        overview = laptop.json("overview")[0]
        assert overview["unread"] == 3
        assert [each["text"].split(" (")[0] for each in overview["attention"]] == ["b failed: agent"]
        for words in (["log"], ["status"], ["log", "a"], ["get", "b"]):
            laptop(*words)
        assert [(kind, count) for kind, _, count in entries(laptop)] == [
            ("failure", 1),
            ("answer", 3),
            ("failure", 1),
        ]
        assert entries(other) == []
        assert "hello" in laptop("inbox").stdout and entries(laptop) == []

        laptop("run", "a")
        assert entries(laptop) == []  # It was shown as it ran.
        (fleet.folder / "say").write_text("again")
        other("run", "a")
        assert entries(laptop) == [("answer", "again", 1)]
        laptop.until(lambda: len(hook.titles) >= 7)
        assert sorted(hook.titles) == ["a"] * 4 + ["a failed: agent", "a recovered", "b failed: agent"]
        assert [each["unsent"] for each in laptop.json("notify")] == [0]

    fleet.temporal.kill()
    for words, text in (([], "1 unread"), (["inbox"], "again")):
        done = laptop(*words)
        assert text in done.stdout and done.stderr.count("cannot use the Temporal server") == 1


def test_a_proposal_is_named_with_its_branch_its_worker_and_a_command_that_shows_it(fleet, laptop, box):
    repo = fleet.folder / "my repo"
    repo.mkdir()
    (box.user_home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.com\n")

    def sh(command):
        done = subprocess.run(command, shell=True, cwd=repo, env=box.env, capture_output=True, check=True)
        return done.stdout.decode()

    sh("git init -b main && git commit --allow-empty -m first")
    worker = fleet.worker(box, "--allow-shell")
    script = "echo new line > added; echo wrote it"
    laptop.shell("fix", script, *ON, "--cwd", repo, "--worktree", "--enable", when="in 2s")
    (entry,) = laptop.until(lambda: laptop.json("inbox"))
    branch = sh("git branch --format '%(refname:short)' --no-merged main").strip()
    assert f"It is the branch {branch} on the worker {worker.name}." in entry["text"]
    assert "+new line" in sh(entry["text"].partition("Read it there: ")[2])
