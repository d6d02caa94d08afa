"""`inbox` and `notify`."""

import os
import sys
lazy import argparse

from matins import clock, plain
from matins.cli import out
from matins.model.message import DESKTOP, Entry, Notice
from matins.notify import inbox
from matins.store import Store
lazy from matins.errors import BadInput, Failure
lazy from matins.model import options
lazy from matins.notify import desktop, heartbeat, network, outbox, wording
lazy from matins.service import config, lookup, rules
lazy from matins.store import runs

PAGE = 20
LINES = 8


def inbox_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only this job's results")
    parser.add_argument("--all", action="store_true", help="also those read in the last 30 days")
    parser.add_argument("--limit", metavar="N", help=f"show at most N (default: {PAGE}; with --json, all)")
    marking = parser.add_mutually_exclusive_group()
    marking.add_argument("--keep", action="store_true", help="leave them unread, as --json does")
    marking.add_argument("--clear", action="store_true", help="mark everything read, without showing it")


def inbox_command(store: Store, args: argparse.Namespace) -> None:
    now = clock.now()
    name = args.name and _job_name(store, args.name)
    if args.clear:
        rules.outside_run("clear the inbox")
        with store.write():
            total = inbox.unread(store, name).total
            inbox.mark_all_read(store, now, name)
        out.record({"cleared": total}) if args.json else out.say(f"Marked {total:,} read.")
        return
    limit = _limit(args.limit) if args.limit is not None else -1 if args.json else PAGE
    entries = inbox.entries(store, name or None, read=args.all, limit=limit)
    if args.json:
        for entry in entries:
            out.record(inbox.as_json(entry))
        return
    if not entries:
        out.say("Nothing here." if args.all else 'Nothing unread. "matins inbox --all" shows what was read.')
        return
    out.say("\n\n".join(_entry(store, entry, now) for entry in entries))
    fresh = [entry.id for entry in entries if entry.read_at is None]
    if (more := inbox.unread(store, name).total - len(fresh)) > 0:
        out.say(f'\n{more:,} more unread. "matins inbox --clear" marks all read.')
    # Only what reached a person is read: not after a broken pipe, nor when a job looks.
    sys.stdout.flush()
    if fresh and not args.keep and not os.environ.get("MATINS_RUN_ID"):
        inbox.mark_read(store, fresh, now)


def notify_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=("status", "test"),
        default="status",
        help="status: where messages go, and which are unsent (default); test: send one to each address now",
    )
    parser.add_argument("name", nargs="?", metavar="NAME", help="this job's addresses too")


def notify_command(store: Store, args: argparse.Namespace) -> int:
    job = lookup.find(store, args.name) if args.name else None
    addresses = outbox.addresses(store, job)
    if args.action == "test":
        return _test(store, addresses, args.json)
    waiting = outbox.backlog(store, including=addresses)
    if args.json:
        for each in waiting:
            times = {"since": clock.iso(each.since), "nextAt": clock.iso(each.next_at)}
            out.record({"address": each.address, "unsent": each.messages, **times, "error": each.error})
        return 0
    for each in waiting:
        state = "nothing unsent"
        if each.since is not None:
            state = (
                f"{each.messages:,} unsent since {wording.when(each.since)}: {each.error or 'not yet tried'}"
            )
        out.say(f"{plain.line(each.address)}: {state}")
    if DESKTOP not in addresses:
        out.say(f"{DESKTOP}: not used, as {_no_desktop(store)}")
    if url := config.shown(store, "heartbeat"):
        out.say(f"heartbeat {plain.line(url)}: {heartbeat.problem(store) or 'no failure seen'}")
    if not waiting:
        out.say("Results go to the inbox alone. To have them sent: matins config set notify URL")
    return 0


def _test(store: Store, addresses: list[str], as_json: bool) -> int:
    with store.write():
        network.note(store, even_if_none=True)
    notice = Notice("info", "matins test", "Notifications from matins reach you here.")
    results = [(outbox.shown(to), error) for to, error in outbox.try_out(store, addresses, notice).items()]
    if url := config.shown(store, "heartbeat"):
        results.append((f"heartbeat {url}", heartbeat.ping(store, clock.now())))
    if not results:
        raise Failure(
            f"there is nowhere to send to: the desktop is not used, as {_no_desktop(store)}, and no URL is set; "
            'set one with "matins config set notify URL", or name a job that has its own'
        )
    for address, error in results:
        if as_json:
            out.record({"address": address, "sent": error is None, "error": error})
        else:
            outcome = out.paint(f"failed: {error}", "red") if error else out.paint("sent", "green")
            out.say(f"{plain.line(address)}: {outcome}")
    return int(any(error for _, error in results))


def _no_desktop(store: Store) -> str:
    return desktop.why_not(store) or "notify-desktop is false"


def _job_name(store: Store, name: str) -> str:
    """A deleted job's results can still be asked for."""
    return (
        name if inbox.entries(store, options.name(name), read=True, limit=1) else lookup.find(store, name).id
    )


def _limit(text: str) -> int:
    try:
        return options.number(text, 1, 999_999_999)
    except BadInput as error:
        raise BadInput(f"--limit: {error}") from None


def _entry(store: Store, entry: Entry, now: int) -> str:
    marks = [wording.ago(entry.at, now)]
    if entry.repeats > 1:
        marks.append(f"{entry.repeats - 1:,} more like it")
    if entry.read_at is not None:
        marks.append("read")
    title = out.paint(entry.title, "red" if entry.attention else "green" if entry.kind == "answer" else "dim")
    lines = entry.text.split("\n")
    if len(lines) > LINES + 1 and entry.run_id:
        lines = [*lines[:LINES], f"… the rest: matins show {entry.job_id} --run-id {entry.run_id}"]
        if run := runs.get(store, entry.run_id):
            lines += [line for line in wording.facts(run).splitlines() if line not in lines]
    return "\n".join(
        [f"{title}  {out.paint(', '.join(marks), 'dim')}", *(f"  {line}".rstrip() for line in lines)]
    )
