"""Runs, the chat and the inbox, with real runners."""

import os

import psutil
import pytest

from matins import clock
from matins.model.run import fresh
from matins.notify import inbox
from matins.store import runs
from tests.rig import agents
from tests.rig.model import Reply

AS_WRITTEN = (
    """"a" 'b' $(touch pwned) [bold red]c[/] [@click=app.quit]d[/] [/nothing] @everyone List<String>"""
)
ESCAPES = "\x1b[31mred\x1b[0m \x1b]0;title\x07 \x1b[2J \x9b1m \u202eend"
SPELLED = r"red \x1b]0;title\x07 \x1b[2J \x9b1m \u202eend"


@pytest.fixture
def pi(matins, server):
    flags = matins.use("pi", server).flags
    return lambda name, prompt: matins("add", name, *flags, "--when", "manual", "--prompt", prompt)


async def test_an_agents_run_is_a_chat_that_can_be_answered(ui, pi, server):
    pi("look", "Count to forty.")
    server.play([Reply(calls=[agents.shell("pi", "seq 40")]), "**Counted**:\n\n- forty", "You are welcome."])
    async with ui() as user:
        await user.press("r")
        await user.sees(
            "> Count to forty.", "● bash seq 40", "│ 5 │ … 35 more lines", "Counted: • forty", "✓ ok"
        )
        await user.sees("↑200 ↓20")
        await user.press("f")
        await user.sees("│ 39 │ 40", "**Counted**")
        await user.type("RThank you\n")
        await user.sees("> Thank you", "You are welcome.", "✓ ok")
        await user.press("home", sees="> Count to forty.")
    assert server.requests[-1].user == ["Count to forty.", "Thank you"]


async def test_a_reply_goes_to_the_run_on_the_screen_and_shows_its_earlier_turns(ui, pi, server, matins):
    pi("look", "Look.")
    server.play(["The older answer.", "The newer answer.", "The answer to the reply."])
    older = matins.json("run", "look")[-1]
    matins("run", "look")
    async with ui() as user:
        await user.type("2j\n", sees="The older answer.")
        await user.type("RAnd then?\n")
        await user.sees("> Look. The older answer.", "> And then? The answer to the reply.", "✓ ok")
        assert not user.has("The newer answer.")
        await user.press("escape", "end", "enter", sees="next turn")
        await user.press("enter", sees="The answer to the reply.")
    assert matins.json("log", "look")[-1]["sessionId"] == older["sessionId"]


async def test_text_is_shown_while_the_model_is_still_writing(ui, pi, server):
    pi("slow", "Begin.")
    server.play([Reply("Half a [b]sentence, and", stall=True)])
    async with ui() as user:
        await user.press("r")
        await user.sees("▸ running", "Half a [b]sentence,")
        await user.press("ctrl+k", "y", sees="failed: killed")
        assert user.screen.count("Half a") <= 1


async def test_an_answer_is_plain_text_on_every_page(ui, pi, server, matins):
    pi("rude", f"{AS_WRITTEN}\n{ESCAPES}")
    server.play([f"{AS_WRITTEN}\n{ESCAPES}\n&#x202e;\n\n[note]: kept"])
    matins("edit", "rude", "--when", "in 2 seconds", "--enable")
    matins.start("serve")
    matins.settled()
    async with ui((220, 50)) as user:
        for keys in ("3", "1a", "\n", "2", "\n", "f", "ie\t"):
            await user.type(keys)
            await user.sees(AS_WRITTEN)
            assert user.screen.replace("\n", "").isprintable()
            assert "e" in keys or (user.has(SPELLED) and user.has("[note]: kept"))
    assert not (matins.folder / "pwned").exists()


async def test_a_scripts_output_is_plain_text(ui, add, matins):
    (matins.folder / "said").write_text(f"{AS_WRITTEN}\n{ESCAPES}\n**stars**", encoding="utf-8")
    add("rude", "cat said")
    async with ui() as user:
        await user.press("r")
        await user.sees(AS_WRITTEN, SPELLED, "**stars**", "✓ ok")


async def test_a_run_is_followed_live_and_killed_after_a_question(ui, add, matins, store):
    add("slow", "printf 'one, '; until [ -e go ]; do sleep 0.1; done; echo two; seq 100 199; sleep 600")
    async with ui() as user:
        await user.press("r")
        await user.sees("▸ running", "1 running", "sleep 600 one,")
        (matins.folder / "go").touch()
        await user.sees("198 199")
        await user.press("home", sees="End follows")
        assert " one, two" in user.lines
        await user.press("r", sees="was not run (overlap)")
        await user.press("ctrl+k", sees="Kill the run of slow?")
        assert runs.running(store)
        await user.press("y", "end")
        await user.sees("✗ failed: killed", "it was ended by request")


async def test_a_runner_that_dies_is_not_shown_as_running(ui, add, store):
    add("slow", "echo begun; sleep 600")
    async with ui() as user:
        await user.press("r", sees="sleep 600 begun")
        psutil.Process(runs.running(store)[0].pid).kill()
        await user.sees("✗ failed: interrupted")


async def test_a_run_whose_transcript_is_gone_still_shows_its_answer(ui, add, matins):
    add("one", "echo kept-$((1 + 1))")
    os.remove(matins.json("run", "one")[0]["transcriptPath"])
    async with ui() as user:
        await user.type("2\n")
        await user.sees("kept-2", "its transcript is no longer kept")
        await user.press("R", sees="is a shell job, which has no session")


async def test_a_long_chat_is_searched(ui, add, matins):
    add("long", "seq 300000 | sed 's/^100000$/& Nee''dle/'")
    matins("run", "long", "--json")
    async with ui() as user:
        await user.type("2\n/NEEDLE\n", sees="99999 100000 Needle 100001")
        await user.type("/no such words\n", sees='"no such words" is not in this chat')
        await user.type("/29999\n", sees="29998 29999 30000")
        await user.press("n", sees="129998 129999 130000")


async def test_old_runs_are_reached_filtered_and_searched(ui, add, store):
    job, now = add("one"), clock.now()
    made = [
        fresh(job, "schedule", now)._replace(status="ok", position=n, final_text=f"answer {n}.")
        for n in range(1100)
    ]
    made[7] = made[7].failed("timeout", "it took too long")
    with store.write():
        runs.add_copies(store, made)
    async with ui() as user:
        await user.press("l")
        await user.sees("Runs of one the newest 200", "answer 1099.")
        await user.press("end", sees="Runs of one 1,100")
        await user.press("end", sees="answer 0.")
        await user.press("f")
        await user.sees("Failed runs of one 1", "it took too long")
        await user.type("f/answer 55.", sees='Runs of one 11, with "answer 55."')
        await user.type("x", sees="Nothing matches.")


async def test_the_inbox_puts_trouble_first_and_marks_what_is_read(ui, store, matins):
    for name, script in (("bad", "echo broke >&2; exit 1"), ("good", "echo fine"), ("more", "echo also")):
        matins.shell(name, script, "--enable", "--retries", "0", when="in 2 seconds")
    matins.start("serve")
    matins.settled(count=3)
    async with ui() as user:
        await user.press("3")
        await user.sees("Inbox(3)", "─ bad failed")
        await user.press("enter")
        await user.sees("✗ failed: agent", "Inbox(2)")
        await user.press("escape", "m", sees="Inbox(1)")
        await user.press("M", sees="Mark 1 read?")
        await user.press("y", sees="Nothing unread.")
        await user.press("a", "m")
        await user.sees("Inbox(1)", "bad failed")
    assert inbox.unread(store).total == 1


async def test_runs_opens_on_the_newest_though_it_was_prepared_before_that(ui, add, store):
    def record(job):
        now = clock.now()
        runs.add_copies(store, [fresh(job, "manual", now)._replace(status="ok", position=now)])

    record(add("older"))
    async with ui() as user:
        await user.until(lambda: user.app.job_form)
        record(add("newer"))
        await user.press("2", sees="─ newer ─")
