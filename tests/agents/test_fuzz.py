"""A stream is another program's output, and changes between its versions. No change may crash a reader."""

import json
import os
import random
import re

import pytest

from matins import agents
from matins.agents.contract import Event, Fault, Tokens
from tests.rig.agents import AGENTS, read, save, shell, write
from tests.rig.drive import Driver
from tests.rig.model import Reply

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 300))
ODD = [None, True, 0, -1, 2.5, 10**400, float("inf"), float("nan"), "", "\0", "\ud800", "../*", "x" * 5000]
ODD += [[], [None], [[]], [{}], {}, {"type": []}, {"text": 1}]
SIDE_FILES = {"codex": ".codex/sessions/**/*.jsonl", "copilot": ".copilot/session-state/*/events.jsonl"}
# Lines that the readers look for on standard error, and that a short run does not bring about.
ERROR_LINES = [
    "2027-01-04T11:40:33.317608Z  WARN codex_core::responses_retry: x delay=7199.9s http_status_code=429",
    "Attempt 4 failed with status 503. Retrying with backoff...",
    "  status: 429,",
]


def places(value):
    """Each (container, key) in a record."""
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


def mutated(line, words, chance):
    """`words` has the values seen under each key, so that one kind of record can turn into another."""
    record = json.loads(line)
    found = list(places(record))
    for holder, key in chance.sample(found, min(len(found), chance.choice((0, 0, 1, 3)))):
        if isinstance(holder, dict) and chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = json.loads(json.dumps(chance.choice(chance.choice((ODD, words.get(key, ODD))))))
    return record


def words_of(agent, lines):
    words = {}
    for holder, key in (place for line in lines for place in places(json.loads(line))):
        if isinstance(holder[key], str) and holder[key] not in words.setdefault(key, ["new"]):
            words[key].append(holder[key])
    # The reader's own words lead into branches that these runs did not reach.
    with open(agents.stream(agent).__file__, encoding="utf-8") as source:
        known = sorted(set(re.findall(r'"([a-z_.-]+)"', source.read())))
    return words | {key: words.get(key, []) * 5 + known for key in ("type", "subtype")}


def assert_sound(report):
    texts = (report.session_id, report.session_file, report.model, report.provider, report.answer)
    assert all(isinstance(text, str | None) for text in texts)
    assert all(isinstance(text, str) for text in (report.draft, *report.denied))
    assert all(type(count) is int and 0 <= count < 2**63 for count in report.tokens or Tokens())
    assert report.cost is None or 0 <= report.cost < float("inf")
    fault = report.fault or Fault("")
    assert isinstance(fault.message, str) and 0 <= (fault.resets_at or 0) < 2**63


@pytest.mark.parametrize("agent", AGENTS)
def test_no_mutation_of_a_real_stream_raises(agent, tmp_path):
    with Driver(agent, tmp_path) as driver:
        save(driver.cwd / "notes", "Some notes.")
        calls = [
            read(agent, driver.cwd / "notes"),
            shell(agent, "touch a"),
            write(agent, driver.cwd / "b", "b"),
        ]
        script = [Reply("Looking.", calls, thought="Hm."), Reply("No.", [calls[0]]), Reply(status=400)]
        runs = [driver.run(script, access="read")]
        save(driver.home / ".pi/agent/prompts/go.md", "Go.")
        runs.append(driver.run(prompt="/go" if agent == "pi" else "Go."))
    assert runs[0].report.denied and runs[0].report.fault and runs[1].report.answer == "Done."

    paths = driver.home.glob(SIDE_FILES[agent]) if agent in SIDE_FILES else ()
    files = {path: path.read_bytes().splitlines() for path in paths}
    words = words_of(agent, [*runs[0].lines, *runs[1].lines, *sum(files.values(), [])])
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        run = runs[seed % 4 == 0]
        launch, kept = driver.start(run.request), []
        for path, lines in files.items():
            text = "".join(json.dumps(mutated(line, words, chance)) + "\n" for line in lines)
            # Copilot's session is named by the start, and Codex's by the stream.
            save(path.parents[1] / launch.report.session_id / path.name if agent == "copilot" else path, text)
        lines = chance.choices(run.lines, k=len(run.lines)) if seed % 3 == 0 else run.lines
        for line in lines:
            launch.skip(line[: chance.randrange(len(line))])
            kept += launch.feed(mutated(line, words, chance))
            assert_sound(launch.report)
        for line in [*run.stderr.splitlines()[:30], *ERROR_LINES]:
            at = chance.randrange(len(line) + 1)
            launch.feed_error(line[:at] + chance.choice(("", "9", "9" * 5000, "Z", "\0")) + line[at + 1 :])
        kept += launch.finish(chance.choice((None, 0, 1, 41, 55, 145, -9)))
        assert_sound(launch.report)
        for record in kept:
            for event in driver.view(mutated(json.dumps(record), words, chance)):
                assert (
                    isinstance(event, Event) and isinstance(event.text, str) and isinstance(event.tool, str)
                )
