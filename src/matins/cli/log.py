"""`log`."""

lazy from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.model.run import Run, as_json
from matins.service import backend
from matins.store import Store, runs
lazy from matins.model import options
lazy from matins.schedule import parse
lazy from matins.service import lookup

_SCREENFUL = 20


def log_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="one job (default: all)")
    parser.add_argument("--failed", action="store_true", help="only runs that failed")
    parser.add_argument("--since", metavar="WHEN", help='only from then on: "2h", "yesterday", "2027-01-22"')
    parser.add_argument(
        "--limit",
        "-n",
        metavar="N",
        help=f"the newest N (default: {_SCREENFUL}; with --json or --since, all)",
    )


def log_command(store: Store, args: Namespace) -> None:
    limit, since = None if args.json or args.since else _SCREENFUL, None
    if args.limit is not None:
        limit = options.number(args.limit, 0, 999_999_999)
    if args.since is not None:
        since = parse.past_instant(args.since, clock.now(), clock.zone())
    if args.name is not None:
        known(store, args.name)
    for warning in backend.refresh(store, history=True) if args.name is None else ():
        out.warn(warning)
    found = runs.history(store, args.name, failed=args.failed, since=since, limit=limit)
    if args.json:
        for run in found:
            out.record(as_json(run, store.home))
    elif rows := list(map(_row, found)):
        out.table(("TIME", "JOB", "OUTCOME", "TOOK", "TOKENS", "COST", "RESULT"), rows)
    else:
        out.say("No failed runs." if args.failed else "No runs.")


def known(store: Store, name: str) -> None:
    """A job that is gone still has its history."""
    backend.refresh_job(store, name, history=True)
    if not (name.isprintable() and runs.last_record(store, name)):
        lookup.find(store, name, deleted=True)


def took(run: Run) -> str:
    if run.started_at is None or run.status == "skipped":
        return "-"
    return plain.span((run.finished_at or clock.now()) - run.started_at)


def _row(run: Run) -> tuple[str, ...]:
    marks = []
    if run.trigger in ("event", "input") and run.work.item_key not in (None, run.work.item_id):
        marks.append(f"[{run.trigger} {plain.line(run.work.item_key or '', 40)}]")
    elif run.trigger not in ("schedule", "manual"):
        marks.append(f"[{run.trigger}]")
    if run.work.folder:
        marks.append(f"[{plain.folder(run.work.folder)}]")
    if run.cause.tries > 1:
        marks.append(f"[{run.cause.tries} tries]")
    if unusual := run.unusual:
        marks.append(f"[{unusual:g}x its usual tokens]")
    if denied := run.denied:
        marks.append(f"[refused: {', '.join(denied)}]")
    if run.blocked:
        marks.append(f"[blocked: {', '.join(run.blocked)}]")
    if summary := run.worktree and run.worktree.summary():
        marks.append(f"[{summary.partition(':')[0]}]")
    return (
        clock.local(run.started_at or run.finished_at or run.created_at, "%Y-%m-%d %H:%M:%S"),
        run.job_id,
        out.state(run.outcome + (f" x{run.slots}" if run.slots > 1 else "")),
        took(run),
        "-" if run.tokens is None else plain.amount(run.tokens) + ("!" if unusual else ""),
        plain.dollars(run.cost, run.estimated),
        plain.line(" ".join([*marks, (run.error or run.final_text or "")[:1000]]), 120),
    )
