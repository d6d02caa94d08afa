"""`overview`, which is also `matins` alone."""

import os
import sys
from contextlib import suppress
lazy import textwrap
lazy from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.model.budgets import Spent
from matins.model.run import Run
from matins.notify.wording import ago, when
from matins.service import overview
from matins.service.overview import ROWS, Overview
from matins.store import Error, Store
from matins.store.overview import MOST_RECORDS, Ran

FIRST_JOB = """No jobs yet. Make one, try it, and switch it on:

  matins add digest --prompt "Sum up the new commits" --when "weekdays at 9am"
  matins run digest
  matins enable digest

"matins doctor" checks this machine, and "matins --help" lists the commands."""


def overview_flags(parser: ArgumentParser) -> None:
    pass


def overview_command(store: Store, args: Namespace) -> None:
    now = clock.now()
    seen = overview.overview(store, now)
    if args.json:
        out.record(overview.as_json(seen, store.home))
        return
    _show(seen, now)
    # Only what reached a person was looked at: not after a broken pipe, nor when a job looks.
    sys.stdout.flush()
    if (seen.ran or any(seen.job_counts.values())) and not os.environ.get("MATINS_RUN_ID"):
        with suppress(Error):  # The next overview then covers more.
            overview.note_look(store, seen, now)


def _show(seen: Overview, now: int) -> None:
    _actions(out.paint("Needs attention", "red"), [(each.text, each.command) for each in seen.concerns])
    _owed(seen, now)
    running = [[run.job_id, f"for {plain.span(now - (run.started_at or now))}"] for run in seen.running]
    more = [f"and {len(running) - ROWS:,} more  [matins status]"] if running[ROWS:] else []
    _section("Running", running[:ROWS], *more)
    enabled, disabled = seen.job_counts["enabled"], seen.job_counts["disabled"]
    if not (any(seen.job_counts.values()) or seen.ran or seen.running or seen.unread.total):
        if not any(each.kind == "store" for each in seen.concerns):
            out.say(FIRST_JOB)
        return
    _ran(seen, now)
    _spend(seen, now)
    _section("Next", [[job.id, _coming(job.next_at or now, paused, now)] for job, paused in seen.coming])
    unread = f"{seen.unread.total:,} unread: matins inbox" if seen.unread.total else "Nothing unread."
    out.say(f"{plain.count(enabled, 'job')} enabled, {disabled:,} disabled. {unread}")
    if any(each.kind in ("proposal", "review", "failing", "unread") for each in seen.concerns):
        out.say("To go through these on one screen: matins ui")
    elif not enabled:
        out.say("Switch one on: matins enable NAME" if disabled else "Make one: matins add --help")


def _owed(seen: Overview, now: int) -> None:
    lines = []
    for each in seen.owed[:ROWS]:
        why = plain.line(each.why or "it is about to start", 300)
        text = f"{each.job_id}: {plain.count(each.items, 'item')} for {plain.span(now - each.since)}: {why}"
        lines.append((text, overview.remedy(each)))
    if rest := sum(each.items for each in seen.owed[ROWS:]):
        lines.append((f"and {plain.count(rest, 'more item')}", "matins queue"))
    _actions(out.paint("Owed", "bold"), lines)


def _ran(seen: Overview, now: int) -> None:
    since = when(seen.since.at)
    if not seen.ran:
        out.say(f"Nothing has run since {since}.\n")
        return
    ok, failed = sum(each.ok for each in seen.ran), sum(each.failed for each in seen.ran)
    records = sum(each.records for each in seen.ran)
    title = f"Ran since {since}: {'at least ' if records == MOST_RECORDS else ''}{plain.count(ok + failed, 'run')}"
    listed = {run.job_id for run in seen.latest}
    others = [each for each in seen.ran if each.job_id not in listed]
    notes = []
    if busy := [each for each in others if each.ok or each.failed or each.skipped]:
        notes.append(f"and {plain.count(len(busy), 'more job')}: {_counts(busy)}")
    if idle := len(others) - len(busy):
        notes.append(f"{plain.count(idle, 'job')} found nothing to do")
    if busy or any(each.ok + each.failed + each.skipped > 1 for each in seen.ran):
        start = clock.local(seen.since.position, "%Y-%m-%d %H:%M")
        notes.append(out.paint(f'[matins log --since "{start}"]', "dim"))
    by_job = {each.job_id: each for each in seen.ran}
    rows = [_row(run, by_job[run.job_id], now) for run in seen.latest]
    _section(title + (f", {failed:,} failed" if failed else ""), rows, *notes)


def _row(run: Run, ran: Ran, now: int) -> list[str]:
    outcome = out.state(run.outcome + (f" ×{run.slots}" if run.slots > 1 else ""))
    marks = [f"[{_counts([ran])}]"] if ran.ok + ran.failed + ran.skipped > 1 else []
    if run.worktree and run.worktree.diffstat:
        marks.append(f"[{run.worktree.branch}]")
    said = plain.line(" ".join([*marks, (run.error or run.final_text or "")[:1000]]), 120)
    return [run.job_id, ago(run.finished_at or run.created_at, now), outcome, said]


def _counts(ran: list[Ran]) -> str:
    totals = {
        "ok": sum(each.ok for each in ran),
        "failed": sum(each.failed for each in ran),
        "skipped": sum(each.skipped for each in ran),
    }
    return ", ".join(f"{number:,} {status}" for status, number in totals.items() if number)


def _spend(seen: Overview, now: int) -> None:
    rows = []
    if any(seen.spent):
        rows.append(["these runs", _amount(seen.spent, any(each.is_estimated for each in seen.ran))])
    if any(seen.month):
        rows.append(["this month", _amount(seen.month, False)])
    _section("Spent", rows)
    left = [
        [
            plain.line(each.name, 40),
            f"{max(0, 1 - each.used):.0%} of {plain.line(each.window, 20)}",
            f"resets in {plain.span(each.resets_at - now)}, read {ago(each.at, now)}",
        ]
        for each in seen.quota
    ]
    _section("Quota left", left)


def _amount(spent: Spent, is_estimated: bool) -> str:
    tokens = f"{plain.amount(spent.tokens)} tokens"
    return f"{plain.dollars(spent.cost, is_estimated)}, {tokens}" if spent.cost else tokens


def _coming(instant: int, paused: bool, now: int) -> str:
    wait = f"in {plain.span(instant - now)}" if instant >= now else f"{plain.span(now - instant)} overdue"
    return f"{when(instant)}  {wait}" + (", paused" if paused else "")


def _section(title: str, rows: list[list[str]], *notes: str) -> None:
    if rows or notes:
        out.say(out.paint(title, "bold"))
        out.table((), [["", *row] for row in rows])
        out.say("".join(f"  {note}\n" for note in notes))


def _actions(title: str, lines: list[tuple[str, str]]) -> None:
    """Each line has a text and a command."""
    if lines:
        out.say("\n".join([title, *(_action(*line) for line in lines), ""]))


def _action(text: str, command: str) -> str:
    *lines, last = textwrap.wrap(
        text, 79, initial_indent="  ", subsequent_indent="    ", max_lines=3, placeholder="…"
    )
    gap = "  " if len(last) + len(command) + 4 < 80 else "\n    "
    return "\n".join([*lines, last + gap + out.paint(f"[{command}]", "dim")])
