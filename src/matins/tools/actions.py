"""What each tool does. Who may do it is for `service.rules` to say."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from matins.clock import iso
from matins.errors import BadInput, quote
from matins.model import options, profiles
from matins.model.job import Job
from matins.model.run import as_json
from matins.service import backend, logins, lookup, manual, operations, report, rules
from matins.service.rules import Actor
from matins.store import Store, jobs, proposals, runs, settings
from matins.tools import definitions, size
lazy from matins.service.proposals import patch, review

type Json = dict[str, Any]

_KEYS = {option.field: option.key for option in options.OPTIONS.values()}
_ALWAYS = ("prompt", "cwd", "agent", "model", "when")

_MOST_LISTED = 100


class Caller(NamedTuple):
    store: Store
    actor: Actor
    cwd: str
    now: int


def create(caller: Caller, given: Json) -> Json:
    changes = _changes(caller, {"cwd": "", **given})
    if given["when"].strip().lower() == "later":
        changes.setdefault("access", "read")  # Any other would wait for review.
    enable = given.get("enabled", True)
    change = operations.create(
        caller.store, given["id"], changes, caller.now, enable=enable, actor=caller.actor
    )
    return {**_changed(caller, change), "existed": change.existed}


def update(caller: Caller, given: Json) -> Json:
    changes, enable = _changes(caller, given), given.get("enabled")
    if not changes and enable is None:
        raise BadInput("give at least one field to change, such as when, prompt or enabled")
    store, actor, _, now = caller
    return _changed(caller, operations.change(store, given["id"], changes, now, enable=enable, actor=actor))


def delete(caller: Caller, given: Json) -> Json:
    change = operations.delete(caller.store, given["id"], caller.now, actor=caller.actor)
    return {"id": change.job.id, "deleted": True, "notes": change.notes}


def run(caller: Caller, given: Json) -> Json:
    store, actor, _, now = caller
    job = lookup.find(store, given["id"])
    rules.may_run(store, job, actor, settings.paused_until(store, job) > now)
    rules.may_run_again(store, job, now)
    started = manual.start(store, job, now, actor=actor)
    whole = as_json(started, store.home)
    return {field: whole[field] for field in ("runId", "jobId", "status", "reason", "error")}


def get(caller: Caller, given: Json) -> Json:
    if not given.get("id"):
        return {"options": definitions.explained()}
    store, job = caller.store, lookup.find(caller.store, given["id"])
    reply = report.as_json(store, job, settings.defaults(store)) | _times(job, caller.now)
    if proposals.open_of_job(store, job.key):
        reply["proposals"] = list(_proposals(caller, job, given.get("diff", False)))
    # A file that an agent has named is not read before a person has seen that.
    return reply if job.review else reply | logins.as_json(store, job)


def listing(caller: Caller, given: Json) -> Json:
    store, offset = caller.store, given.get("offset", 0)
    notes = backend.refresh(store)
    done, defaults = given.get("all", False), settings.defaults(store)
    found = list(jobs.listed(store, done=done, offset=offset, limit=_MOST_LISTED))
    total = jobs.total(store, done=done)
    page = size.page(_brief(store, job, defaults) for job in found)
    reply: Json = {"jobs": page, "total": total}
    if waiting := proposals.all_open(store):
        reply["proposals"] = [{"id": each.id, "jobId": each.job_id} for each in waiting]
    if offset + len(page) < total:
        reply["nextOffset"] = offset + len(page)
    return {**reply, "notes": notes} if notes else reply


def log(caller: Caller, given: Json) -> Json:
    store, name = caller.store, given.get("id") or None
    notes = [] if name else backend.refresh(store, history=True)
    if name:
        backend.refresh_job(store, name, history=True)
    if run_id := given.get("runId"):
        if (one := runs.get(store, run_id)) is None:
            raise BadInput(f"there is no run {quote(run_id)}; leave runId out to see the newest runs")
        found = [one]
    else:
        found = list(
            runs.history(store, name, failed=given.get("failed", False), limit=given.get("limit", 5))
        )
        if name and not found and not jobs.by_name(store, name):
            lookup.find(store, name)
    reply: Json = {"runs": [as_json(each, store.home) for each in found]}
    return {**reply, "notes": notes} if notes else reply


ACTIONS: dict[str, Callable[[Caller, Json], Json]] = {
    "schedule_create": create,
    "schedule_list": listing,
    "schedule_get": get,
    "schedule_update": update,
    "schedule_delete": delete,
    "schedule_run": run,
    "schedule_log": log,
}


def _changes(caller: Caller, given: Json) -> dict[str, object]:
    changes = {_KEYS[field]: raw for field, raw in given.items() if field in _KEYS}
    if size.CUT in changes.get("prompt", ""):
        raise BadInput(
            "prompt: this is a shortened copy from a reply, and would lose the rest; give it whole"
        )
    # A path is the agent's, which need not work in this process's folder.
    for key, raw in changes.items():
        if options.OPTIONS[key].read is options.path:
            many = isinstance(raw, list)
            changes[key] = [_path(caller, each) for each in raw] if many else _path(caller, raw)
    return changes | ({"cwd": caller.cwd} if "cwd" in changes and not changes["cwd"] else {})


def _path(caller: Caller, raw: object) -> object:
    if not isinstance(raw, str):
        return raw
    return raw.strip() and os.path.join(caller.cwd, os.path.expanduser(raw.strip()))


def _proposals(caller: Caller, job: Job, with_diff: bool) -> Iterator[Json]:
    for proposal, problem in review(caller.store, caller.now, job.id):
        if proposal.state == "open":
            shown = proposal.as_json() | ({"problem": problem} if problem else {})
            yield shown | {"diff": patch(caller.store, proposal)} if with_diff else shown


def _changed(caller: Caller, change: operations.Change) -> Json:
    brief = _brief(caller.store, change.job, settings.defaults(caller.store))
    return {**brief, **_times(change.job, caller.now), "notes": change.notes}


def _times(job: Job, now: int) -> Json:
    return {"schedule": report.reading(job), "next": [iso(at) for at in report.coming(job, now, 3)]}


def _brief(store: Store, job: Job, defaults: profiles.Defaults) -> Json:
    """Without the options that were left as they are, which would be most of it."""
    whole = report.as_json(store, job, defaults)
    for field, key in _KEYS.items():
        if key not in _ALWAYS and getattr(job.spec, key) == options.OPTIONS[key].default:
            whole.pop(field, None)
    last = whole["lastRun"] and {key: whole["lastRun"][key] for key in ("runId", "status", "reason")}
    return {**whole, "prompt": size.cut(whole["prompt"], 200), "lastRun": last}
