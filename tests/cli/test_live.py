"""Live text, from the agent's stream to the screen."""

from pathlib import Path

import pytest

from matins.agents.contract import Event
from matins.cli.live import Ahead
from matins.execute import live
from matins.execute.live import Live
from matins.model.mask import Mask
from matins.model.run import Run
from tests.rig import agents
from tests.rig.model import Reply

SECRET = "s3cret-0f-the-j0b"
LINES = "".join(f"line {number}\n" for number in range(3000))


def test_a_command_and_an_answer_show_before_they_end_and_only_once(matins, server, tmp_path):
    script = 'echo "$((6 * 7)) $TOKEN"; until test -e go; do sleep 0.1; done; echo $((8 * 9))'
    half = Reply(f"So far {SECRET[:10]}", stall=True)
    server.play([Reply("Looking.", [agents.shell("pi", script)]), half])
    flags = [*matins.use("pi", server).flags, "--env", f"TOKEN={SECRET}"]
    matins("add", "job", *flags, "--prompt", "Go.", "--when", "manual")
    ran, followed = tmp_path / "ran", tmp_path / "followed"
    with ran.open("w") as first, followed.open("w") as second:
        commands = [matins.start("run", "job", stdout=first)]
        matins.until(lambda: "│ 42 ***" in ran.read_text())
        commands.append(matins.start("show", "job", "--follow", stdout=second))
        matins.until(lambda: "│ 42 ***" in followed.read_text())
        (matins.folder / "go").touch()
        matins.until(lambda: all(path.read_text().endswith("So far") for path in (ran, followed)))
        assert "So far" not in Path(matins.json("log")[0]["transcriptPath"]).read_text()
        matins("kill", "job")
        assert [command.wait() for command in commands] == [1, 0]
    for text in (ran.read_text(), followed.read_text()):
        assert [text.count(part) for part in ("Looking.", "│ 42 ***\n  │ 72\n", "│ 42", "So far")] == [1] * 4
    assert list(matins.home.rglob("*.live")) == []


@pytest.mark.parametrize(
    ("drafts", "events", "printed"),
    [
        (["One", "One two "], [("thought", "Hm."), ("said", "One two three.")], "\nOne two three.\n"),
        (["One.\n\nTw"], [("said", "One."), ("said", "Two.")], "\nOne.\n\nTwo.\n"),
        ([LINES[:9000], "…" + LINES[8000:20000]], [("said", LINES)], "\n" + LINES),
    ],
    ids=["in pieces", "in parts", "longer than is kept"],
)
def test_a_message_is_printed_once_and_whole(capsys, drafts, events, printed):
    ahead = Ahead()
    for draft in drafts:
        ahead.extend(Live("said", draft, 0))
    assert all(ahead.takes(Event(*event)) for event in events)
    assert capsys.readouterr().out == printed


@pytest.mark.parametrize("draft", ["…" + LINES[8000:9000], "A first try"], ids=["joined late", "begun again"])
def test_a_message_whose_start_was_not_printed_is_left_to_the_chat(draft):
    ahead = Ahead()
    ahead.extend(Live("said", draft, 0))
    assert not ahead.takes(Event("said", LINES))


def test_a_flood_of_output_is_counted_and_its_controls_are_spelled_out(capsys):
    ahead = Ahead()
    ahead.extend(Live("output", LINES + "\x1b]0;title\x07", 0))
    first, counted, *last = capsys.readouterr().out.splitlines()
    assert (first, counted, len(last)) == ("  │ line 0", "  │ … 2980 more lines", 20)
    assert last[-1] == r"  │ \x1b]0;title\x07"


def test_the_file_is_bounded_and_holds_no_part_of_a_secret(store):
    run = Run("run", 1, "job", None, "manual", "running", 0)
    Path(store.run_lock(run.id)).parent.mkdir(parents=True, exist_ok=True)

    def written(draft):
        live.Writer(store, run, Mask([SECRET])).update(draft, "")
        return live.read(store, run).text

    for cut in range(1, len(SECRET)):
        assert set(written(f"…{SECRET[cut:]}{' ' * 40}{SECRET} {SECRET[:cut]}")) == set("… *")
    assert len(written(LINES * 10)) == live.MOST_CHARACTERS


@pytest.mark.parametrize("agent", ["pi", "copilot", "opencode"])
def test_commands_that_run_side_by_side_print_each_line_once(matins, server, tmp_path, agent):
    def steps(*names):
        waits = (f"until test -e {name}; do sleep 0.1; done; echo line-{name}" for name in names)
        return agents.shell(agent, "; ".join(waits))

    server.play([Reply(calls=[steps("a1", "a2", "a3"), steps("b1", "b2")]), "Done."])
    flags = [*matins.use(agent, server).flags, "--access", "full"]
    matins("add", "job", *flags, "--prompt", "Go.", "--when", "manual")
    names, ran = ["a1", "b1", "a2", "b2", "a3"], tmp_path / "ran"
    with ran.open("w") as file:
        command = matins.start("run", "job", stdout=file)
        for name in names:
            (matins.folder / name).touch()
            matins.until(lambda name=name: f"│ line-{name}" in ran.read_text())
        assert command.wait() == 0
    assert [line for line in ran.read_text().splitlines() if "│" in line] == [f"  │ line-{n}" for n in names]


def test_output_goes_on_after_another_event_and_is_forgotten_with_its_call(capsys):
    ahead = Ahead()
    for _ in range(2):
        assert not ahead.takes(Event("call", "make"))
        ahead.extend(Live("output", "one\n", 0))
        assert not ahead.takes(Event("thought", "Hm."))
        ahead.extend(Live("output", "one\ntwo\n", 0))
        assert not ahead.takes(Event("result", "The output was too long."))
    assert capsys.readouterr().out == "  │ one\n  │ two\n" * 2
