"""A secret of which only a part was printed, since a kill, a timeout or a limit came in the middle of it."""

import json
from pathlib import Path

import pytest

from matins.agents.contract import Report
from matins.execute import jsonline
from matins.model.mask import Mask
from tests.agents.test_shared import job as job
from tests.agents.test_verdicts import with_a_shell
from tests.rig.agents import AGENTS, save, shell
from tests.rig.model import Reply

SECRET = "zq81-canary-of-the-job-77"
STORED = ("--env", f"TOKEN={SECRET}")
HALF = 'printf "key %.20s" "$TOKEN"'


def kept(run):
    return json.dumps(run) + Path(run["transcriptPath"]).read_text()


def killed(job, once_it_shows):
    shown = job.matins.user_home / "shown"
    with shown.open("w") as file:
        command = job.matins.start("run", "chore", stdout=file)
        job.matins.until(lambda: once_it_shows in shown.read_text())
        job.matins("kill", "chore")
        command.wait()
    return job.matins.settled("chore")[-1]


# Codex streams no text.
@pytest.mark.parametrize("job", [agent for agent in AGENTS if agent != "codex"], indirect=True)
def test_an_answer_that_is_killed(job):
    job.add(*STORED)
    # The server holds back Gemini's last piece.
    text = f"So far {SECRET[:20]}"
    job.server.play([Reply(text + "." * (job.agent == "gemini"), stall=True, piece=len(text))])
    run = killed(job, "So far")
    assert ("said", "So far ***") in job.events(run) and SECRET[:8] not in kept(run)


# The others report nothing of a command that is ended with them.
@pytest.mark.parametrize("job", ["claude", "codex", "gemini"], indirect=True)
def test_an_agents_command_that_is_killed(job):
    job.add(*with_a_shell(job), *STORED)
    save(job.matins.folder / "half", f"printf 'key {SECRET[:20]}'; sleep 1; touch up; sleep 1000")
    job.server.play([Reply(calls=[shell(job.agent, "sh half")])])
    job.matins("run", "chore", "--detach")
    job.matins.until((job.matins.folder / "up").exists)
    job.matins("kill", "chore")
    assert SECRET[:8] not in kept(job.matins.settled("chore")[0])


@pytest.mark.parametrize(
    ("job", "answer"), [("pi", "So far ***"), ("claude", "So far *** and on")], indirect=["job"]
)
def test_an_answer_that_meets_the_output_limit(job, answer):
    job.add(*STORED)
    run = job.run(Reply(f"So far {SECRET[:12]}", cut=True), f"{SECRET[12:]} and on")
    assert run["finalText"] == answer and SECRET[:8] not in kept(run) and SECRET[-8:] not in kept(run)


@pytest.mark.parametrize("job", ["pi"], indirect=True)
def test_an_agent_that_dies_within_a_line(job):
    job.add(*job.wrap(f"""printf '{{"text":"'; {HALF}; kill -9 $$"""), *STORED)
    run = job.run()
    assert run["error"].endswith('{"text":"key ***') and SECRET[:8] not in kept(run)


def test_a_script_that_times_out(matins):
    matins.shell("a", f"{HALF}; {HALF} >&2; sleep 1000", *STORED, "--timeout", "2s")
    [run] = matins.json("run", "a", status=1)
    assert run["finalText"] == "key ***" and SECRET[:8] not in kept(run)


@pytest.mark.parametrize("flag", ["--prompt", "--gate", "--check"])
def test_the_last_words_of_a_command_that_dies(matins, flag):
    matins.shell("a", "true", *STORED, flag, f"{HALF} >&2; kill -9 $$")
    [run] = matins.json("run", "a", status=1)
    assert run["error"].endswith("signal 9: key ***") and SECRET[:8] not in kept(run)


def test_the_result_of_an_ok_run_is_left_whole(matins):
    matins.shell("a", "printf inventory", "--env", "PASSWORD=inventory-2030")
    assert matins.json("run", "a")[0]["finalText"] == "inventory"


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        (SECRET, f"a {SECRET[:8]}\r\nb {SECRET[:9]}\ufffd", "a ***\r\nb ***\ufffd"),
        (SECRET, f"{SECRET[:9]} or {SECRET[:7]}", None),
        ("hunter22", "hunt\nhunte", "hunt\n***"),
        ("/home/me/keys/a.pem", "/home/me\n/home/me/keys/", None),
        ("/home/me/keys/a.pem", "keys/a.pem is there", None),
        (
            "https://example.com/a1b2c3",
            "https://example.com\nhttps://example.com/a1b2",
            "https://example.com\n***",
        ),
    ],
)
def test_what_counts_as_a_part(secret, text, masked):
    assert json.loads(Mask([secret]).dumps({"text": text})) == {"text": masked or text}


def test_the_names_in_a_record_are_not_taken_for_parts():
    record = {"type": "message", "message": {"role": "assistant"}}
    mask, line = Mask(["message1", "assistant1"]), bytearray(json.dumps(record).encode())
    mask.in_place(line)
    assert json.loads(mask.dumps(record)) == json.loads(line) == record


def test_a_long_draft_that_lost_its_start():
    report = Report()
    report.extend_draft("a" * 16384 + SECRET + "b" * 8172)
    assert json.loads(Mask([SECRET]).dumps({"text": report.draft})) == {"text": "…***" + "b" * 8172}


def test_a_line_that_is_too_long_to_decode_whole():
    flood = "a" * jsonline.LONGEST_TEXT
    line = bytearray(json.dumps({"text": f"{flood} {SECRET[:9]}\n{SECRET[:10]}"}).encode())
    Mask([SECRET]).in_place(line)
    assert json.loads(line)["text"].removeprefix(flood) == f" {'*' * 9}\n{'*' * 10}"


def test_a_source_that_dies(matins):
    matins.shell("job", "true", "--each", f"{HALF} >&2; exit 3", *STORED)
    [failed] = matins.json("run", "job", status=1)
    assert failed["error"].endswith("key ***")
