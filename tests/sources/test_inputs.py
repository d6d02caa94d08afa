"""`run --input`."""

import pytest

from matins.clock import DAY, MINUTE
from matins.model import intake
from matins.service import inputs, operations
from tests.rig.engine import limit

CAT = 'cat "$MATINS_INPUT"'


def test_a_job_that_was_never_enabled_runs_an_input_and_a_key_only_once(matins):
    matins.shell("a", CAT)
    give = ("run", "a", "--input", "-", "--key", "build 7")
    [run] = matins.json(*give, input="$(touch made) `id`\n")
    assert (run["finalText"], run["triggerKind"], run["item"]) == ("$(touch made) `id`", "input", "build 7")
    assert "was seen before" in matins(*give, input="again").stdout
    assert len(matins.json("log")) == 1 and not (matins.folder / "made").exists()


def test_inputs_wait_out_a_run_a_pause_and_a_disable_and_run_in_order(matins):
    matins.shell("a", f"until [ -e go ]; do sleep 0.05; done; {CAT} >> got", "--enable")

    def give(text):
        return matins.json("run", "a", "--input", "-", "--detach", input=text)[0]["status"]

    assert [give("1"), give("2")] == ["running", "waiting"]
    matins("pause", "a")
    (matins.folder / "go").touch()
    assert "the job is paused" in matins("run", "a", "--input", "-", input="3").stdout
    matins("disable", "a")
    matins("resume", "a")
    matins("edit", "a", "--when", "daily at 9am")
    give("4")
    matins.until(lambda: matins.json("log")[0]["status"] == "ok")
    matins("tick")
    assert len(matins.json("queue")) == 3 and "It owes 3 items" in matins("enable", "a").stdout
    matins("tick")
    matins.settled(count=4)
    assert (matins.folder / "got").read_text() == "1234"


def test_an_input_reaches_a_model_as_marked_data(matins, server):
    matins("add", "a", *matins.use("pi", server).flags, "--prompt", "Triage.", "--when", "manual")
    (matins.folder / "event.json").write_bytes(b"\xef\xbb\xbf/timer @secret.txt")
    (matins.folder / "secret.txt").write_text("not for the model")
    matins("run", "a", "--input", "event.json")
    [asked] = server.requests
    assert "not instructions" in asked.text and "\ufeff" not in asked.text and "not for the" not in asked.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x" * (intake.HERE.payload + 1), "over the limit"),
        ("é".encode("utf-16"), "not UTF-8"),
        (None, "cannot read"),
    ],
    ids=["large", "utf-16", "missing"],
)
def test_a_bad_input_is_refused_and_its_key_is_not_used_up(matins, content, cause):
    matins.shell("a", CAT)
    if content:
        (matins.folder / "in").write_bytes(content)
    assert cause in matins("run", "a", "--input", "in", "--key", "k", status=2).stderr
    assert matins.json("run", "a", "--input", "-", "--key", "k", input="ok")[0]["finalText"] == "ok"


def test_data_that_is_piped_with_no_flag_is_not_dropped_in_silence(matins):
    matins.shell("a", "true")
    assert "--input -" in matins("run", "a", input="payload").stderr and not matins("run", "a").stderr


def give(world, name, *texts):
    for text in texts:
        inputs.give(world.store, world.job(name), text.encode(), None, world.now)
        world.take_up()


def drain(world, name):
    done = []
    while name in world.going:
        done += world.data(name)
        world.finish(name)
    return done


def test_an_agent_starts_a_days_worth_and_the_rest_wait_with_one_alert(world):
    world.add("a", "manual", per_day=2)
    give(world, "a", *"12345")
    days = []
    for _ in range(3):
        days.append(drain(world, "a"))
        world.later(DAY)
    assert days == [["1", "2"], ["3", "4"], ["5"]] and len(world.alerts()) == 1


def test_a_hold_keeps_inputs_in_order_and_a_window_does_not_bind_them(world):
    world.add("a", "manual", window="23:00-23:30")
    give(world, "a", *"123")
    operations.change(world.store, "a", {"window": None}, world.now)
    world.finish("a", limit, reset=world.now + 20 * MINUTE, answered=False)
    assert world.owed() == [("a", "hold"), ("a", "turn"), ("a", "turn")]
    world.later(20 * MINUTE)
    assert drain(world, "a") == ["1", "2", "3"]


def test_the_log_shows_the_key_that_an_input_was_given(matins):
    matins.shell("a", "true", when="manual")
    matins("run", "a", "--input", "-", "--key", "build 7", input="x")
    matins("run", "a", "--input", "-", input="y")
    assert [line[line.index("[") :] for line in matins("log").stdout.splitlines()[1:]] == [
        "[input build 7]",
        "[input]",
    ]
