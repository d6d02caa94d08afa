"""A morning's worth of jobs, runs and proposals, the same each time, for pictures of `matins ui`."""

import os
import random
import subprocess
from pathlib import Path

from matins import clock
from matins.engine import close, idle, transitions
from matins.execute import transcript
from matins.model.item import Data, new_item
from matins.model.proposal import Proposal
from matins.model.quota import Reading
from matins.model.run import fresh
from matins.schedule import slots
from matins.service import config, lookup, operations
from matins.store import accounts, jobs, proposals, runs

NOW = 1_799_742_300_000  # A Tuesday, at 08:25 UTC.
DIGEST = """**14 commits** landed overnight, and the build is green.

- The importer now streams large files, so it needs a third of the memory.
- Two flaky tests in `tests/sync` were fixed.
- **To decide:** the upgrade to the new payments API waits for a review."""
NOTED = "Note the streaming importer in the changelog"
FIXED = """Wait for the sync in place of a fixed sleep

`wait_for_sync` slept for two seconds, which a busy machine overruns. It now polls for up to 30 seconds."""
# Name: agent, schedule, usual tokens, prompt, answer.
JOBS = {
    "backup-check": ("shell", "every 6 hours", 0, "restic check", "no errors were found"),
    "changelog": ("codex", "every weekday at 18:00", 25_000, "Bring the changelog up to date.", NOTED),
    "digest": ("claude", "every weekday at 8am", 42_000, "Sum up yesterday's commits.", DIGEST),
    "flaky-tests": ("codex", "every night at 2am", 180_000, "Find a flaky test, and fix it.", FIXED),
    "issue-triage": ("pi", "every 30m between 09:00 and 18:00", 9_000, "Label the new issues.", "[SILENT]"),
    "link-check": ("gemini", "daily at 06:30", 15_000, "Check the links in the docs.", "[SILENT]"),
    "release-notes": ("claude", "every friday at 16:00", 60_000, "Draft the release notes.", "[SILENT]"),
    "review-queue": ("claude", "every 2 hours", 30_000, "Review the open pull requests.", "[SILENT]"),
    "security-audit": ("pi", "every sunday at 3am", 120_000, "Audit the dependencies.", "[SILENT]"),
    "standup": ("copilot", "every weekday at 09:45", 12_000, "Draft my stand-up notes.", "[SILENT]"),
    "upgrade-deps": ("opencode", "every monday at 7am", 95_000, "Upgrade the dependencies.", "[SILENT]"),
}
BEFORE = """import time


def wait_for_sync(client):
    time.sleep(2)
    assert client.is_synced()
"""
AFTER = """from tests.waiting import until


def wait_for_sync(client):
    until(client.is_synced, seconds=30)
"""
PROPOSED = {"changelog": "3fa9c1d2", "flaky-tests": "b07e44a1"}


def fill(store, now):
    """Two months of jobs in ~/shop, of whose runs the last few are recorded as a runner would."""
    chance, start, due = random.Random(4), now - 60 * clock.DAY, []
    folder = Path.home() / "shop"
    folder.mkdir()
    config.put(store, "notify-desktop", "false")
    config.put(store, "budget-month", "40")
    config.put_profile(store, "work", {"agent": "claude", "access": "edit", "env": {"GH_TOKEN": "sample"}})
    for name, (agent, when, _, prompt, _) in JOBS.items():
        changes = {"agent": agent, "when": when, "prompt": prompt, "retries": 0, "cwd": str(folder)}
        job = operations.create(store, name, changes, start, enable=True).job
        past = [at for at in slots.upcoming(job.plan(), start, 2000) if at < now][-14:]
        jobs.update(store, job.key, next_at=slots.next_slot(job.plan(), now))
        due += [(at, name, len(past) - number) for number, at in enumerate(past)]
    _git(folder, "init", "-b", "main")
    _commit(folder, BEFORE)
    for at, name, back in sorted(due):
        _record(store, lookup.find(store, name), at, back, chance)
    operations.pause(store, "release-notes", now + 7 * clock.DAY, now)
    operations.disable(store, "upgrade-deps", now)
    _owe(store, now)
    for window, used, hours in (("5h", 0.34, 3), ("7d", 0.81, 60)):
        reading = Reading(window, used, now + hours * clock.HOUR, now - 25 * clock.MINUTE, account="claude")
        accounts.put_reading(store, reading, now)
    stamp = Path(idle.stamp_path(store))
    stamp.touch()
    os.utime(stamp, (now / 1000, now / 1000))


def _record(store, job, at, back, chance):
    _, _, usual, _, answer = JOBS[job.id]
    run = fresh(job, "schedule", at)._replace(
        id=f"{at // 1000:08x}{job.key:012x}", position=at, started_at=at
    )
    if job.id == "digest" and back == 1:
        run = run._replace(transcript=_transcript(store, job, run.id))
    runs.add_copies(store, [run._replace(status="running")])
    run = run._replace(status="ok", final_text=answer if back == 1 else "[SILENT]")
    if tokens := int(usual * chance.uniform(0.35, 1.3)):
        run = run._replace(
            input_tokens=tokens - tokens // 30, output_tokens=tokens // 30, cost=tokens * 3.4e-6
        )
    if job.id == "flaky-tests" and back in (1, 7):
        run = run.failed("check", "the check `make test` exited 2")
    if job.id in PROPOSED and back == 1:
        run = run._replace(worktree=_propose(store, job, run).in_worktree(""))
    close.close(store, run, at + chance.randrange(20, 200) * clock.SECOND)


def _transcript(store, job, run_id):
    place = transcript.place(job, run_id)
    written = transcript.Transcript(os.path.join(store.home, place))
    written.say("prompt", job.spec.prompt)
    written.say("call", "Bash git log --oneline --since yesterday")
    written.say("result", "".join(f"{n * 0x1F3A57:07x} Change number {n}\n" for n in range(1, 15)))
    written.say("said", DIGEST)
    written.close()
    return place


def _propose(store, job, run):
    folder, branch = Path(job.spec.cwd), f"matins/{job.id}/{run.id}"
    base = _git(folder, "rev-parse", "main")
    _git(folder, "switch", "-c", branch)
    tip = _commit(folder, AFTER)
    _git(folder, "switch", "main")
    proposal = Proposal(
        PROPOSED[job.id], job.key, job.id, str(folder), branch, "open", run.started_at, run.id, "main", base
    )._replace(
        target="main",
        tip=tip,
        title=run.final_text.partition("\n")[0],
        diffstat=_git(folder, "diff", "--shortstat", base, tip),
        check="passed" if run.status == "ok" else "failed",
    )
    return proposals.put(store, proposal)


def _owe(store, now):
    for name, key, wait, why, hours in (
        ("upgrade-deps", "advisory-4821", "disabled", "the job is disabled", 30),
        ("release-notes", "v2.4.0", "paused", "the job is paused", 2),
    ):
        item = new_item(lookup.find(store, name), "input", "input", now - hours * clock.HOUR, key)
        data = [Data("the input", f"Please look at {key}.")]
        with store.write():
            transitions.claim(store, item._replace(wait=wait, why=why, not_before=clock.NEVER, data=data))


def _commit(folder, text):
    (folder / "sync.py").write_text(text, encoding="utf-8", newline="\n")
    _git(folder, "add", ".")
    _git(folder, "-c", "user.name=Sample", "-c", "user.email=sample@example.org", "commit", "-m", "Change")
    return _git(folder, "rev-parse", "HEAD")


def _git(folder, *args):
    return subprocess.run(
        ["git", *args], cwd=folder, check=True, capture_output=True, text=True
    ).stdout.strip()
