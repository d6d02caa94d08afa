"""`queue`."""

lazy from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.model.item import Item
from matins.service import owed
from matins.store import Store
lazy from matins.errors import BadInput

_SCREENFUL = 50


def queue_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="one job (default: all)")
    parser.add_argument(
        "--drop", action="store_true", help="drop what the job owes; each item leaves a record"
    )
    parser.add_argument("--item", metavar="KEY", help="with --drop: only this item")


def queue_command(store: Store, args: Namespace) -> None:
    now = clock.now()
    if args.item is not None and not args.drop:
        raise BadInput("--item goes with --drop")
    if args.drop and args.name is None:
        raise BadInput('--drop needs the name of a job, as in "matins queue NAME --drop"')
    found = owed.drop(store, args.name, args.item, now) if args.drop else owed.listed(store, args.name)
    if args.json:
        for item in found:
            out.record(item.as_json())
    elif not found:
        out.say("Nothing is owed.")
    elif args.drop:
        out.say(f'Dropped {len(found):,}. "matins retry {args.name}" runs the last, and --run-id any other.')
    else:
        _show(found, now)


def _show(found: list[Item], now: int) -> None:
    out.table(
        ("JOB", "ITEM", "OWED FOR", "WAITS FOR", "WHY"), [_row(item, now) for item in found[:_SCREENFUL]]
    )
    if len(found) > _SCREENFUL:
        out.say(f"and {len(found) - _SCREENFUL:,} more; --json has all")
    for name in dict.fromkeys(item.job_id for item in found if item.state == "aside"):
        out.say(f'"matins retry {name}" runs what was set aside, and "matins queue {name} --drop" drops it.')


def _row(item: Item, now: int) -> tuple[str, ...]:
    what = (
        f"slot of {clock.local(item.due_at, '%a %H:%M')}" if item.kind == "slot" and item.due_at else item.key
    )
    why = item.why or "it is about to start"
    if item.wait in ("retry", "network") and item.not_before > now:
        why += f"; the next try is in {plain.span(item.not_before - now)}"
    what = plain.line(what, 40) + (f" in {plain.line(item.folder, 60)}" if item.folder else "")
    return item.job_id, what, plain.span(now - item.since), item.wait, plain.line(why, 300)
