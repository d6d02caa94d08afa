"""`worker`."""

import sys
from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.model.run import Run, as_json
from matins.service import worker
from matins.store import Store


def worker_flags(parser: ArgumentParser) -> None:
    parser.epilog = (
        'It needs "matins config set temporal HOST:PORT", and uses this machine\'s agents, logins and profiles. '
        "On TERM or Ctrl-C it finishes the runs that it has."
    )
    parser.add_argument(
        "--queue", required=True, metavar="QUEUE", help="the queue, as jobs name it with --on"
    )
    parser.add_argument(
        "--root",
        required=True,
        action="append",
        metavar="DIR",
        help="take only folders under this; repeatable",
    )
    parser.add_argument(
        "--max-access",
        default="inherit",
        metavar="LEVEL",
        help="the most that a job may have, of read, edit, inherit and full (default: inherit)",
    )
    parser.add_argument(
        "--allow-shell",
        action="store_true",
        help="take shell jobs, --gate, --each, --check, --allow and --env-file",
    )
    parser.add_argument(
        "--require-sandbox", action="store_true", help="take only jobs that run wholly in the sandbox"
    )
    parser.add_argument("--max-parallel", metavar="N", help="how many runs go at once (default: the setting)")


def worker_command(store: Store, args: Namespace) -> None:
    def began(name: str, places: int) -> None:
        text = f"Worker {name} takes the jobs of {args.queue}, {places} at a time. Ctrl-C ends it."
        out.record({"worker": name, "queue": args.queue}) if args.json else out.say(text)
        sys.stdout.flush()

    def ended(run: Run, home: str) -> None:
        if args.json:
            out.record(as_json(run, home))
        else:
            at = clock.local(run.finished_at or 0, "%Y-%m-%d %H:%M:%S")
            out.say(
                f"{at}  {run.job_id}  {out.state(run.outcome)}  {plain.line(run.error or '', 200)}".rstrip()
            )
        out.flush_or_abandon()

    worker.work(
        store,
        args.queue,
        roots=args.root,
        max_access=args.max_access,
        allow_shell=args.allow_shell,
        require_sandbox=args.require_sandbox,
        max_parallel=args.max_parallel,
        began=began,
        ended=ended,
        warn=out.warn,
    )
