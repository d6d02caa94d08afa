"""Tide's run folders, and its plain logs as transcripts."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
lazy import unicodedata

lazy import psutil

from matins import home
from matins.errors import BadInput
from matins.files.peers import found
from matins.files.peers.found import Leftover, OldJob, OldRun, instant, record, text, whole
from matins.model.mask import Mask
from matins.model.run import Reason, Run

# Tide cuts a log to its last 2 MB once it is over 5 MB.
LARGEST_LOG = 6 * 1024 * 1024
_PIECE = 256 * 1024
_ANSWER = 4000
# Tide's own lines among the agent's words. One may start in the middle of a line.
_OWN = r"\[\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\] \[[^\n]{0,300}?\] \[[\w-]{1,64}\] ([^\n]*)\n?"


def job_name(label: str) -> str:
    if found.is_id(label):
        return label
    letters = re.sub("[\u0300-\u036f']", "", unicodedata.normalize("NFKD", label[:200].lower()))
    return "-".join(re.findall("[a-z0-9]+", letters))[:48].rstrip("-")


def every(
    folder: str, jobs: Mapping[str, OldJob], strays: bool, leftovers: list[Leftover]
) -> Iterator[OldRun]:
    """With `strays`, also the runs of tasks whose file is gone."""
    for task in found.names_in(folder, leftovers):
        if not (strays or task.name in jobs):
            continue
        name = task.name if task.name in jobs else None
        for entry in found.names_in(os.path.join(task.path, "runs"), leftovers):
            if not entry.is_dir():
                continue
            try:
                fields = record(found.load(os.path.join(entry.path, "run.json")))
                if not fields.get("completedAt") and _goes_on(task.path, entry.name):
                    raise BadInput("it still goes on; import again once it has ended")
                name = name or job_name(text(fields.get("taskName")) or task.name) or "task"
                yield OldRun(_run(entry.name, name, fields), entry.path, text(fields.get("argument")))
            except BadInput as error:
                leftovers.append(Leftover(os.path.join(entry.path, "run.json"), str(error)))


def carry(old: OldRun, path: str, mask: Mask) -> Run:
    assert old.output
    output, errors = (
        mask.text(_log(os.path.join(old.output, name))) for name in ("output.log", "stderr.log")
    )
    prompt = mask.text(old.prompt or "")
    parts = re.split(_OWN, output)
    answer = "".join(parts[::2]).strip()
    complaints = re.sub(_OWN, r"\1\n", errors).strip()
    with open(path, "w", encoding="utf-8", opener=home.private) as file:
        for kind, words in (("prompt", prompt), ("said", answer), ("stderr", complaints)):
            for start in range(0, len(words), _PIECE):
                file.write(
                    json.dumps({"type": f"matins.{kind}", "text": words[start : start + _PIECE]}) + "\n"
                )
    run = old.run._replace(final_text=answer[-_ANSWER:] or None)
    for line in parts[1::2]:
        if started := re.match(r"agent: (claude|copilot|gemini)\S*(?:  model: (\S+))?", line):
            run = run._replace(agent=started[1], model=started[2])
    if run.status == "ok" or not complaints:
        return run
    last = complaints.rpartition("\n")[2][:500]
    reasons: dict[str, Reason] = {"timeout": "timeout", "auth failed": "auth", "terminated": "killed"}
    return run._replace(error=last, reason=reasons.get(last.partition(":")[0], run.reason))


def _run(run_id: str, job: str, fields: dict[str, Any]) -> Run:
    started, finished = instant(fields.get("startedAt")), instant(fields.get("completedAt"))
    if not (started and found.is_id(run_id)):
        raise BadInput("it is missing, or lacks a start")
    code, is_reply = whole(fields.get("exitCode")), bool(fields.get("parentRunId"))
    run = Run(
        run_id,
        0,
        job,
        None,
        "reply" if is_reply else "schedule",
        "ok",
        started,
        started,
        attempt=max(whole(fields.get("attempts")) or 1, 1),
        manual=is_reply,
        started_at=started,
        finished_at=finished or started,
        exit_code=code,
    )
    if not finished:
        return run.failed("interrupted", "Tide recorded no end for it")
    return run if code == 0 else run.failed("agent", f"exit status {code}")


def _goes_on(task: str, run_id: str) -> bool:
    holder, _, pid = _log(os.path.join(task, "running.pid")).strip().partition(":")
    with suppress(ValueError, OverflowError):
        return holder == run_id and psutil.pid_exists(int(pid))
    return False


def _log(path: str) -> str:
    if not os.path.isfile(path):
        return ""
    with open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        file.seek(max(size - LARGEST_LOG, 0))
        return file.read(min(size, LARGEST_LOG)).decode(errors="replace")
