"""The user's commands around an agent: gates before it, and the check after."""

import json

from matins.execute.attempt import Attempt
from matins.model.item import MOST_PILED_UP, Data
lazy from matins.execute.command import Command


def before(attempt: Attempt) -> None:
    """What they print becomes part of the item. If they find nothing to do, the run has its outcome."""
    spec = attempt.job.spec
    if attempt.item.gated:
        return
    # Once much has piled up, the rest stays in the gate's queue for a later run.
    if spec.gate and not (attempt.item.gate_passed and attempt.item.size > MOST_PILED_UP):
        _gate(attempt, spec.gate)
    if spec.if_changed and attempt.is_going and attempt.item.kind not in ("input", "event"):
        _if_changed(attempt, spec.if_changed)
    if (spec.gate or spec.if_changed) and attempt.is_going:
        attempt.item = attempt.item._replace(
            gated=True, gate_passed=attempt.item.gate_passed or bool(spec.gate)
        )
        attempt.save()


def after(attempt: Attempt) -> None:
    """An agent that says it failed is checked too if it may try again, since the output tells it what is left."""
    run, spec = attempt.run, attempt.job.spec
    may_mend = run.reason == "reported" and bool(spec.retries)
    only_talks = attempt.item.kind == "reply" and not run.worktree
    if not spec.check or only_talks or not (run.status == "ok" or may_mend):
        return
    ran = Command(attempt, "check", spec.check, confined=True)
    run = attempt.run
    if ran.stop:
        attempt.run = run.failed(*ran.stop)
    elif ran.code != 0:
        output = "\n".join(filter(None, (ran.out.tail[-24_000:], ran.err.tail[-8000:], ran.complaint[:200])))
        run = run if may_mend else run.failed("check", ran.complaint)
        attempt.run = run._replace(cause=run.cause._replace(check_output=output))


def _gate(attempt: Attempt, script: str) -> None:
    ran, item = Command(attempt, "gate", script), attempt.item
    if ran.stop:
        attempt.run = attempt.run.failed(*ran.stop)
    elif ran.code == 1 and not ran.err.length:  # A traceback exits 1 too, and is no quiet day.
        if not item.gate_passed:
            attempt.run = attempt.run.skipped("gate", "the gate found nothing to do")
    elif ran.code != 0:
        attempt.run = attempt.run.failed("gate", ran.complaint)
    elif (taken := Data(_source(script), ran.data(), "gate")).text:
        others = [old for old in item.data if old[:2] != taken[:2]]
        attempt.item = item._replace(data=(*others, taken), gate_passed=True)
        if ran.is_cut:
            attempt.run = attempt.run.with_note("the gate printed over 1 MiB, and only the end was passed on")
        if attempt.job.spec.if_changed:
            attempt.save()


def _if_changed(attempt: Attempt, script: str) -> None:
    ran = Command(attempt, "if-changed", script)
    data = tuple(old for old in attempt.item.data if old.origin != "state")
    if ran.stop:
        attempt.run = attempt.run.failed(*ran.stop)
    elif ran.code != 0:
        attempt.run = attempt.run.failed("gate", ran.complaint)
    elif ran.digest.hexdigest() == attempt.job.last_seen:
        attempt.run = attempt.run.skipped("gate", "nothing has changed")
        if any(each.origin == "gate" for each in data):
            attempt.item = attempt.item._replace(data=data, wait="unchanged")
    else:
        state = [Data(_source(script), ran.data(), "state")] if ran.data() else []
        attempt.item = attempt.item._replace(data=(*data, *state), seen=ran.digest.hexdigest())


def _source(script: str) -> str:
    return f"the output of {json.dumps(script[:200])}"
