"""pi-tick's folder, as 0.1.2 and 0.6.0 write it."""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Any

from matins import home
from matins.errors import BadInput, Failure, quote
from matins.files.peers import found, launchd, pi_tick_jobs
from matins.files.peers.found import Found, Leftover, OldJob, OldRun, instant, record, text, whole
from matins.model.mask import Mask
from matins.model.run import Reason, Run
lazy from matins.timers import cron

LONGEST_LINE = 4 * 1024 * 1024
_PIECE = 256 * 1024
_START = b'{"runId":'
_REASONS: dict[str, Reason] = {
    "spawn_error": "start",
    "timeout": "timeout",
    "idle_timeout": "idle",
    "output_cap": "killed",
    "signal": "killed",
    "taskflow_failed": "reported",
    "killed": "killed",
    "terminated": "interrupted",
    "orphaned": "interrupted",
    "guard_failed": "gate",
    "setup_failed": "setup",
    "worktree_failed": "setup",
}
_SKIPS: dict[str, Reason] = {"skipped": "gate", "once_missed": "once_missed"}
_DROPPED_SETTINGS = {
    "onFailure": "that program is not run; failures reach the inbox, and --notify sends them on",
    "worktreeDir": "worktrees are in the state folder",
}
_decode = json.JSONDecoder().decode


def read(folder: str | None) -> Found:
    folder = folder or os.environ.get("PI_TICK_DATA_DIR") or os.path.expanduser("~/.pi/agent/tick")
    path = os.path.join(folder, "jobs.json")
    if not os.path.isfile(path):
        raise BadInput(f"there is no jobs.json in {quote(folder)}; name pi-tick's folder with --from")
    leftovers: list[Leftover] = []
    try:
        catalog = record(found.load(path))
    except BadInput as error:
        raise BadInput(f"{path}: {error}; mend it first") from None
    if not isinstance(catalog.get("jobs"), list):
        raise BadInput(f'{path} has no list "jobs", so it is not pi-tick\'s')
    if catalog.get("version", 1) != 1:
        raise BadInput(f"{path} has version {quote(str(catalog['version']))}, and matins reads version 1")
    jobs: dict[str, OldJob] = {}
    # Since 0.4.0 pi-tick installs itself there.
    has_cli = os.path.isdir(os.path.join(folder, "cli"))
    for number, fields in enumerate(map(record, catalog["jobs"]), 1):
        try:
            job = pi_tick_jobs.read(fields, is_recent=has_cli or "registration" in fields)
            if jobs.setdefault(job.id, job) is not job:
                raise BadInput("an earlier job has its id")
        except BadInput as error:
            stays = "; pi-tick goes on firing it" if fields.get("enabled") is True else ""
            where = f"job {text(fields.get('id')) or number}"
            leftovers.append(Leftover(where, f"not imported: {error}{stays}"))
    model = _default_model(folder, leftovers)
    return Found(folder, list(jobs.values()), _runs(folder, leftovers), leftovers, model=model)


def carry(old: OldRun, path: str, mask: Mask) -> Run:
    assert old.output
    if old.run.agent == "shell":
        _copy_as_output(old.output, path, mask)
        return old.run
    try:
        # Neither tool changes a finished transcript, and a link takes no time and no room.
        os.link(old.output, path)
    except OSError:
        if not (os.path.exists(path) and os.path.samefile(old.output, path)):
            with open(old.output, "rb") as source, open(path, "wb", opener=home.private) as copy:
                shutil.copyfileobj(source, copy)
    run = old.run
    # Pi exits 0 after an error from the model, and pi-tick 0.1.2 records that as a success with no answer.
    if run.agent == "pi" and run.status == "ok" and not run.final_text and (error := _model_error(path)):
        return run.failed("agent", error)
    return run


def _copy_as_output(plain: str, path: str, mask: Mask) -> None:
    """As they are, a script's lines would be shown as errors, and those that are JSON not at all."""
    # An import that was cut off may have left a link to pi-tick's own file there.
    with suppress(FileNotFoundError):
        os.remove(path)
    with (
        open(plain, encoding="utf-8", errors="replace", newline="") as source,
        open(path, "w", encoding="utf-8", opener=home.private) as copy,
    ):
        while line := source.readline(_PIECE):
            copy.write(json.dumps({"type": "matins.output", "text": mask.text(line)}) + "\n")


def switch_off(ids: Sequence[str]) -> dict[str, str]:
    if sys.platform != "win32" and shutil.which("crontab", path=f"{os.environ.get('PATH')}:{os.defpath}"):
        try:
            cron.rewrite(lambda lines: without_entries(lines, ids))
        except Failure as error:
            return dict.fromkeys(ids, str(error))
    folder = os.environ.get("PI_TICK_PLIST_DIR") or launchd.folder()
    stuck = {}
    for each in ids:
        label = f"dev.pi.tick.{each}"
        plist = os.path.join(folder, f"{label}.plist")
        if why := launchd.retire(label, plist, lambda path: os.replace(path, f"{path}.disabled")):
            stuck[each] = why
    return stuck


def without_entries(lines: list[bytes], ids: Sequence[str]) -> list[bytes]:
    """A crontab without these jobs' markers and commands, also where a hand has parted the two."""
    wanted = {each.encode() for each in ids}
    entry = re.compile(rb"# pi-tick: (\S+)\s*$|[^#].*pi-tick\.mjs'? run '?([\w.-]+)'?(?:\s|$)")
    return [line for line in lines if not ((ours := entry.match(line)) and (ours[1] or ours[2]) in wanted)]


def _default_model(folder: str, leftovers: list[Leftover]) -> str | None:
    """The other settings have no match here, and are added to `leftovers`."""
    try:
        config = record(found.load(os.path.join(folder, "config.json")))
    except BadInput as error:
        leftovers.append(Leftover("config.json", str(error)))
        return None
    for key, value in config.items():
        if key != "defaultModel" and value is not None:
            why = _DROPPED_SETTINGS.get(key, "matins does not know this setting")
            leftovers.append(Leftover("config.json", f"{quote(text(key) or '')} is dropped: {why}"))
    return text(config.get("defaultModel"))


def _runs(folder: str, leftovers: list[Leftover]) -> Iterator[OldRun]:
    # A record's own path is stale once the folder has been moved or copied.
    transcripts = {
        (job.name, entry.name[:-6].rpartition("_")[2]): entry.path
        for job in found.names_in(os.path.join(folder, "runs"), leftovers)
        for entry in found.names_in(job.path, leftovers)
        if entry.name.endswith(".jsonl") and entry.is_file(follow_symlinks=False)
    }
    # At 10 MB pi-tick moves its log to the first of these.
    for log in ("runs.jsonl.1", "runs.jsonl"):
        for number, fields in _records(os.path.join(folder, log), leftovers):
            if run := _run(fields):
                yield OldRun(run, transcripts.pop((run.job_id, run.id), None))
            else:
                leftovers.append(Leftover(f"{log} line {number}", "it lacks a run id, a job or a start"))
    for path in transcripts.values():
        leftovers.append(
            Leftover(path, "this transcript has no record: its run was cut off, or still goes on")
        )


def _records(path: str, leftovers: list[Leftover]) -> Iterator[tuple[int, Any]]:
    if not os.path.exists(path):
        return
    try:
        with open(path, "rb") as file:
            for number, line in enumerate(_lines(file), 1):
                if (fields := _parsed(line)) is not None:
                    yield number, fields
                    continue
                # A torn line has no newline, so the next record follows on the same one.
                before, *pieces = line.removeprefix(b"\xef\xbb\xbf").split(_START)
                parts = [
                    _parsed(part) for part in (before, *(_START + each for each in pieces)) if part.strip()
                ]
                if None in parts:
                    leftovers.append(Leftover(f"{os.path.basename(path)} line {number}", "a torn record"))
                yield from ((number, part) for part in parts if part is not None)
    except OSError as error:
        leftovers.append(Leftover(path, f"cannot read it ({error.strerror})"))


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    """Of an overlong line, the start."""
    while line := file.readline(LONGEST_LINE):
        rest = line
        while len(rest) == LONGEST_LINE and rest[-1:] != b"\n":
            rest = file.readline(LONGEST_LINE)
        yield line


def _parsed(line: bytes) -> Any:
    try:
        return _decode(line.decode(errors="replace"))
    except ValueError, RecursionError:
        return None


def _run(fields: Any) -> Run | None:
    get = record(fields).get
    run_id, job, started = get("runId", ""), get("jobId", ""), instant(get("startedAt"))
    if not (started and found.is_id(run_id) and found.is_id(job)):
        return None
    code, error, tokens = whole(get("exitCode")), text(get("error")), record(get("tokens"))
    ok, manual = code == 0 and not error, get("triggerKind") == "manual"
    reason, attempt = str(get("reason")), max(whole(get("attempt")) or 1, 1)
    agent = text(get("agent")) or "pi"
    notes = [] if agent in pi_tick_jobs.AGENTS else [f"its agent was {agent}"]
    if branch := text(get("branch")):
        notes.append(f"its changes are on the branch {branch}")
    if trouble := text(get("worktreeError")):
        notes.append(f"its worktree: {trouble}")
    run = Run(
        run_id,
        0,
        job,
        None,
        "retry" if attempt > 1 else "manual" if manual else "schedule",
        "ok" if ok else "failed",
        started,
        started,
        attempt=attempt,
        manual=manual,
        reason=None if ok else _REASONS.get(reason, "agent"),
        started_at=started,
        finished_at=instant(get("finishedAt")) or started,
        exit_code=code,
        error=error,
        agent=pi_tick_jobs.AGENTS.get(agent),
        model=text(get("model")),
        input_tokens=whole(tokens.get("input")) or 0 if tokens else None,
        output_tokens=whole(tokens.get("output")) or 0 if tokens else None,
        cost=_dollars(get("costUsd")),
        final_text=text(get("finalTextPreview")),
        notes=tuple(notes),
    )
    if reason in _SKIPS:
        return run.skipped(_SKIPS[reason], error or "the gate found nothing to do")
    return run


def _dollars(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and 0 <= value < 2**40 else None


def _model_error(path: str) -> str | None:
    error = None
    with open(path, "rb") as file:
        for line in _lines(file):
            if line.startswith(b'{"type":"message_end"'):
                message = record(record(_parsed(line)).get("message"))
                if message.get("role") == "assistant":
                    failed = message.get("stopReason") in ("error", "aborted")
                    error = (
                        (text(message.get("errorMessage")) or "the model's request failed")
                        if failed
                        else None
                    )
    return error
