"""A job of pi-tick's as the options that mean the same here, with notes on what does not."""

import json
import re
import shlex
import sys
from typing import Any

from matins.clock import DAY, HOUR, MINUTE, SECOND
from matins.errors import BadInput, quote
from matins.files.peers import found
from matins.files.peers.found import OldJob, amount, instant, record, text
from matins.schedule import durations

AGENTS = {"pi": "pi", "claude": "claude", "command": "shell"}
_KNOWN_FIELDS = frozenset(
    """id prompt cwd schedule enabled model agent timeoutMs idleTimeoutMs maxOutputBytes killGraceMs
    when whenTimeout isolate base worktreeDir setup setupTimeout retries retryDelayMs onComplete
    createdAt updatedAt lastRun lastPrunedAt lastSkippedAt onceConsumedAt onceMissedAt
    piPath nodePath registration""".split()
)
_PLACEHOLDER = "{{when.stdout}}"
# pi-tick cuts it at the same length, and Linux starts no program while a variable is over 128 KiB.
_GUARD_OUTPUT = 'export PI_TICK_WHEN_STDOUT="$(head -c 65536 "$MATINS_INPUT")"\n'


def read(fields: dict[str, Any], *, is_recent: bool) -> OldJob:
    """`is_recent` is whether the folder is of a release after 0.1.2."""
    name = fields.get("id")
    if not found.is_id(name) or not isinstance(fields.get("prompt"), str) or not text(fields.get("cwd")):
        raise BadInput("it lacks an id, a prompt or a folder")
    if fields.get("onceConsumedAt"):
        raise BadInput("it is a one-shot that pi-tick has already run or missed")
    agent = AGENTS.get(_word(fields, "agent") or "pi")
    if not agent:
        raise BadInput(f"matins cannot run its agent, {quote(fields['agent'])}")
    when, offset = _schedule(fields, is_recent)
    timeout = amount(fields, "timeoutMs")
    prompt = _script(fields) if agent == "shell" else _prompt(fields, agent)
    changes = {
        "prompt": prompt,
        "when": when,
        "cwd": fields["cwd"],
        "agent": agent,
        "model": fields.get("model"),
        "access": "edit" if agent == "claude" else None,
        "timeout": None if timeout is None else durations.show(timeout),
        "idle_timeout": durations.show(amount(fields, "idleTimeoutMs") or 0),
        "jitter": durations.show(offset) if offset else None,
        "gate": _gate(fields, agent),
        **_worktree(fields),
    }
    created, notes = instant(fields.get("createdAt")), _notes(fields, agent)
    origin, enabled = f"job {name} {created}", fields.get("enabled") is True
    job = OldJob(str(name), origin, str(name), changes, enabled, created, offset or None, notes)
    if not is_recent:
        return job
    risk = '"pi-tick doctor --fix" would put its entry back, and both tools would fire it'
    return job._replace(after_take_over=f'now run "pi-tick disable {name}": {risk}')


def _word(fields: dict[str, Any], key: str) -> str | None:
    """Text that may be absent, but must not be wrong."""
    value = fields.get(key)
    if value is not None and not isinstance(value, str):
        raise BadInput(f"its {key} is {quote(json.dumps(value))}, not text")
    return value or None


def _schedule(fields: dict[str, Any], is_recent: bool) -> tuple[str, int]:
    """With the offset that is left for a jitter."""
    schedule = record(fields.get("schedule"))
    kind, value = schedule.get("kind"), record(schedule.get("value"))
    if kind != "interval" or not (length := _length(value)):
        return _times(kind, schedule.get("value")), 0
    offset = _length(record(value.get("offset")))
    usual = "launchd" if sys.platform == "darwin" else "cron"
    # Only launchd counts an interval from when it was enabled, and only one with no offset.
    if is_recent and (offset or record(fields.get("registration")).get("backend", usual) == "cron"):
        if expression := _by_the_clock(length, offset):
            return expression, 0
    return f"every {durations.show(length)}", offset


def _by_the_clock(length: int, offset: int) -> str | None:
    """The cron expression of an interval that divides an hour or a day."""
    if length % MINUTE or offset % MINUTE or offset >= length:
        return None
    if HOUR % length == 0:
        return f"{_steps(offset // MINUTE, length // MINUTE, 60)} * * * *"
    if length % HOUR == 0 and DAY % length == 0:
        return f"{offset % HOUR // MINUTE} {_steps(offset // HOUR, length // HOUR, 24)} * * *"
    return None


def _steps(first: int, step: int, size: int) -> str:
    if first or step == size:
        return ",".join(map(str, range(first, size, step)))
    return "*" if step == 1 else f"*/{step}"


def _times(kind: object, value: object) -> str:
    fields = record(value)
    time, days, expression = fields.get("time"), fields.get("days"), fields.get("expr")
    if isinstance(time, str) and re.fullmatch("[0-9]{1,2}:[0-9]{2}", time):
        if kind == "daily":
            return f"daily at {time}"
        if kind == "weekly" and days and isinstance(days, list) and all(str(day).isalpha() for day in days):
            return f"every {','.join(dict.fromkeys(str(day)[:3].lower() for day in days))} at {time}"
    if kind == "cron" and re.fullmatch(r"[0-9*/,-]+( [0-9*/,-]+){4}", str(expression)):
        return str(expression)
    if kind == "once":
        instants = {each for each in (value, *fields.values()) if instant(each) and "T" in str(each)}
        if len(instants) == 1:
            return str(instants.pop())
    raise BadInput(f"its schedule is not understood: {quote(json.dumps({'kind': kind, 'value': value}))}")


def _length(fields: dict[str, Any]) -> int:
    return (amount(fields, "minutes") or 0) * MINUTE + (amount(fields, "seconds") or 0) * SECOND


def _prompt(fields: dict[str, Any], agent: str) -> str:
    prompt: str = fields["prompt"]
    has_guard = bool(_word(fields, "when"))
    given = ["WHEN_STDOUT"] if has_guard else []
    given += ["WORKTREE", "SOURCE_CWD"] if fields.get("isolate") else []
    for variable in given:
        if f"PI_TICK_{variable}" in prompt:
            raise BadInput(f"its prompt uses PI_TICK_{variable}, which an agent does not get here")
    is_command = agent == "pi" and prompt.lstrip().startswith("/")
    if is_command and has_guard and _PLACEHOLDER in prompt:
        raise BadInput(f"its slash command takes {_PLACEHOLDER}, and a gate's output cannot be an argument")
    prompt = prompt.replace(_PLACEHOLDER, "[the data that comes with this prompt]" if has_guard else "")
    if is_command:
        return prompt.lstrip()
    # pi-tick sends this as text, and here only a slash in the first column makes a command.
    return f" {prompt}" if prompt.startswith("/") else prompt


def _script(fields: dict[str, Any]) -> str:
    """The variables are set even if it does not name them, since a program that it starts may read them."""
    guard_output = _GUARD_OUTPUT if _word(fields, "when") else ""
    return f"{guard_output}{_worktree_variables(fields)}{fields['prompt']}"


def _worktree_variables(fields: dict[str, Any]) -> str:
    if not fields.get("isolate"):
        return ""
    source = shlex.quote(fields["cwd"])
    return f'export PI_TICK_SOURCE_CWD={source} PI_TICK_WORKTREE="$(git rev-parse --show-toplevel)"\n'


def _gate(fields: dict[str, Any], agent: str) -> str | None:
    guard = _word(fields, "when")
    if not guard or agent == "shell" or _PLACEHOLDER in fields["prompt"]:
        return guard
    # A gate's output goes to the model, whereas a guard's does only if the prompt asks for it.
    return f"exec >/dev/null\n{guard}"


def _worktree(fields: dict[str, Any]) -> dict[str, object]:
    isolate, setup = _word(fields, "isolate"), _word(fields, "setup")
    if not isolate:
        return {}
    if isolate != "worktree":
        raise BadInput(f"its isolate is {quote(isolate)}, and matins knows only worktrees")
    if setup and _word(fields, "when") and "PI_TICK_WHEN_STDOUT" in setup:
        raise BadInput("its setup uses PI_TICK_WHEN_STDOUT, and a gate's output does not reach --setup")
    return {
        "worktree": True,
        "base": _word(fields, "base"),
        "setup": setup and _worktree_variables(fields) + setup,
        # In pi-tick no run builds on the branch of the last.
        "while_open": "new",
    }


def _notes(fields: dict[str, Any], agent: str) -> list[str]:
    notes = []
    if hook := _word(fields, "onComplete"):
        notes.append(
            f"onComplete is dropped, so {text(hook)} is not run: --then runs a command after an ok run, "
            "and --notify reports failures"
        )
    if agent == "claude":
        notes.append(
            "edit access refuses every command, whatever Claude Code's settings allow: name those that it "
            "needs with --allow. A project that Claude Code trusts now has its hooks run"
        )
    if fields.get("when"):
        limit = durations.show((amount(fields, "whenTimeout") or 60) * SECOND)
        notes.append(
            "its guard is now a gate, for which exit 1 with anything on standard error is a failure; "
            f"its own limit of {limit} is dropped, and it counts toward --timeout"
        )
        if agent != "shell" and _PLACEHOLDER in fields["prompt"]:
            notes.append(f"{_PLACEHOLDER} is reworded: the gate's output comes beside the prompt, as data")
    if fields.get("isolate"):
        notes.append(
            'its changes now wait as proposals, for "matins review"; its worktree keeps ignored files from '
            "run to run, and your commit hooks are run"
        )
        if fields.get("setup"):
            limit = durations.show((amount(fields, "setupTimeout") or 300) * SECOND)
            notes.append(f"its setup's own limit of {limit} is dropped, and it counts toward --timeout")
    if fields.get("worktreeDir"):
        notes.append("worktreeDir is dropped: worktrees are in the state folder")
    if fields.get("retries"):
        notes.append(
            "retries and their delay are dropped: an outage is retried anyway, and --retries would also "
            "repeat a run that has done work"
        )
    if fields.get("maxOutputBytes"):
        notes.append("maxOutputBytes is dropped: a transcript is cut at 100 MB, and --budget-run ends a run")
    if fields.get("killGraceMs") not in (None, 5000):
        notes.append("killGraceMs is dropped: KILL follows TERM after 5 s")
    if agent == "pi" and re.match(r"\s*/tf(:|\s+run\s)", fields["prompt"]):
        notes.append("pi-tick rewrote this /tf prompt into a tool call; here it runs as the slash command")
    for key, value in fields.items():
        if key not in _KNOWN_FIELDS and value is not None:
            notes.append(f"{quote(text(key) or '')} is dropped: matins does not know this field")
    return notes
