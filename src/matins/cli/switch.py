"""Commands that switch jobs on and off."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from matins import clock
from matins.cli import changed, out
from matins.service import backend, lookup, operations, rules
from matins.store import Store
lazy from matins.cli.jobs import whole
lazy from matins.schedule import parse
lazy from matins.service import inputs, manual
lazy from matins.store import runs


def _names(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME")


disable_flags = restore_flags = _names


def enable_flags(parser: ArgumentParser) -> None:
    _names(parser)
    first = parser.add_mutually_exclusive_group()
    for choice, does in (("backfill", "work through"), ("from-now", "pass over")):
        about = f"{does} what the first look at its source finds"
        first.add_argument(f"--{choice}", action="store_const", const=choice, dest="first_finds", help=about)


def delete_flags(parser: ArgumentParser) -> None:
    _names(parser)
    parser.add_argument(
        "--purge", action="store_true", help="erase its keys and addresses now, and not after 30 days"
    )


def enable_command(store: Store, args: Namespace) -> None:
    rules.outside_run("enable jobs")
    found = [lookup.find(store, name) for name in args.names]
    for job in found if not args.json else ():
        if job.review:
            out.say(f"{job.id} was waiting for review, since {job.review}. This is what it will do:")
            whole(store, job)
            out.say()
    notes: dict[str, list[str]] = {}
    if args.first_finds:
        notes = {
            job.id: inputs.choose_first_finds(store, job, args.first_finds, clock.now()) for job in found
        }

    def enable(store: Store, name: str, now: int) -> operations.Change:
        change = operations.enable(store, name, now)
        return change._replace(notes=notes.get(name, []) + change.notes)

    _each(store, args, "Enabled", enable, needs_timer=any(operations.needs_timer(job) for job in found))


def disable_command(store: Store, args: Namespace) -> None:
    _each(store, args, "Disabled", operations.disable)


def delete_command(store: Store, args: Namespace) -> None:
    def delete(store: Store, name: str, now: int) -> operations.Change:
        job = lookup.find(store, name, deleted=args.purge)
        return operations.Change(job, []) if job.state == "deleted" else operations.delete(store, name, now)

    _each(store, args, "Deleted", delete)
    for run in runs.running_anywhere(store):
        if run.job_id in args.names:
            manual.wait(store, run, manual.TIME_TO_END)
    if args.purge:
        operations.purge(store, args.names, clock.now())
    if not args.json:
        without = ", without its variables and addresses" if args.purge else ""
        out.say(f'The history stays, and "matins restore {args.names[0]}" brings the job back{without}.')


def restore_command(store: Store, args: Namespace) -> None:
    _each(store, args, "Restored", operations.restore)


def pause_flags(parser: ArgumentParser) -> None:
    resume_flags(parser)
    parser.add_argument("--until", metavar="WHEN", help='when to resume: "monday at 9am", "2027-02-01", "3d"')


def pause_command(store: Store, args: Namespace) -> None:
    now = clock.now()
    until = parse.instant(args.until, now, clock.zone()) if args.until is not None else None
    operations.pause(store, args.name, until, now)
    if args.json:
        out.record({"id": args.name, "paused": True, "until": clock.iso(until)})
    else:
        end = clock.local(until) if until else f'"matins resume{" " + args.name if args.name else ""}"'
        out.say(f"Paused {args.name or 'all jobs'} until {end}. Slots till then are skipped.")
        if args.name is None and backend.is_set(store):
            out.say("Jobs on a queue go on; pause those by name.")


def resume_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="one job (default: all)")


def resume_command(store: Store, args: Namespace) -> None:
    notes = operations.resume(store, args.name, clock.now())
    if args.json:
        out.record({"id": args.name, "paused": False, "until": None, "notes": notes})
    else:
        out.say("\n".join([f"Resumed {args.name or 'all jobs'}.", *notes]))


def _each(
    store: Store,
    args: Namespace,
    verb: str,
    act: Callable[[Store, str, int], operations.Change],
    needs_timer: bool = False,
) -> None:
    """All or none."""
    for name in args.names:
        backend.refresh_job(store, name)
    with operations.together(store, needs_timer=needs_timer):
        now = clock.now()
        changes = [act(store, name, now) for name in dict.fromkeys(args.names)]
    for change in changes:
        changed.show(store, verb, change, now, args.json, times=change.job.state == "enabled")
