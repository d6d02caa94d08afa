"""Commands that read and decide proposals."""

import os
import sys
lazy import subprocess
lazy from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.model.proposal import ARCHIVE_DAYS, Proposal
from matins.model.run import Run
from matins.service import proposals
from matins.store import Store
lazy from matins.store import runs


def review_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only this job's")


def review_command(store: Store, args: Namespace) -> int:
    found = proposals.review(store, clock.now(), args.name)
    waiting = [each for each in found if each.proposal.state == "open"]
    if args.json:
        for proposal, problem in waiting:
            out.record({**proposal.as_json(), "problem": problem})
        return 0
    for proposal, _ in found:
        if proposal.state != "open" and proposal.tip:
            out.say(out.paint(f"Proposal {proposal.id} of {proposal.job_id} {proposal.ending()}.", "dim"))
    for proposal, problem in waiting:
        _show(proposal, problem, runs.get(store, proposal.run_id))
    if waiting:
        out.say(out.paint("Next: matins diff ID, then merge, pr, discard or reply.", "dim"))
    else:
        out.say("No proposal waits for a decision.")
    return 0


def diff_flags(parser: ArgumentParser) -> None:
    _name_flag(parser)
    parser.add_argument("--stat", action="store_true", help="only the files, and how much each changed")


def diff_command(store: Store, args: Namespace) -> int:
    proposal = proposals.find(store, args.name, clock.now())
    options = ["--stat"] if args.stat else []
    patch = proposals.patch(
        store, proposal, *options, *([] if options or out.is_terminal() else ["--binary"])
    )
    if args.json:
        out.record({**proposal.as_json(), "diff": os.fsencode(patch).decode(errors="replace")})
    elif not out.is_terminal():
        sys.stdout.buffer.write(os.fsencode(patch))
    elif (safe := _spelled_out(patch)) != patch.replace("\r\n", "\n"):
        out.say(safe)
        out.warn(
            "the change holds control characters, so it is shown with those spelled out, and with no pager"
        )
    else:
        command = ["git", "diff", *options, *proposals.diff_arguments(proposal)]
        return max(0, subprocess.call(command, cwd=proposal.folder)) % 141  # The pager may be left early.
    return 0


def merge_flags(parser: ArgumentParser) -> None:
    _name_flag(parser)
    parser.add_argument(
        "--force",
        action="store_true",
        help="even if its check failed, it conflicts with the remote, or it lacks a reviewer's commits",
    )


def merge_command(store: Store, args: Namespace) -> int:
    merged = proposals.merge(store, args.name, clock.now(), force=args.force)
    said = f"Merged proposal {merged.id} into {merged.target} in {plain.folder(merged.folder)}: {merged.diffstat}."
    return _report(args, merged, f"{said} Nothing was pushed." if merged.remote else said)


def pr_flags(parser: ArgumentParser) -> None:
    _name_flag(parser)


def pr_command(store: Store, args: Namespace) -> int:
    pushed = proposals.open_pull_request(store, args.name, clock.now())
    return _report(args, pushed, f"Pushed proposal {pushed.id}. Its pull request is {pushed.pr}")


def discard_flags(parser: ArgumentParser) -> None:
    _name_flag(parser)
    parser.add_argument("--because", metavar="TEXT", help="the reason, which the job's next run is told")


def discard_command(store: Store, args: Namespace) -> int:
    gone, problem = proposals.discard(store, args.name, args.because, clock.now())
    said = f"Discarded proposal {gone.id}."
    if gone.pr and not problem:
        said += " Its pull request is closed."
    if gone.archived:
        how_long = "" if gone.touched else f" within {ARCHIVE_DAYS} days"
        said += f" To get it back{how_long}: git branch NAME {gone.archive_ref}"
    _report(args, gone, said)
    if problem:
        out.warn(problem)
    return 0


def _name_flag(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="ID", help="a proposal's id, or the name of a job that has one open")


def _report(args: Namespace, proposal: Proposal, said: str) -> int:
    if args.json:
        out.record(proposal.as_json())
    else:
        out.say(said)
    return 0


def _show(proposal: Proposal, problem: str | None, run: Run | None) -> None:
    out.say(
        f"{out.paint(proposal.id, 'yellow')}  {out.paint(proposal.job_id, 'bold')}  {plain.folder(proposal.folder)}"
    )
    check = proposal.check and out.paint(
        f"check {proposal.check}", "green" if proposal.check == "passed" else "red"
    )
    cut_short = run if run and run.status == "failed" and run.reason not in ("check", "pr", "then") else None
    lines = (
        plain.line(proposal.title),
        "; ".join(filter(None, (proposal.diffstat, check))),
        out.paint(f"{proposal.branch}, from {proposal.base}", "dim"),
        proposal.pr,
        cut_short and out.paint(f"Its last run ended as {cut_short.outcome}, so it may be half done.", "red"),
        "It may hold commits of yours that no remote has, so it is pushed only if you ask."
        if proposal.private
        else "",
        f'It conflicts with its base; "matins merge {proposal.id}" says where.' if proposal.conflict else "",
        problem and out.paint(problem, "red"),
    )
    out.say("".join(f"  {line}\n" for line in lines if line))


def _spelled_out(patch: str) -> str:
    """A colour code or a carriage return could hide a line from the reviewer, so they too are spelled out."""
    return plain.text(patch.replace("\r\n", "\n").replace("\r", "\\r").replace("\x1b", "\\x1b"))
