"""Making the jobs what their files say, all or nothing."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from matins.errors import BadInput, quote
from matins.files import folder, form, plan, trial
from matins.files.folder import Reading, shown
from matins.files.form import Form
from matins.model.job import PERSON, Job
from matins.service import operations, rules
from matins.store import Store, jobs, sources
from matins.store.sources import Source


class Step(NamedTuple):
    action: Literal["create", "change", "delete", "none", "skip"]
    path: str
    job: Job | None = None
    differences: Sequence[tuple[str, str | None, str | None]] = ()
    notes: Sequence[str] = ()


class _Intent(NamedTuple):
    job: Job | None
    request: plan.Request
    notes: list[str]
    becomes_source: bool = True


def apply(
    store: Store,
    target: str | None,
    now: int,
    *,
    dry_run: bool = False,
    prune: bool = False,
    adopt: bool = False,
) -> list[Step]:
    """With `adopt` each file sets every key of its job, whatever made the job or changed it."""
    if not dry_run:
        rules.outside_run("apply files")
    reading = folder.read(target, {path for _, path in sources.applied(store)})
    if prune and not reading.folder:
        raise BadInput("--prune compares a whole folder with its jobs; name the folder, not a file")
    intents = _intents(store, reading, adopt)
    _for_each(
        reading,
        intents,
        lambda _, intent: operations.check_outside(store, intent.job, intent.request.changes),
    )
    enables = any(intent.request.enable for intent in intents.values())
    steps = [Step("skip", path, notes=[f"not a job: {why}"]) for path, why in reading.skipped]
    with trial.changing(store, dry_run=dry_run, needs_timer=enables):
        intents = _intents(store, reading, adopt)
        steps += _for_each(
            reading, intents, lambda name, each: _carry_out(store, name, reading.forms[name], each, now)
        ).values()
        steps += _orphans(store, reading, now, prune)
    return steps


def _intents(store: Store, reading: Reading, adopt: bool) -> dict[str, _Intent]:
    names = dict.fromkeys(_in_order(reading.forms))
    return _for_each(reading, names, lambda name, _: _intent(store, name, reading, adopt))


def _for_each[A, B](reading: Reading, given: Mapping[str, A], work: Callable[[str, A], B]) -> dict[str, B]:
    """By the job's name. The refusals of all files are raised together."""
    done, problems = {}, []
    for name, each in given.items():
        try:
            done[name] = work(name, each)
        except BadInput as error:
            problems.append(f"{shown(reading.forms[name].path)}: {error}")
    if problems:
        raise folder.refusal(problems)
    return done


def _in_order(forms: dict[str, Form]) -> list[str]:
    """A job comes after the one that it follows."""
    ordered: dict[str, None] = {}
    for name in forms:
        chain: dict[str, None] = {}
        while name in forms and name not in ordered and name not in chain:
            chain[name] = None
            name = forms[name].values["when"][6:].strip("\"'` ")
        ordered |= dict.fromkeys(reversed(chain))
    return list(ordered)


def _intent(store: Store, name: str, reading: Reading, adopt: bool) -> _Intent:
    file, job = reading.forms[name], jobs.by_name(store, name)
    known = sources.of_job(store, job.key) if job else []
    owner = next((source for source in known if source.applied), None)
    last = next((source for source in known if source.path == file.path), None)
    if job and owner and not last:
        beside, gone = (
            os.path.dirname(owner.path) == os.path.dirname(file.path),
            not os.path.exists(owner.path),
        )
        # The file was renamed. A one-shot that is done must not fire again when its folder moves, either.
        if (beside and (reading.folder or gone)) or (gone and job.state == "done"):
            last = owner
    if job and job.state == "deleted" and last and last.applied:
        return _returning(file, job, last)
    if not job or job.state == "deleted" or (job.state == "done" and not last):
        return _Intent(None, plan.request(file, None, None), [])
    ours = adopt or (last is not None and owner in (None, last))
    request = plan.request(file, job, last.said if last and not adopt else None)
    if ours:
        return _Intent(job, request, _left_alone(request, job, last))
    if request.changes or request.enable is not None:
        made = "was made by hand" if job.created_by == PERSON else f"was made by {job.created_by}"
        raise BadInput(
            f"the job {quote(name)} {f'comes from {shown(owner.path)}' if owner else made}, and differs from "
            "this file; give this one another name, or add --adopt to make this file its source"
        )
    return _Intent(job, request, [f"its source stays {shown(owner.path)}"] if owner else [], not owner)


def _returning(file: Form, job: Job, last: Source) -> _Intent:
    """A deleted job comes back with its notes and variables, and switched on only if its file had gone."""
    request = plan.request(file, job, last.said)
    if last.pruned:
        was_on = job.deleted_from == "enabled" and not job.plan().schedule.has_end
        return _Intent(
            job, request._replace(enable=was_on or None) if request.enable is None else request, []
        )
    note = f'it had been deleted, so it is back disabled; "matins enable {job.id}" switches it on'
    return _Intent(job, request._replace(enable=None), [note] if file.enabled else [])


def _left_alone(request: plan.Request, job: Job, last: Source | None) -> list[str]:
    notes = []
    if kept := [key.replace("_", "-") for key in request.kept if key != "enabled"]:
        notes.append(
            f"keeps its own {', '.join(kept)}, changed since the last apply; --adopt takes the file's"
        )
    if "enabled" in request.kept:
        notes.append(f'stays {job.state}, since its file\'s "enabled" has not changed')
    for key in request.unlisted:
        if last and key in last.said:
            removal = '"notify: []"' if key == "notify" else f'"{key[4:]}: null" under env'
            notes.append(f"keeps its stored {key}, which the file now leaves out; {removal} removes it")
    return notes


def _carry_out(store: Store, name: str, file: Form, intent: _Intent, now: int) -> Step:
    old, (changes, enable, *_) = intent.job, intent.request
    if old and old.state == "deleted":
        operations.restore(store, name, now)
        change, old = operations.change(store, name, changes, now, enable=enable), None
    elif old is None:
        change = operations.create(store, name, changes, now, enable=bool(enable))
    elif changes or enable is not None:
        change = operations.change(store, name, changes, now, enable=enable)
    else:
        change = operations.Change(old, [], True)
    if intent.becomes_source:
        sources.put(store, Source(change.job.key, file.path, True, file.stamps, form.said(file)))
    differences = plan.differences(old, change.job)
    action: Literal["create", "change", "none"] = (
        "create" if old is None else "change" if differences else "none"
    )
    return Step(action, file.path, change.job, differences, [*intent.notes, *plan.news(change)])


def _orphans(store: Store, reading: Reading, now: int, prune: bool) -> list[Step]:
    """The jobs that came from this folder, and have no file there now."""
    steps = []
    for key, path in sources.applied(store):
        if os.path.dirname(path) != reading.folder or (job := jobs.by_key(store, key)).id in reading.forms:
            continue
        if job.state in ("enabled", "disabled"):
            if prune:
                change = operations.delete(store, job.id, now)
                sources.mark_pruned(store, key)
                steps.append(Step("delete", path, change.job, notes=change.notes))
            else:
                steps.append(Step("none", path, job, notes=["it has no file any more; --prune deletes it"]))
        elif prune and job.state == "done":
            sources.forget(store, key)
    return steps
