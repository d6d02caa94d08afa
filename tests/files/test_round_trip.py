import random
import subprocess
from contextlib import suppress

import pytest
import yaml

from matins import clock
from matins.errors import BadInput
from matins.files import form
from matins.files.apply import apply
from matins.files.export import export
from matins.model import options
from matins.model.job import Job, Spec
from matins.model.options import OPTIONS
from matins.service import config, operations
from matins.store import Store, jobs

PIECES = [
    *"\n\n\n\r\t  \"'\\#:-*&!|>%@`[]{},=~$é日😀\x1b\x7f\x85\xa0\u2028\ufeff\u202e“”",
    *("---", "\n---\n", "\r\n", "...", "null", "yes", "17:30", " #", ": ", "- ", "when: 5m", "word", "a=b"),
]
WHENS = ("*/5 * * * *", "@daily", "daily at 17:30", "in 2 hours", "manual", "0 9 * * 1#2", "30m for a week")
NAMES = ("readme", "README.de", "Job", "job", "job-job", "a.md", "null", "010")


def words(chance):
    while not (text := "".join(chance.choices(PIECES, k=chance.randint(1, 8)))).strip():
        pass
    return text


def some_job(chance, project, session):
    folder = project / chance.choice(["", "a b", "#x", "~", "é: y", ".matins/in", "../out"])
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vars").touch()
    anywhere = {
        "model": words(chance),
        "tz": "Europe/Berlin",
        "env_file": str(folder / "vars"),
        **{
            key: chance.choice(["0", "90s", "1h30m"]) for key in ("timeout", "idle_timeout", "late", "jitter")
        },
        **{key: chance.choice(["200k", "$0.50"]) for key in ("budget_run", "budget_day", "budget_month")},
        "retries": chance.randint(0, 3),
        "notify_on": "change",
        "profile": "null",
    }
    headless = {
        **{key: words(chance) for key in ("gate", "check")},
        "fallback": "null",
        "worktree": folder.name != "out",
    }
    local = {"env": {f"V{n}": words(chance) for n in range(2)}}
    kinds = [
        {"access": "edit", "allow": ["git log*", "make X=1", "ls *"], "if_changed": words(chance)} | headless,
        {"deliver": "continue", "memory": True} | local,
        {"deliver": "origin", "session": session, "budget_run": None} | local,
    ]
    kind = chance.choice(kinds)
    optional = {key: value for key, value in anywhere.items() if chance.random() < 0.5}
    return (
        {"prompt": words(chance), "when": chance.choice(WHENS), "cwd": str(folder), "agent": "claude"}
        | optional
        | kind
    )


@pytest.mark.parametrize("key", [key for key in OPTIONS if key not in ("env", "notify")])
def test_each_option_is_read_back_as_it_was_written(key, tmp_path):
    option, folder = OPTIONS[key], tmp_path / ".matins"
    samples = ["90s", "200k", "30%", "23:00-07:00", "Europe/Berlin", "3", "true", "false"]
    base = Spec(prompt="Go", when="5m", cwd=str(tmp_path))
    specs = []
    for sample in [str(tmp_path / "a b/*")] if option.read is options.path else option.choices or samples:
        with suppress(BadInput):
            specs.append(options.revise(base, {key: sample}))
    assert specs
    for spec in specs:
        text = form.write(Job(1, "job", "disabled", 1, "", "UTC", 0, 0, spec=spec), folder=str(folder))
        assert str(tmp_path) not in text
        assert options.revise(Spec(), form.parse(text, str(folder / "job.md"), {}).values) == spec


@pytest.mark.parametrize("seed", range(4))
def test_export_then_apply_keeps_jobs_whatever_their_text(store, tmp_path, monkeypatch, seed):
    chance, project, fresh = random.Random(seed), tmp_path / "project", Store(str(tmp_path / "fresh"))
    subprocess.run(["git", "init", "-q", project], check=True)
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    subprocess.run(["git", *identity, "commit", "-q", "--allow-empty", "-m", "."], cwd=project, check=True)
    session = "0b0e6a52-5c1e-4c57-9d55-3f1f0a3c7e11"
    (tmp_path / "claude/projects/p").mkdir(parents=True)
    (tmp_path / f"claude/projects/p/{session}.jsonl").write_text("{}\n")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    for each in (store, fresh):
        config.put_profile(each, "null", {"agent": "claude"})
    for name in (*NAMES, *(f"n{number}" for number in range(70))):
        changes = some_job(chance, project, session)
        operations.create(store, name, changes, clock.now(), enable=chance.random() < 0.5)
    made = list(jobs.listed(store))
    assert (
        len({key for job in made for key in OPTIONS if getattr(job.spec, key) != OPTIONS[key].default}) > 25
    )

    exports = export(store, [], str(project / (".matins" if seed % 2 else "jobs")))
    for job, path, _ in exports:
        with open(path, encoding="utf-8", newline="") as file:
            keys = yaml.load(file.read()[4:].split("\n---\n")[0], yaml.BaseLoader)
        assert (keys["when"], keys.get("gate")) == (job.spec.when, job.spec.gate)
        for name, value in job.spec.env.items():
            monkeypatch.setenv(name, value)
        apply(fresh, path, clock.now())
    assert [(job.id, job.state, job.spec) for job in jobs.listed(fresh)] == [
        (j.id, j.state, j.spec) for j in made
    ]

    for job in made[::3]:
        urls = [f"json://example.invalid/token-{job.key}-{n}" for n in range(2)]
        operations.change(store, job.id, {"notify": urls}, clock.now())
    made = list(jobs.listed(store))
    exports = export(store, [], str(tmp_path / "again"))
    assert not any("token-" in path.read_text("utf-8") for path in (tmp_path / "again").iterdir())
    steps = apply(store, str(tmp_path / "again"), clock.now(), adopt=True)
    assert [step.action for step in steps] == ["none"] * len(made)
    assert list(jobs.listed(store)) == made


def test_a_job_s_queue_is_written_and_read_back(tmp_path):
    spec = Spec("Go.", "1h", str(tmp_path), on="gpu")
    text = form.write(Job(1, "a", "disabled", 1, "", "UTC", 0, 0, spec=spec))
    assert Spec(**form.parse(text, str(tmp_path / "a.md"), {}).values) == spec
