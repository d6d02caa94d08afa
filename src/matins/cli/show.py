"""`show`."""

import sys
from argparse import ArgumentParser, Namespace

from matins.cli import chat, log, out
from matins.model.run import OPEN, Run, as_json
from matins.service import backend, transcripts
from matins.store import Store, runs
lazy from matins.errors import BadInput, Failure, quote
lazy from matins.model import options
lazy from matins.service import manual


def show_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME")
    parser.add_argument("--run", metavar="N", help="count back from the latest, which is 1")
    parser.add_argument("--run-id", metavar="ID", help="the run with this id")
    parser.add_argument("--follow", "-f", action="store_true", help="go on until the run ends")
    parser.add_argument("--answer", action="store_true", help="print only the answer")
    parser.add_argument("--raw", action="store_true", help="print the transcript as it is stored")
    parser.add_argument("--tail", metavar="N", help="only the last N events")
    parser.add_argument("--no-meta", action="store_true", help="leave out the first and last lines")


def show_command(store: Store, args: Namespace) -> None:
    if args.answer and (args.raw or args.json or args.tail):
        raise BadInput("--answer prints the answer alone; leave out --raw, --json and --tail")
    run = _chosen(store, args)
    if args.answer:
        _print_answer(store, run, args.follow)
    elif args.raw:
        if not (run.transcript or run.remote.worker) and run.status not in OPEN:
            raise Failure(f"the run {run.id} has no transcript")
        for line in transcripts.lines(store, run, args.follow, on_wait=sys.stdout.flush):
            out.write(line.decode(errors="replace")) if out.is_terminal() else sys.stdout.buffer.write(line)
    elif args.json:
        if args.follow:
            run = manual.wait(store, run)
        out.record(as_json(run, store.home))
    else:
        run = chat.show(store, run, follow=args.follow, meta=not args.no_meta, tail=_number(args.tail))
        chat.mark_read(store, run)


def _print_answer(store: Store, run: Run, follow: bool) -> None:
    if follow:
        run = manual.wait(store, run)
    if run.status in OPEN:
        raise Failure(f"the run {run.id} has not ended; add --follow to wait for its answer")
    if run.final_text:
        out.write(run.final_text + "\n") if out.is_terminal() else print(run.final_text)
    elif run.status != "ok":
        raise Failure(f"the run {run.id} has no answer ({run.outcome}): {run.error}")
    if run.status == "ok" and not run.notes:  # Otherwise the inbox has more to say than was shown.
        chat.mark_read(store, run)


def by_id(store: Store, run_id: str, name: str | None) -> Run:
    if not (run_id.isprintable() and runs.get(store, run_id)):
        backend.refresh(store, history=True)
    run = runs.get(store, run_id) if run_id.isprintable() else None
    if run is None or name not in (None, run.job_id):
        raise BadInput(f'there is no run {quote(run_id)}; "matins log --json" gives their ids')
    return run


def _chosen(store: Store, args: Namespace) -> Run:
    if args.run_id is not None:
        return by_id(store, args.run_id, args.name)
    if args.name is None:
        raise BadInput("give the name of a job, or --run-id ID")
    log.known(store, args.name)
    run = runs.started(store, args.name, back=(_number(args.run) or 1) - 1)
    if run is None and args.run is not None:
        raise BadInput(f"{quote(args.name)} has had fewer than {args.run} runs")
    if run := run or next(runs.history(store, args.name, limit=1), None):
        return run
    raise Failure(f'{quote(args.name)} has not run yet; "matins run {args.name}" runs it now')


def _number(text: str | None) -> int | None:
    if text is None:
        return None
    return options.number(text, 1, 999_999_999)
