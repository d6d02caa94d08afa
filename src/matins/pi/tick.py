"""/tick and /cron. What they print is what the command line prints."""

import os
import shlex
import sys
from collections.abc import Callable
lazy import subprocess

from matins import plain
from matins.errors import BadInput, Failure, quote, suggest
from matins.model.run import Run
from matins.pi.session import Session
from matins.service import lookup
from matins.store import jobs
lazy from matins.service import manual

_SUBCOMMANDS = {
    "status": "the timer's health, running jobs and holds",
    "list": "every job, with its next time and last outcome",
    "get": "one job in full",
    "run": "run a job now",
    "show": "a job's latest run as a chat",
    "log": "recent runs",
    "kill": "end a job's run",
    "enable": "switch a job on",
    "disable": "switch a job off",
    "delete": "delete a job, and keep its history",
}
_MOST_CHARACTERS = 30_000


def command(session: Session, name: str, args: str, watched: set[str], now: int) -> str | Callable[[], str]:
    try:
        words = shlex.split(args) or ["list"]
    except ValueError:
        raise BadInput(f"a quote is not closed in {quote(args)}") from None
    if words[0] not in (*_SUBCOMMANDS, "rm"):
        hint = suggest(words[0], _SUBCOMMANDS) or f"; it has {', '.join(_SUBCOMMANDS)}"
        raise BadInput(f"/{name} has no {quote(words[0])}{hint}")
    if words[0] == "run":
        return _run(session, name, [word for word in words[1:] if word != "--manual"], watched, now)
    if any(word == "-f" or (len(word) > 3 and "--follow".startswith(word)) for word in words):
        raise BadInput(f'--follow needs a terminal of its own: run "matins {args}" there')
    return lambda: _print(session, words)


def completions(session: Session, before: list[str]) -> dict[str, str]:
    if not before:
        return _SUBCOMMANDS
    if before[0] not in _SUBCOMMANDS or before[0] in ("status", "list"):
        return {}
    return dict.fromkeys(jobs.names(session.store, done=before[0] in ("show", "log")), "")


def outcome(run: Run) -> str:
    said = run.final_text if run.status == "ok" else run.error
    return f"{run.job_id}: {run.outcome}. {plain.line(said or '', 400)}".strip()


def _run(session: Session, name: str, words: list[str], watched: set[str], now: int) -> str:
    if len(words) != 1:
        raise BadInput(f"name one job: /{name} run NAME")
    run = manual.start(session.store, lookup.find(session.store, words[0]), now)
    if run.finished_at:
        raise Failure(outcome(run))
    watched.add(run.id)
    return f"{run.job_id} is {run.status}. /{name} show {run.job_id} shows the run."


def _print(session: Session, words: list[str]) -> str:
    env = {**os.environ, "NO_COLOR": "1", "PYTHONIOENCODING": "utf-8"}
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "matins", *words],
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        assert process.stdout
        text = process.stdout.read(_MOST_CHARACTERS)
        is_cut = False
        end = ""
        while more := process.stdout.read(1 << 16):
            end, is_cut = (
                (end + more)[-_MOST_CHARACTERS // 3 :],
                is_cut or len(end + more) > _MOST_CHARACTERS // 3,
            )
    gap = f'\n[cut here; "matins {shlex.join(words)}" in a terminal prints it all]\n' if is_cut else ""
    text = plain.text(text + gap + end).rstrip()
    if process.returncode:
        raise Failure(text.removeprefix("matins: "))
    return text
