"""apply, export and import."""

import gc
import os
from argparse import ArgumentParser, Namespace
from collections import Counter
lazy import difflib
lazy import sys

from matins import clock, plain
from matins.cli import out
from matins.errors import BadInput
from matins.files.peers import TOOLS
from matins.service import lookup
from matins.store import Store, settings
lazy from matins.files import export, folder, form
lazy from matins.files.apply import Step, apply
lazy from matins.files.folder import shown
lazy from matins.files.peers.importer import Outcome, import_from
lazy from matins.service import report

_SIGNS = {"create": ("+", "green"), "change": ("~", "yellow"), "delete": ("-", "red")}
_DONE = {"create": "created", "change": "changed", "delete": "deleted", "none": "unchanged"}
_LISTED = 50


def apply_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("path", nargs="?", metavar="PATH", help="a Markdown file, or a folder of them (default: .matins/)")
    add("--dry-run", action="store_true", help="show what would change, and change nothing")
    add(
        "--prune", action="store_true", help="delete the jobs that came from this folder and have no file now"
    )
    add(
        "--adopt", action="store_true", help="set every key from the files, whatever made or changed the jobs"
    )


def apply_command(store: Store, args: Namespace) -> None:
    steps = apply(store, args.path, clock.now(), dry_run=args.dry_run, prune=args.prune, adopt=args.adopt)
    for step in steps:
        if args.json:
            changes = [{"key": key, "from": old, "to": new} for key, old, new in step.differences]
            job = {"id": step.job and step.job.id, "enabled": step.job and step.job.state == "enabled"}
            rest = {"changes": changes, "notes": step.notes, "dryRun": args.dry_run}
            out.record({"action": step.action, **job, "file": step.path, **rest})
        else:
            _show_step(step)
    if not args.json:
        counts: Counter[str] = Counter(step.action for step in steps)
        total = ", ".join(f"{counts[action]} {word}" for action, word in _DONE.items() if counts[action])
        out.say(
            (total or "No job files there") + (". A dry run: nothing was changed." if args.dry_run else ".")
        )


def export_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="the jobs (default: all)")
    add("--to", metavar="DIR", help="the folder to write in, or - to print one job (default: .matins/)")
    add("--force", action="store_true", help="replace files that differ from their jobs")


def export_command(store: Store, args: Namespace) -> None:
    if paths := [name for name in args.names if os.sep in name or name.startswith(".")]:
        raise BadInput(f"the arguments are names of jobs; for a folder write --to {plain.line(paths[0])}")
    if args.to == "-":
        if len(args.names) != 1:
            raise BadInput("--to - prints one job; name it")
        text = form.write(lookup.find(store, args.names[0]), named=True)
        return out.record({"id": args.names[0], "text": text}) if args.json else _print(text)
    exports = export.export(store, args.names, args.to, force=args.force)
    for job, path, written in exports:
        if args.json:
            out.record({"id": job.id, "file": path, "written": written})
        else:
            out.say(f"{'wrote' if written else 'kept '} {folder.shown(path)}")
    if not (exports or args.json):
        out.say("There are no jobs to export.")
    return None


def import_flags(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("tool", choices=TOOLS, help="the tool to move in from")
    add(
        "--from",
        dest="folder",
        metavar="DIR",
        help="its folder, or one Tide workspace (default: the usual one)",
    )
    add("--dry-run", action="store_true", help="show what would come, and change nothing")
    add(
        "--take-over",
        action="store_true",
        help="enable the jobs that were enabled, and stop the tool firing them",
    )


def import_command(store: Store, args: Namespace) -> int:
    folder = args.folder and os.path.abspath(os.path.expanduser(args.folder))
    gc.disable()  # The runs hold no cycles, and searching them for some takes a tenth of the time.
    outcome = import_from(
        store, args.tool, folder, clock.now(), dry_run=args.dry_run, take_over=args.take_over
    )
    (_record_import if args.json else _show_import)(outcome, args)
    for where, why in outcome.stuck:
        out.warn(f"{where}: not taken over, and {args.tool} may still fire it: {why}")
    if args.take_over and settings.get(store, "timer") == "none":
        out.warn(
            'the timer setting is "none", so these jobs fire only while you run "matins serve" or "matins tick"'
        )
    return 1 if outcome.stuck else 0


def _print(text: str) -> None:
    sys.stdout.buffer.write((plain.text(text) if sys.stdout.isatty() else text).encode())


def _show_step(step: Step) -> None:
    if step.action == "none" and not step.notes:
        return
    sign, colour = _SIGNS.get(step.action, (" ", "dim"))
    title = f"{step.job.id} ({shown(step.path)})" if step.job else shown(step.path)
    out.say(out.paint(f"{sign} {plain.line(title, 400)}", colour))
    lines = []
    for key, old, new in step.differences:
        if key == "prompt":
            lines += _prompt_lines(old or "", new or "")
        elif key != "enabled" or old:
            before = "" if step.action == "create" else f"{old or '(none)'} -> "
            lines.append(
                f"{key}: a new value for one of {new}" if old == new else f"{key}: {before}{new or '(none)'}"
            )
    keys = {key for key, _, _ in step.differences}
    if step.job and keys & {"when", "tz", "enabled"}:
        soon = report.coming(step.job, clock.now(), 1) if step.job.state == "enabled" else []
        state = f"next at {clock.local(soon[0])}" if soon else step.job.state
        lines.append(f"runs {report.reading(step.job)}; {state}")
    if step.job and step.action == "create" and step.job.state == "disabled" and not step.notes:
        lines.append(f'"enabled: true" in the file, or "matins enable {step.job.id}", switches it on')
    for line in (*lines, *step.notes):
        out.say("    " + plain.text(line).replace("\n", "\n      "))


def _prompt_lines(old: str, new: str) -> list[str]:
    """All that is new in a prompt is shown, since it is about to run unattended."""
    before, after = old.split("\n") if old else [], new.split("\n")
    if not old and len(after) == 1:
        return [f"prompt: {new}"]
    # difflib takes minutes over long texts with many equal lines.
    if len(before) + len(after) > 1000:
        return [f"prompt: {len(before)} lines -> {len(after)} lines, too many to show"]
    diff = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return ["prompt:", *(f"  {line[0]} {line[1:]}" for line in diff if not line.startswith("@@"))]


def _record_import(outcome: Outcome, args: Namespace) -> None:
    for old, job, is_new, notes in outcome.arrivals:
        state = {"enabled": job.state == "enabled", "wasEnabled": old.enabled}
        out.record(
            {"kind": "job", "id": job.id, "when": job.spec.when, "new": is_new, **state, "notes": notes}
        )
    for name in outcome.profiles:
        out.record({"kind": "profile", "name": name})
    for name, value in outcome.settings.items():
        out.record({"kind": "setting", "name": name, "value": value})
    for where, why in outcome.leftovers + outcome.stuck:
        out.record({"kind": "leftover", "where": where, "why": why})
    counts = {"jobs": sum(each.is_new for each in outcome.arrivals), **outcome.runs._asdict()}
    out.record({"kind": "summary", "from": outcome.folder, **counts, "dryRun": args.dry_run})


def _show_import(outcome: Outcome, args: Namespace) -> None:
    lines = []
    for old, job, is_new, notes in outcome.arrivals:
        if is_new or notes or (args.take_over and old.enabled):
            access = f", {job.spec.access} access" if job.spec.access else ""
            lines.append(f"{'+' if is_new else ' '} {job.id}: {job.spec.when}{access}, {job.state}")
            lines += [f"    {note}" for note in notes]
    lines += [f"+ profile {name}" for name in outcome.profiles]
    lines += [f"+ setting {name} = {value}" for name, value in outcome.settings.items()]
    if outcome.leftovers:
        lines += ["Left over:", *(f"  {where}: {why}" for where, why in outcome.leftovers[:_LISTED])]
        if len(outcome.leftovers) > _LISTED:
            lines.append(f"  and {len(outcome.leftovers) - _LISTED} more, which --json lists")
    new, (runs, transcripts, known) = sum(each.is_new for each in outcome.arrivals), outcome.runs
    counts = (
        f"{plain.count(new, 'job')}, {plain.count(runs, 'run')} and {plain.count(transcripts, 'transcript')}"
    )
    lines.append(f"{'Would import' if args.dry_run else 'Imported'} {counts} from {outcome.folder}.")
    if known or new < len(outcome.arrivals):
        lines.append(
            f"Here already: {plain.count(len(outcome.arrivals) - new, 'job')} and {plain.count(known, 'run')}."
        )
    waiting = sum(each.old.enabled and each.is_new for each in outcome.arrivals)
    if waiting and not args.take_over:
        lines.append(
            f'{args.tool} still fires {plain.count(waiting, "job")}. Try one with "matins run NAME", '
            "then repeat this command with --take-over."
        )
    out.say("\n".join(lines))
