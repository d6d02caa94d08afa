"""What a newcomer types to make a job, and where a wrong guess leads."""

import pytest

from matins.cli import guesses, parsing
from matins.errors import BadInput
from matins.model import options, synonyms
from tests.sessions.terminal import Terminal

LINE = "recap the new commits every weekday at 8:30am"
SHELL = ("--agent", "shell")


def test_one_line_makes_a_job_and_shows_its_split(matins):
    said = matins("add", LINE, *SHELL).stdout.splitlines()
    assert said[:2] == ["Prompt  recap the new commits", "When    every weekday at 8:30am"]
    assert said[2].startswith("Added recap-new-commits: every weekday at 08:30")
    assert matins.json("add", LINE, *SHELL)[0]["id"] == "recap-new-commits-2"


@pytest.mark.parametrize(
    ("words", "name", "prompt", "when"),
    [
        (["x", "fix lint", "--when", "1h"], "x", "fix lint", "1h"),
        (["x", "--when", "1h", "fix lint"], "x", "fix lint", "1h"),
        (["x", "fix lint every day at 9am"], "x", "fix lint", "every day at 9am"),
        (["list what runs every day", "--when", "1h"], "list-runs-day", "list what runs every day", "1h"),
        (["--prompt", "fix lint", "--when", "1h"], "fix-lint", "fix lint", "1h"),
        (["x", "fix lint", "--at", "2am"], "x", "fix lint", "once at 2am"),
        (["x", "fix lint", "--at", "2099-01-01T02:00"], "x", "fix lint", "once at 2099-01-01T02:00"),
        (["x", "fix lint", "--at", "tomorrow 9am"], "x", "fix lint", "tomorrow 9am"),
        (["x", "fix lint", "--when", "daily", "--at", "2am"], "x", "fix lint", "daily at 2am"),
    ],
)
def test_the_ways_to_write_add(matins, words, name, prompt, when):
    [job] = matins.json("add", *words, *SHELL)
    assert (job["id"], job["prompt"], job["when"]) == (name, prompt, when)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["x", "fix lint"], "--when manual"),
        (["x", "--when", "1h"], "the prompt is missing"),
        (["x", "--prompt", "fix", "lint", "--when", "1h"], 'unexpected "lint"; a value of several words'),
        (["fix", "the", "lint"], "needs quotes"),
        (["fix lint", "every day"], "put --when between them"),
        (["fix lint every thrusday"], 'did you mean "thursday"'),
    ],
)
def test_with_no_terminal_what_is_missing_is_named(matins, words, said):
    assert said in matins("add", *words, *SHELL, status=2).stderr
    assert matins.json("list") == []


def test_at_does_not_turn_a_daily_job_into_a_one_shot(matins):
    matins.shell("x", "true", when="daily at 2am")
    assert '"every day at 3am"' in matins("edit", "x", "--at", "3am", status=2).stderr


def test_on_a_terminal_add_asks_until_it_understands(matins):
    for name in ("pi", "codex"):
        (matins.user_home / name).touch(0o755)
    env = matins.env | {"PATH": f"{matins.user_home}:{matins.env['PATH']}"}
    terminal = Terminal(["sh", "-c", "matins add; cat"], env, matins.folder)
    try:
        for question, answer in [
            ("What is the agent to do?", "tidy the docs"),
            ("When?", "every thrusday"),
            ('did you mean "thursday"', "every thursday at 9am"),
            ("Which agent: pi, codex?", "codex"),
        ]:
            terminal.shows(question)
            terminal.enter(answer)
        terminal.shows("Added tidy-docs: every Thursday at 09:00")
    finally:
        terminal.close()
    [job] = matins.json("list")
    assert (job["prompt"], job["agent"]) == ("tidy the docs", "codex")


@pytest.mark.parametrize(
    ("word", "meant", "not_meant"),
    [
        ("stop", "matins disable", "setup"),
        ("start", "matins enable", "status"),
        ("remove", '"delete"', "resume"),
        ("create", '"add"', "restore"),
        ("craete", '"add"', "restore"),
        ("lsit", '"list"', "help"),
        ("stat", '"status"', "enable"),
        ("--list", '"list"', "help"),
        ("frobnicate", "matins --help", "mean"),
        (LINE, f'matins add "{LINE}"', "mean"),
    ],
)
def test_a_guessed_command_leads_to_the_right_one(word, meant, not_meant):
    said = str(guesses.unknown_command(word))
    assert meant in said and not_meant not in said


@pytest.mark.parametrize(
    ("words", "meant"),
    [
        (["--cron", "0 9 * * *"], 'did you mean "--when"?'),
        (["--every", "30m"], 'did you mean --when "every 30m"?'),
        (["--interval=5m"], 'did you mean --when "every 5m"?'),
        (["--daily"], 'did you mean --when "daily"?'),
        (["-p", "hi"], 'did you mean "--prompt"?'),
        (["--dir", "."], 'did you mean "--cwd"?'),
        (["--timezone", "UTC"], 'did you mean "--tz"?'),
        (["--idle_timeout", "1m"], 'did you mean "--idle-timeout"?'),
        (["--force"], 'see "matins add --help"'),
    ],
)
def test_a_guessed_flag_leads_to_the_right_one(words, meant):
    with pytest.raises(BadInput) as refusal:
        parsing.parse("add", ["x", *words])
    assert str(refusal.value).endswith(meant)


def test_help_leads_with_what_a_first_job_needs():
    text = parsing.build("add").format_help()
    headings = [line[:-1] for line in text.splitlines() if line.endswith(":") and line[0] != " "]
    assert headings[: len(options.GROUPS)] == list(options.GROUPS)
    assert all(f"--{flag} " in text or f"--{flag}," in text for flag in synonyms.SYNONYMS.values())


def test_next_doubts_a_cron_expression_that_was_probably_meant_otherwise(matins):
    assert 'write "0 9 * * 1#1"' in matins("next", "0 9 1-7 * 1").stderr
    assert not matins("next", "0 9 * * 1").stderr
