"""What a queue's job owes: inputs, events, retries, and a run that was given up too soon."""

import signal

from tests.rig.webhook import Webhook

ON = ("--on", "q")
NOTE = 'cat "$MATINS_INPUT" >> got; echo >> got'


def test_inputs_and_events_run_once_each_and_what_failed_can_be_retried(fleet, laptop, box):
    fleet.worker(box, "--allow-shell")
    laptop.shell("given", f"{NOTE}; test -e mended", *ON, "--enable")
    laptop("pause", "given")
    for text in "121":
        laptop("run", "given", "--input", "-", "--key", text, input=text)
    assert [(each["item"], each["reason"]) for each in laptop.json("queue")] == [
        ("1", "paused"),
        ("2", "paused"),
    ]
    assert "on a queue" in laptop("run", "given", "--input", "-", input="x" * 70_000, status=2).stderr
    laptop("resume", "given")
    assert [run["item"] for run in laptop.settled("given", count=2)] == ["1", "2"]
    (fleet.folder / "mended").touch()
    assert laptop.json("retry", "given")[0]["status"] == "ok"

    (fleet.folder / "list").write_text("a\nb\n")
    laptop.shell("each", NOTE, *ON, "--each", "echo >> looks; cat list", "--enable", when="5s")
    laptop.settled("each", count=2)
    (fleet.folder / "list").write_text("b\nc\n")
    looks = (fleet.folder / "looks").stat().st_size
    laptop.until(lambda: (fleet.folder / "looks").stat().st_size > looks + 1)
    assert [run["item"] for run in laptop.settled("each", count=3)] == ["a", "b", "c"]
    assert (fleet.folder / "got").read_text().split() == list("122abc")


def test_a_worker_that_was_stopped_and_continued_leaves_no_retry_and_no_alert(fleet, laptop, box):
    stopped, other = fleet.worker(box, "--allow-shell"), fleet.machine("other")
    script = "echo >> began; until [ -e go ]; do sleep 0.1; done; touch ended"
    with Webhook() as hook:
        other("config", "set", "notify", hook.url())
        laptop.shell("a", script, *ON, "--notify-on", "failure")
        laptop("run", "a", "--detach")
        laptop.until((fleet.folder / "began").exists)
        stopped.send_signal(signal.SIGSTOP)
        (fleet.folder / "go").touch()
        fleet.worker(other, "--allow-shell")
        laptop.until(lambda: hook.titles == ["a failed: interrupted"], 200)
        stopped.send_signal(signal.SIGCONT)
        laptop.until(lambda: hook.titles[1:] == ["a recovered"])
    assert [run["status"] for run in laptop.json("log")] == ["ok"] and laptop.json("queue") == []
    assert (fleet.folder / "began").read_text() == "\n"
