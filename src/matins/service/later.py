"""Putting a chore in the backlog."""

import os
from collections.abc import Mapping

from matins.engine import backlog
from matins.errors import BadInput
from matins.execute import checks
from matins.model import options, profiles
from matins.model.job import Spec
from matins.schedule import line
from matins.service import defaults, operations
from matins.service.operations import Change
from matins.service.rules import A_PERSON, Actor
from matins.store import Store, jobs, settings


def add(
    store: Store, changes: Mapping[str, object], now: int, name: str | None = None, actor: Actor = A_PERSON
) -> Change:
    """An enabled job, named from its prompt. In a git repository it edits a worktree, unless told otherwise."""
    if "when" in changes:
        raise BadInput('a job of the backlog has no --when; "matins add" makes one with a schedule')
    spec = options.revise(Spec(), changes)
    if not spec.prompt.strip():
        raise BadInput('say what to do, as in matins later "fix the flaky login test"')
    usual: dict[str, object] = {"when": "later"}
    if _is_repository(spec) and spec.deliver == "new" and not spec.session:
        given = settings.defaults(store)
        profile = profiles.resolve(defaults.complete(spec, given, actor), given)
        usual |= {"worktree": True}
        # Access that a profile sets is the person's word too, and a sandbox has its own.
        if profile.agent != "shell" and profile.access == "inherit" and not spec.sandbox:
            usual |= {"access": "edit"}
    name = name or line.job_name(spec.prompt, jobs.names(store, done=True))
    change = operations.create(store, name, usual | dict(changes), now, enable=True, actor=actor)
    spec = backlog.in_force(store, change.job).spec
    kept = f", and leaves {spec.reserve} of a plan's quota" if spec.reserve else ""
    return change._replace(notes=[f"It runs within {spec.window}{kept}.", *change.notes])


def _is_repository(spec: Spec) -> bool:
    try:
        checks.outside(spec._replace(worktree=True, cwd=spec.cwd or defaults.here()), None)
    except BadInput:
        return False
    return os.path.isdir(spec.cwd or os.curdir)
