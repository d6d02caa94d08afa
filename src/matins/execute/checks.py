"""Refusing a job that could not run on this machine."""

import os
import re
from collections.abc import Iterable, Sequence

from matins import agents, programs
from matins.errors import BadInput, quote
from matins.model import profiles
from matins.model.job import Spec
from matins.model.profiles import Defaults
from matins.store import Store, values
lazy from matins import sessions
lazy from matins.agents import prices
lazy from matins.execute import versions, workspace
lazy from matins.model import budgets
lazy from matins.notify import services
lazy from matins.sandbox import rules

_NOT_FOR_SHELL = (
    "model",
    "effort",
    "access",
    "allow",
    "fallback",
    "budget_run",
    "budget_day",
    "budget_month",
)


_NOT_ON_A_QUEUE = ("memory", "if_changed", "env")


def sound(store: Store, name: str, spec: Spec, given: Defaults, old: Spec | None = None) -> None:
    if not spec.prompt.strip():
        raise BadInput("the prompt is empty; give --prompt TEXT or --prompt-file FILE")
    for address in set(spec.notify) - set(old.notify if old else ()):
        services.check(address)
    if not spec.worktree and (flags := _set(spec, ["base", "setup", "while_open", "pr"])):
        raise BadInput(f"{flags[0]} goes with --worktree; add that too")
    if spec.deliver == "live":
        _refuse(_set(spec, ["then", "effort"]), "--deliver live, since an open session takes the prompt")
    if spec.sandbox or spec.net or spec.read or spec.write:
        rules.check(spec)
    if spec.on:
        unfit = _set(spec, _NOT_ON_A_QUEUE) + (["--deliver " + spec.deliver] if spec.deliver != "new" else [])
        _refuse(unfit, "--on, since that needs the state of one machine")
        _refuse(_set(spec, ["notify"]), '--on, since an address is a secret; set "notify" on the workers')
        return
    if (not old or old.cwd != spec.cwd) and not os.path.isdir(spec.cwd):
        raise BadInput(f"there is no folder {quote(spec.cwd)}")
    if spec.env_file and (not old or old.env_file != spec.env_file) and not os.path.isfile(spec.env_file):
        raise BadInput(f"there is no file {quote(spec.env_file)}")
    if not (spec.agent or profiles.pick(given.profiles, spec.profile or profiles.DEFAULT).agent):
        raise BadInput("it has its agent from the profile alone; give it one with --agent")
    profile = profiles.resolve(spec, given)
    if profile.agent == "shell":
        _refuse(
            _set(spec, _NOT_FOR_SHELL) + (["--deliver"] if spec.deliver != "new" else []), "--agent shell"
        )
    else:
        for each in (profile, profiles.resolve(spec, given, fallback=True))[: 2 if spec.fallback else 1]:
            access(each.agent or "", each.access or "inherit", spec.allow)
            _effort(each.agent or "", spec.effort)
            _priced(store, name, spec, each)
    _delivery(spec, profile)


def outside(spec: Spec, old: Spec | None) -> None:
    """The checks that start another program, and so are never made under the store's lock."""
    if spec.sandbox:
        rules.check_here(spec, old)
    if (
        spec.worktree
        and not (spec.on or spec.folders)
        and os.path.isdir(spec.cwd)
        and (not old or (old.cwd, old.worktree, old.base, old.pr) != (spec.cwd, True, spec.base, spec.pr))
    ):
        workspace.check_repository(spec)


def new_enough(store: Store, spec: Spec, old: Spec | None, given: Defaults) -> None:
    """The agent that this shell finds. It may start that, so it is never asked under the store's lock."""
    if spec.on or (old and (old.agent, old.profile) == (spec.agent, spec.profile)):
        return
    profile = profiles.resolve(spec, given)
    if not profile.agent or profile.wrapper or "PATH" in profile.env:
        return
    program = programs.which(profile.agent, os.environ)
    if program and (why := versions.refusal(store, profile.agent, program, os.environ)):
        raise BadInput(why)


def access(agent: str, level: str, allow: Sequence[str]) -> None:
    if allow and level not in ("read", "edit"):
        raise BadInput(f"--allow goes with --access read or edit, and the access here is {level}")
    if level != "inherit" and (reason := agents.access(agent).refuse(level, allow)):
        raise BadInput(f"{agent} cannot enforce --access {level}: {reason}")


def _effort(agent: str, level: str | None) -> None:
    """Given a level that it does not know, an agent may go on at its usual one."""
    if not level:
        return
    known = agents.facts(agent).efforts
    if known == ():
        raise BadInput(
            f"{agent} has no --effort; leave it out, and set how hard it thinks in its own settings"
        )
    if known and level not in known:
        raise BadInput(f"{agent} has no --effort {quote(level)}; give one of {', '.join(known)}")
    if not re.fullmatch(r"[a-z0-9][\w.-]*", level, re.ASCII):
        raise BadInput(
            f"--effort {quote(level)} is not a level of {agent}; give one such as low, medium or high"
        )


def _delivery(spec: Spec, profile: profiles.Profile) -> None:
    if spec.deliver in ("origin", "live"):
        if not spec.session:
            raise BadInput(
                f"--deliver {spec.deliver} needs a session, and none is known here; "
                "give --session ID or --session last, or use --deliver new"
            )
        if why := sessions.refuse(profile.agent or "", spec, profile.access):
            raise BadInput(why)
        _refuse(_set(spec, ["worktree", "fallback"]), f"--deliver {spec.deliver}, since the session is fixed")
    elif spec.session:
        raise BadInput(f"--session goes with --deliver origin or live, not {spec.deliver}")
    elif spec.deliver == "continue":
        _refuse(_set(spec, ["worktree"]), "--deliver continue, since a session stays in one folder")


def _priced(store: Store, name: str, spec: Spec, profile: profiles.Profile) -> None:
    """With no model named, the run finds out, and stops if the one it meets has no price."""
    amounts = [spec.budget_run, spec.budget_day, spec.budget_month]
    amounts += [values.get(store, "settings", key) for key in ("budget-day", "budget-month")]
    if not any(amounts) or not profile.model or spec.deliver == "live":
        return
    in_dollars = any(budgets.parse(amount).in_dollars for amount in amounts if amount)
    if (
        in_dollars
        and not agents.facts(profile.agent or "").reports_cost
        and not prices.is_known(profile.model)
    ):
        raise BadInput(
            f"a budget in dollars cannot be enforced for {quote(name)}: {profile.agent} reports no cost, and "
            f"{quote(profile.model)} has no known price; give the budget in tokens, such as 200k"
        )


def _set(spec: Spec, keys: Iterable[str]) -> list[str]:
    return ["--" + key.replace("_", "-") for key in keys if getattr(spec, key)]


def _refuse(flags: list[str], beside: str) -> None:
    if flags:
        raise BadInput(f"{' and '.join(flags)} cannot go with {beside}")
