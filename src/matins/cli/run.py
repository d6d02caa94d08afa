"""Commands that start and end runs."""

import os
import stat
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
lazy import fcntl
lazy import termios

from matins import clock
from matins.cli import out
from matins.model.job import Job
from matins.model.run import OPEN, Run, as_json
from matins.service import lookup, manual
from matins.store import Store, runs
lazy from matins.cli import chat
lazy from matins.cli.show import by_id
lazy from matins.errors import BadInput, Failure, quote
lazy from matins.service import inputs, reopen


def run_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    parser.add_argument("--detach", action="store_true", help="return at once")
    parser.add_argument("--input", metavar="FILE", help="run it once for this data; - is standard input")
    parser.add_argument(
        "--key", metavar="KEY", help="with --input: one with a key that was seen is not run again"
    )
    parser.add_argument("--manual", action="store_true", help="pi-tick's spelling; it changes nothing")


def run_command(store: Store, args: Namespace) -> int:
    job = lookup.find(store, args.name)
    if args.input is not None:
        return _give_input(store, job, args)
    if args.key is not None:
        raise BadInput("--key goes with --input")
    if _has_piped_data():
        out.warn('standard input has data, which the run does not get; "--input -" gives it')
    return _see_through(store, manual.start(store, job, clock.now(), detached=args.detach), args)


def retry_flags(parser: ArgumentParser) -> None:
    parser.epilog = "With no --run-id: all that was set aside, or else what failed or was dropped last."
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--run-id", metavar="ID", help="the item that this run was for")
    parser.add_argument("--detach", action="store_true", help="return at once")


def retry_command(store: Store, args: Namespace) -> int:
    if args.name is None and args.run_id is None:
        raise BadInput("give the name of a job, or --run-id ID")
    name = args.name if args.run_id is None else by_id(store, args.run_id, args.name).job_id
    return _see_through(
        store,
        manual.retry(store, lookup.find(store, name), args.run_id, clock.now(), detached=args.detach),
        args,
    )


def reply_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="a job's name, or the id of a proposal to revise")
    parser.add_argument("text", nargs="+", metavar="TEXT")
    parser.add_argument("--run-id", metavar="ID", help="go on in this run's session, and not the last")
    parser.add_argument("--detach", action="store_true", help="return at once")


def reply_command(store: Store, args: Namespace) -> int:
    job, to = manual.addressee(store, args.name)
    to = to if args.run_id is None else by_id(store, args.run_id, job.id)
    run = manual.reply(store, job, " ".join(args.text), clock.now(), to, detached=args.detach)
    return _see_through(store, run, args)


def open_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")


def open_command(store: Store, args: Namespace) -> int:
    return reopen.reopen(store, lookup.find(store, args.name))


def kill_flags(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="+", metavar="NAME")


def kill_command(store: Store, args: Namespace) -> int:
    for name in args.names:
        lookup.find(store, name, deleted=True)
    asked = {name: manual.kill(store, name, clock.now()) for name in args.names}
    status = 0
    for name, ending in asked.items():
        if not ending:
            out.warn(f"{quote(name)} is not running")
            status = 1
        for run in (manual.wait(store, run, manual.TIME_TO_END) for run in ending):
            if run.status in OPEN:
                out.warn(f"the run {run.id} of {quote(name)} was asked to end, and has not yet")
                status = 1
            elif args.json:
                out.record(as_json(run, store.home))
            else:
                out.say(f"The run of {name} has ended ({run.outcome}).")
    return status


def _give_input(store: Store, job: Job, args: Namespace) -> int:
    """Once it is stored the command has done its part, so one that has to wait is not waited for."""
    try:
        with open(sys.stdin.fileno() if args.input == "-" else os.path.expanduser(args.input), "rb") as file:
            payload = file.read(inputs.limit(job) + 1)
    except OSError as error:
        raise BadInput(f"cannot read the input from {quote(args.input)}: {error.strerror}") from None
    run = inputs.give(store, job, payload, args.key, clock.now())
    if run.reason == "seen":
        out.record(as_json(run, store.home)) if args.json else out.say(f"Not run again: {run.error}.")
        return 0
    args.detach = args.detach or (run.status == "waiting" and bool(run.error))
    return _see_through(store, run, args)


def _has_piped_data() -> bool:
    """Without reading any, since it may be a loop's list of jobs."""
    if sys.platform == "win32" or sys.stdin is None:
        return False
    found = os.fstat(0)
    if stat.S_ISREG(found.st_mode):
        return os.lseek(0, 0, os.SEEK_CUR) < found.st_size
    if not stat.S_ISFIFO(found.st_mode):
        return False
    return any(fcntl.ioctl(0, termios.FIONREAD, bytes(4)))


def _see_through(store: Store, run: Run, args: Namespace) -> int:
    """With `--folders`, each folder's run in turn."""
    if run.status == "skipped" and not args.json:
        raise Failure(f"{quote(run.job_id)} was not run ({run.reason}): {run.error}")
    status, siblings = _see_one_through(store, run, args)
    for run_id in siblings if status != 130 else ():
        if other := runs.get(store, run_id):
            if not args.json:
                out.say()
            status = max(status, _see_one_through(store, other, args)[0])
        if status == 130:
            break
    return status


def _see_one_through(store: Store, run: Run, args: Namespace) -> tuple[int, Sequence[str]]:
    try:
        if not args.detach:
            run = _follow(store, run, args.json)
    except KeyboardInterrupt:
        for ending in manual.kill(store, run.job_id, clock.now()):
            manual.wait(store, ending, manual.TIME_TO_END)
        out.warn("the run was ended")
        return 130, ()
    if run.status == "running":
        manual.leave(store)
    if args.json:
        out.record(as_json(run, store.home))
    elif run.status == "running":
        out.say(f'Started the run {run.id}. Follow it with "matins show {run.job_id} --follow".')
    elif run.status in OPEN:
        out.say(f"The run {run.id} waits" + (f": {run.error}." if run.error else " for a worker."))
    follows_a_failure = run.status == "waiting" and run.attempt > 1 and not args.detach
    has_failed = (
        run.status == "failed" or follows_a_failure or (run.status == "skipped" and run.reason != "gate")
    )
    return int(has_failed), run.work.siblings


def _follow(store: Store, run: Run, quietly: bool) -> Run:
    """Through its retries, to the last attempt."""
    while True:
        if (begun := manual.until_begun(store, run)) is None:
            return runs.get(store, run.id) or run
        run = manual.wait(store, begun) if quietly else chat.show(store, begun, follow=True)
        if not quietly:
            chat.mark_read(store, run)
        if not (again := runs.get(store, run.next or "")):
            return run
        run = again
        if not quietly:
            out.say()
