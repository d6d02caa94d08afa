"""Taking another tool's jobs, profiles and settings into the store, and taking over from it."""

from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import count
from typing import NamedTuple

from matins.errors import BadInput, quote
from matins.files import plan, trial
from matins.files.peers import TOOLS, history
from matins.files.peers.found import Found, Leftover, OldJob, Peer, is_id
from matins.model import options, profiles
from matins.model.job import Job
from matins.service import config, operations, rules
from matins.store import Store, jobs, settings, sources, values


class Arrival(NamedTuple):
    old: OldJob
    job: Job
    is_new: bool
    notes: list[str]


class Outcome(NamedTuple):
    folder: str
    arrivals: list[Arrival]
    profiles: list[str]
    settings: dict[str, str]
    runs: history.Count
    leftovers: list[Leftover]
    stuck: list[Leftover]
    """Jobs that were not taken over, since the old tool's entry could not be switched off."""


def import_from(
    store: Store, tool: str, folder: str | None, now: int, *, dry_run: bool = False, take_over: bool = False
) -> Outcome:
    rules.outside_run("import jobs")
    peer: Peer = import_module(f"matins.files.peers.{TOOLS[tool]}")
    found = peer.read(folder)
    arrivals: list[Arrival] = []
    stuck: list[Leftover] = []

    def import_rest() -> history.Count:
        owners = {each.old.id: each.job for each in arrivals}
        labels = {old.id: old.name for old in found.jobs}

        def owner(old_id: str) -> Job:
            if old_id not in owners:
                owners[old_id] = _keeper(store, tool, old_id, labels.get(old_id, old_id), now)
            return owners[old_id]

        counted = history.import_runs(store, peer, found, owner, dry_run=dry_run)
        if take_over:
            stuck.extend(_take_over(store, tool, peer, arrivals, now, dry_run))
        return counted

    with trial.changing(store, dry_run=dry_run):
        chosen = _settings(store, tool, found)
        names, new_profiles = _profiles(store, tool, found)
        for old in found.jobs:
            try:
                arrivals.append(_job(store, tool, _with_defaults(store, old, found, names), now))
            except BadInput as error:
                found.leftovers.append(Leftover(f"job {old.name}", f"not imported: {error}"))
        if dry_run:
            counted = import_rest()
    if not dry_run:
        counted = import_rest()
    return Outcome(found.folder, arrivals, new_profiles, chosen, counted, found.leftovers, stuck)


def _settings(store: Store, tool: str, found: Found) -> dict[str, str]:
    """Never in place of the user's own, nor where it would change a job that is here already."""
    own = values.every(store, "settings")
    chosen = {}
    if found.model and "default-model" not in own and own.get("default-agent", "pi") == "pi":
        if not jobs.names(store) and not settings.all_profiles(store):
            # Without the agent, the model would go to every agent's jobs.
            chosen = {"default-agent": "pi", "default-model": found.model}
    if found.retention_days and found.retention_days > 7 and "retention" not in own:
        chosen = {"retention": f"{found.retention_days}d"}
    if not chosen or sources.imported(store, f"{tool} settings") is not None:
        return {}
    try:
        for name, value in reversed(chosen.items()):
            config.put(store, name, value)
    except BadInput as error:
        found.leftovers.append(Leftover("settings", str(error)))
        return {}
    sources.mark_imported(store, f"{tool} settings")
    return chosen


def _profiles(store: Store, tool: str, found: Found) -> tuple[dict[str, str], list[str]]:
    """What each is called here, and those that are new."""
    names, new = {}, []
    # A profile named "default" would be every job's.
    taken = {*settings.all_profiles(store), profiles.DEFAULT}
    for old, fields in found.profiles.items():
        origin = f"{tool} profile {ascii(old)}"
        if not (name := sources.imported(store, origin)):
            name = _free(old if is_id(old) else "profile", tool, taken.__contains__)
            try:
                config.put_profile(store, name, fields)
            except BadInput as error:
                found.leftovers.append(Leftover(f"profile {old}", f"not imported: {error}"))
                continue
            sources.mark_imported(store, origin, name)
            taken.add(name)
            new.append(name)
        names[old] = name
    return names, new


def _with_defaults(store: Store, old: OldJob, found: Found, names: dict[str, str]) -> OldJob:
    changes = dict(old.changes)
    if profile := changes.get("profile"):
        if profile not in names:
            raise BadInput(f"its profile {quote(str(profile))} was not imported")
        changes["profile"] = names[str(profile)]
    if found.model and changes.get("agent") == "pi" and not changes.get("model"):
        here = [settings.get(store, name) for name in ("default-agent", "default-model")]
        if here != ["pi", found.model] or values.get(store, "profiles", profiles.DEFAULT):
            changes["model"] = found.model
    return old._replace(changes=changes)


def _job(store: Store, tool: str, old: OldJob, now: int) -> Arrival:
    if key := sources.imported(store, _origin(tool, old)):
        return Arrival(old, jobs.by_key(store, int(key)), False, [])
    name = _free(old.name, tool, lambda name: _is_held(store, name))
    change = operations.create(store, name, old.changes, now, jitter=old.jitter, created_at=old.created_at)
    sources.mark_imported(store, _origin(tool, old), str(change.job.key))
    sources.mark_imported(store, f"{tool} history {ascii(old.id)}", str(change.job.key))
    renamed = [f"the name {quote(old.name)} was taken"] if name != old.name else []
    return Arrival(old, change.job, True, [*renamed, *old.notes, *plan.news(change)])


def _keeper(store: Store, tool: str, old_id: str, name: str, now: int) -> Job:
    """A deleted job, to hold the history of one that is gone or could not be imported."""
    origin = f"{tool} history {ascii(old_id)}"
    with store.write():
        if key := sources.imported(store, origin):
            return jobs.by_key(store, int(key))
        name = _free(options.name(name), tool, lambda name: _is_held(store, name))
        prompt = f"# Only the history of this job came from {tool}."
        changes = {"prompt": prompt, "when": "manual", "agent": "shell", "cwd": store.home}
        operations.create(store, name, changes, now)
        job = operations.delete(store, name, now).job
        sources.mark_imported(store, origin, str(job.key))
    return job


def _take_over(
    store: Store, tool: str, peer: Peer, arrivals: list[Arrival], now: int, dry_run: bool
) -> list[Leftover]:
    """The timer is made sure of before an old entry goes, and a job whose entry stays is not enabled."""

    def mark(each: Arrival) -> str:
        return f"{_origin(tool, each.old)} taken over"

    # One that was taken over before, and is off now, was switched off by a person.
    waiting = [each for each in arrivals if each.old.enabled and each.job.state == "disabled"]
    waiting = [each for each in waiting if sources.imported(store, mark(each)) is None]
    running = [each for each in arrivals if each.old.enabled and each.job.state == "enabled"]
    for each in waiting:
        # Its first import may be long past, and only now do the differences take effect.
        if not each.is_new:
            each.notes.extend(each.old.notes)
    if dry_run:
        _enable(store, waiting, now)
        stuck = {}
    else:
        with trial.changing(store, dry_run=False, needs_timer=bool(waiting)):
            enabled = _enable(store, waiting, now)
            ids = [each.old.id for each in enabled + running]
            stuck = peer.switch_off(ids) if ids else {}
            for each in enabled + running:
                if each.old.id not in stuck:
                    sources.mark_imported(store, mark(each))
                    if each.old.after_take_over:
                        each.notes.append(each.old.after_take_over)
                elif each in enabled:
                    operations.disable(store, each.job.id, now)
    arrivals[:] = [each._replace(job=jobs.by_key(store, each.job.key)) for each in arrivals]
    return [Leftover(f"job {each.job.id}", stuck[each.old.id]) for each in arrivals if each.old.id in stuck]


def _enable(store: Store, waiting: Sequence[Arrival], now: int) -> list[Arrival]:
    enabled = []
    for each in waiting:
        try:
            each.notes.extend(
                note for note in operations.enable(store, each.job.id, now).notes if note not in each.notes
            )
            enabled.append(each)
        except BadInput as error:
            each.notes.append(f"not taken over: {error}")
    return enabled


def _origin(tool: str, old: OldJob) -> str:
    return f"{tool} {ascii(old.origin)}"


def _is_held(store: Store, name: str) -> bool:
    job = jobs.by_name(store, name)
    return job is not None and job.state in ("enabled", "disabled")


def _free(name: str, tool: str, is_taken: Callable[[str], bool]) -> str:
    if not is_taken(name):
        return name
    others = (f"{name[:48]}-{tool}{f'-{number}' if number > 1 else ''}" for number in count(1))
    return next(other for other in others if not is_taken(other))
