"""Damaged input gives a clean refusal or a listed leftover, and never anything else."""

import json
import random
import shutil

import pytest

from matins import clock
from matins.errors import BadInput
from matins.files.apply import apply
from matins.files.peers.importer import import_from
from matins.model.run import as_json
from matins.service import transcripts
from matins.store import Store, jobs, runs
from tests.rig import peers
from tests.rig.peers import START

FILE = b"""---
name: job
when: */5 * * * *  # often
agent: claude
cwd: ~
access: read
allow: [git log*, 'ls *']
gate: |
  test -f x
check: "a \\u00e9"
env:
  A: b
  - C=d
retries: 2
enabled: yes
---
Go.
"""
SCRAPS = [
    *(bytes([byte]) for byte in b"\n\n\r\t \0\xff\"'\\#:-*&!|>[]{},=~%?/"),
    *(
        b"---\n",
        b"\\ud800",
        b"\\U00110000",
        b"\\0",
        b"!!python/name:x ",
        b"&a ",
        b"*a",
        b"\n  ",
        b": ",
        b"null",
    ),
    *(
        b"9" * 5000,
        b"[" * 300,
        b"\xe2\x80\xa8",
        b"\xc2\x85",
        b"\xc2\xb2",
        b"env: {A: b}\n",
        b"kind: once\n",
        b"../",
    ),
]
ODD = [
    None,
    True,
    -1,
    1.5,
    10**30,
    float("inf"),
    "",
    " ",
    "x" * 300,
    "\0",
    "\ud800",
    "../x",
    "²",
    [],
    [[]],
    [1],
    {},
]
ODD += [{"a": {}}, "0001-01-01T00:00:00Z", "9999-12-31T23:59:59", "\x1b[2J", "~nobody/x"]


def damaged(chance, content):
    for _ in range(chance.randint(1, 3)):
        at = chance.randint(0, len(content))
        content = (
            content[:at] + chance.choice([b"", *SCRAPS]) + content[at + chance.choice([0, 0, 1, 3, 20]) :]
        )
    return content


def twisted(chance, value):
    """With one part, at any depth, replaced."""
    if not (value and isinstance(value, dict | list)) or chance.random() < 0.05:
        return chance.choice(ODD)
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = twisted(chance, value[key])
    return value


def damage(chance, path):
    content = path.read_bytes()
    if chance.random() < 0.03:
        path.unlink()
        path.mkdir()
    elif path.suffix == ".json" and chance.random() < 0.85:
        path.write_text(json.dumps(twisted(chance, json.loads(content))))
    elif path.name == "runs.jsonl" and chance.random() < 0.7:
        path.write_text(
            "".join(json.dumps(twisted(chance, json.loads(x))) + "\n" for x in content.splitlines())
        )
    else:
        path.write_bytes(damaged(chance, content))


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_job_file_is_applied_or_refused(store, tmp_path, seed):
    chance, path, applied = random.Random(seed), tmp_path / "job.md", 0
    for _ in range(1000):
        path.write_bytes(damaged(chance, FILE))
        try:
            applied += len(apply(store, str(path), clock.now(), dry_run=True))
        except BadInput as error:
            assert "job.md: " in str(error)
    assert 50 < applied < 950


def pi_tick_folder(home):
    folder = home / ".pi/agent/tick"
    catalog = [peers.pi_tick_job(f"j{n}", home, schedule=each) for n, each in enumerate(peers.SCHEDULES)]
    history = [peers.pi_tick_run(f"r{n}", f"j{n}", START + n, finalTextPreview=None) for n in range(3)]
    peers.pi_tick_folder(folder, catalog, history, "local/small")
    peers.pi_tick_transcript(folder, history[0], peers.pi_stream("Go.", "Done."))


def tide_folder(home):
    auths = [
        {"type": "tsh", "app": "a"},
        {"type": "copilot", "githubToken": "t"},
        {"type": "gemini", "apiKey": "k"},
    ]
    made = {
        f"p{n}": {"agent": "claude-code", "model": "m", "auth": auths[n], "env": {"A": "b"}} for n in range(3)
    }
    peers.tide_folder(home, home / "w", made)
    for n in range(3):
        keys = f"_id: t{n}\nname: T {n}\nschedule: 1h\nprofile: p{n}"
        keys += "\nenv:\n  A: b\nmaxRetries: 1\nresultRetentionDays: 9"
        peers.tide_plist(home, f"t{n}", peers.tide_task(home / "w", f"t{n}", keys), 3600, 5)
        peers.tide_run(home, f"t{n}", f"r{n}", START + n, complaint="agent error: x")


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("tool", "make"), [("pi-tick", pi_tick_folder), ("tide", tide_folder)])
def test_a_damaged_folder_is_imported_with_its_leftovers_or_refused(
    store, matins, tmp_path, tool, make, seed
):
    chance, outcomes = random.Random(seed), []
    for number in range(60):
        shutil.rmtree(matins.user_home)
        make(matins.user_home)
        everything = sorted(path for path in matins.user_home.rglob("*") if path.is_file())
        for path in chance.sample(everything, len(everything) // 3 + 1):
            damage(chance, path)
        fresh = Store(str(tmp_path / f"state-{number}"))
        fresh.db.execute("PRAGMA synchronous = OFF")
        try:
            outcome = import_from(fresh, tool, None, clock.now())
        except BadInput as error:
            assert "jobs.json" in str(error) and not jobs.ever_made(fresh)
        else:
            outcomes.append(outcome)
            assert outcome.leftovers or (len(outcome.arrivals), outcome.runs.runs) == (3, 3)
            again = import_from(fresh, tool, None, clock.now())
            assert again.runs.runs == 0 and not any(each.is_new for each in again.arrivals)
            assert all(job.state == "disabled" for job in jobs.listed(fresh))
            for run in runs.history(fresh):
                json.dumps(as_json(run, fresh.home), allow_nan=False)
                list(transcripts.events(fresh, run))
        fresh.close()
    assert len(outcomes) > 30 and any(each.leftovers for each in outcomes)
