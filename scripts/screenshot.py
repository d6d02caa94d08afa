"""Draw the picture of `matins ui` for the README, from sample jobs in a scratch state folder."""

import asyncio
import os
import random
import re
import sys
import tempfile
import time
from contextlib import closing
from unittest import mock

from rich.console import Console
from rich.segment import Segment, Segments
from rich.terminal_theme import MONOKAI

from matins import clock, locks
from matins.engine import close, wake
from matins.model.run import fresh
from matins.schedule import slots
from matins.service import config, operations
from matins.store import Store, jobs, runs
from matins.tui.app import Matins

NOW = 1_799_742_300_000  # A Tuesday, at 08:25 UTC.
SIZE = (118, 30)
DIGEST = """**14 commits** landed overnight, and the build is green.

- The importer now streams large files, so it needs a third of the memory.
- Two flaky tests in `tests/sync` were fixed.
- **To decide:** the upgrade to the new payments API waits for a review."""
# Name: agent, schedule, usual tokens, prompt, answer.
JOBS = {
    "backup-check": ("shell", "every 6 hours", 0, "restic check", "no errors were found"),
    "changelog": ("codex", "every weekday at 18:00", 25_000, "Bring the changelog up to date.", "[SILENT]"),
    "digest": ("claude", "every weekday at 8am", 42_000, "Sum up yesterday's commits.", DIGEST),
    "flaky-tests": ("codex", "every night at 2am", 180_000, "Find a flaky test, and fix it.", "Fixed one."),
    "issue-triage": ("pi", "every 30m between 09:00 and 18:00", 9_000, "Label the new issues.", "[SILENT]"),
    "link-check": ("gemini", "daily at 06:30", 15_000, "Check the links in the docs.", "[SILENT]"),
    "release-notes": ("claude", "every friday at 16:00", 60_000, "Draft the release notes.", "[SILENT]"),
    "review-queue": ("claude", "every 2 hours", 30_000, "Review the open pull requests.", "[SILENT]"),
    "security-audit": ("pi", "every sunday at 3am", 120_000, "Audit the dependencies.", "[SILENT]"),
    "standup": ("copilot", "every weekday at 09:45", 12_000, "Draft my stand-up notes.", "[SILENT]"),
    "upgrade-deps": ("opencode", "every monday at 7am", 95_000, "Upgrade the dependencies.", "[SILENT]"),
}


def fill(store, now):
    """Two months of jobs, of whose runs the last few are recorded as a runner would."""
    chance, start, due = random.Random(4), now - 60 * clock.DAY, []
    config.put(store, "notify-desktop", "false")
    for name, (agent, when, _, prompt, _) in JOBS.items():
        changes = {"agent": agent, "when": when, "prompt": prompt, "retries": 0}
        job = operations.create(store, name, changes, start, enable=True).job
        past = [at for at in slots.upcoming(job.plan(), start, 2000) if at < now][-14:]
        jobs.update(store, job.key, next_at=slots.next_slot(job.plan(), now))
        due += [(at, name, len(past) - number) for number, at in enumerate(past)]
    for at, name, back in sorted(due):
        job, (_, _, usual, _, answer) = operations.find(store, name), JOBS[name]
        run = fresh(job, "schedule", at)._replace(status="running", position=at, started_at=at)
        runs.add(store, run)
        run = run._replace(status="ok", final_text=answer if back == 1 else "[SILENT]")
        if tokens := int(usual * chance.uniform(0.35, 1.3)):
            run = run._replace(
                input_tokens=tokens - tokens // 30, output_tokens=tokens // 30, cost=tokens * 3.4e-6
            )
        if name == "flaky-tests" and back in (1, 7):
            run = run._replace(final_text=None).failed("check", "the check `make test` exited 2")
        close.close(store, run, at + chance.randrange(20, 200) * clock.SECOND)
    operations.pause(store, "release-notes", now + 7 * clock.DAY, now)
    operations.disable(store, "upgrade-deps", now)


async def picture(store):
    app = Matins(store)
    async with app.run_test(size=SIZE) as pilot:
        await pilot.press("down", "down")
        drawn = [part for line in app.canvas.lines for part in (*line, Segment.line())]
    with open(os.devnull, "w", encoding="utf-8") as nowhere:
        console = Console(width=SIZE[0], file=nowhere, record=True)
        console.print(Segments(drawn), end="")
    svg = console.export_svg(title="matins ui", theme=MONOKAI, unique_id="ui")
    return re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)  # Rich's would fetch a font.


def main(path):
    with tempfile.TemporaryDirectory() as home, mock.patch.object(clock, "now", lambda: NOW):
        os.environ |= {"MATINS_HOME": home, "MATINS_TIMER": "none", "TZ": "UTC"}
        if hasattr(time, "tzset"):
            time.tzset()
        with closing(Store(home)) as store:
            fill(store, NOW)
            serving = locks.Lock(wake.serve_lock(store))
            serving.take(wait=False)
            svg = asyncio.run(picture(store))
            serving.release()
    with open(path, "w", encoding="utf-8") as file:
        file.write(svg)


if __name__ == "__main__":
    main(sys.argv[1])
