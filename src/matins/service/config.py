"""Changing settings and profiles."""

import json
import os
from collections.abc import Mapping
from typing import Any
lazy import shlex

from matins import timers
from matins.errors import BadInput, quote
from matins.model import options
from matins.model.login import is_shared
from matins.model.mask import hide_address
from matins.model.profiles import DEFAULT, Profile, pick, resolve, stored_fields
from matins.model.settings import SETTINGS, checked
from matins.service import backend, rules
from matins.store import Store, items, jobs, pending, settings, values
lazy from matins.agents.logins import names, slots
lazy from matins.engine import wake
lazy from matins.execute import checks
lazy from matins.notify import network, services
lazy from matins.service import logins, relations
lazy from matins.store import fleet


def shown(store: Store, name: str) -> str | None:
    """A setting's value as it may be printed."""
    value = settings.get(store, name)
    return " ".join(map(hide_address, value.split())) if value and SETTINGS[name].secret else value


def put(store: Store, name: str, raw: str | None) -> None:
    """Change a setting. None puts the default back."""
    rules.outside_run("change settings")
    value = None if raw is None else _usable(name, checked(name, raw))
    moving = name == "timer" and not os.environ.get("MATINS_TIMER")
    timer = (value or "auto") if moving else None
    with wake.changing(store, needs_timer=moving and not pending.is_idle(store), timer=timer):
        is_new = settings.get(store, name) != (value or SETTINGS[name].default)
        if name in ("temporal", "temporal-namespace") and is_new:
            fleet.forget(store)
        values.put(store, "settings", name, value)
        if name in ("notify", "heartbeat"):
            network.note(store, even_if_none=True)
        items.look_again(store, "budget", "window", "reserve")
    if timer == "none":
        timers.release(store.home, lambda: True)


def put_profile(store: Store, name: str, changes: Mapping[str, object]) -> Profile:
    """Make or change one. None unsets a field, and variables are merged."""
    rules.outside_run("change profiles")
    options.name(name, "profile")
    with store.write():
        old = settings.all_profiles(store).get(name, Profile())
        profile = old._replace(**{key: _value(key, raw, old) for key, raw in changes.items()})
        if isinstance(variables := changes.get("env"), Mapping):
            profile = _with_variables(profile._replace(env=old.env), variables)
        if profile.agent:
            checks.access(profile.agent, profile.access or "inherit", ())
        values.put(store, "profiles", name, json.dumps(stored_fields(profile)))
        if (profile.agent, profile.access) != (old.agent, old.access):
            users = [
                job for job in jobs.listed(store) if name in (job.spec.profile or DEFAULT, job.spec.fallback)
            ]
            relations.still_sound(store, users)
        items.look_again(store, "hold", "reserve")
    return profile


def put_login(store: Store, agent: str, variables: Mapping[str, str]) -> None:
    """Store the agent's login in the default profile, in place of the last, for that agent alone."""
    rules.outside_run("change profiles")
    with store.write():
        old = settings.all_profiles(store).get(DEFAULT, Profile())
        kept = dict(old.logins.get(agent, {}))
        for slot in slots(agent, os.environ):
            if any(name in variables for name in slot.names):
                kept = {name: value for name, value in kept.items() if name not in slot.names}
        # A key that was stored for every agent is now this one's, and its address goes with it.
        moved = {
            name for name, value in variables.items() if old.env.get(name) == value and not is_shared(name)
        }
        if old.agent or any(name in old.env for name in variables.keys() - moved if not is_shared(name)):
            moved = set()
        env = {name: value for name, value in old.env.items() if name not in moved}
        profile = old._replace(env=env, logins={**old.logins, agent: kept | dict(variables)})
        values.put(store, "profiles", DEFAULT, json.dumps(stored_fields(profile)))
        items.look_again(store, "hold")


def delete_profile(store: Store, name: str) -> None:
    rules.outside_run("change profiles")
    with store.write():
        pick(settings.all_profiles(store), name)
        users = [
            j.id for j in jobs.listed(store) if name in (j.spec.profile, j.spec.fallback) and not j.spec.on
        ]
        if users:
            raise BadInput(f"the profile {quote(name)} is used by {', '.join(users[:10])}; edit those first")
        if name == DEFAULT:
            _nobody_relies_on_default(store)
        values.put(store, "profiles", name, None)


def _nobody_relies_on_default(store: Store) -> None:
    """Its access, arguments and wrapper may be all that confines the jobs that name no profile."""
    given = settings.defaults(store)
    without = given._replace(
        profiles={name: each for name, each in given.profiles.items() if name != DEFAULT}
    )
    users = []
    for job in jobs.listed(store):
        if not job.spec.on:
            now, then = resolve(job.spec, given), resolve(job.spec, without)
            if (now.args, now.wrapper) != (then.args, then.wrapper) or now.access not in (
                then.access,
                "full",
            ):
                users.append(job.id)
    if users:
        raise BadInput(
            f"without the default profile, {', '.join(users[:10])} would lose its access, arguments or wrapper;"
            ' give each its own with "matins edit", or unset those with "matins profile set default" first'
        )


def _with_variables(profile: Profile, given: Mapping[str, str | None]) -> Profile:
    """A variable that `setup` stored for some agents is changed for those, and reaches no other."""
    stored, left = {}, dict(given)
    for agent, old in profile.logins.items():
        if any(name in old and not (is_shared(name) and value) for name, value in given.items()):
            own = {name: value for name, value in given.items() if name in names(agent, os.environ)}
            old = options.variables(logins.whole(own, old, agent, adds_address=True), old)
            left = {name: value for name, value in left.items() if name not in own or value is None}
        if old:
            stored[agent] = old
    changes = logins.whole(left, profile.env, profile.agent, adds_address=True)
    return profile._replace(env=options.variables(changes, profile.env), logins=stored)


def _usable(name: str, value: str) -> str:
    """The checks that need a library."""
    try:
        if name == "temporal":
            backend.require_fleet()
        for address in value.split() if name == "notify" else ():
            services.check(address)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
    return value


def _value(key: str, raw: object, old: Profile) -> Any:
    try:
        if key in ("args", "wrapper"):
            words = (
                raw if isinstance(raw, list | tuple) else shlex.split(_unescaped(options.text_of(raw or "")))
            )
            return [options.text_of(word) for word in words]
        return options.value(options.OPTIONS[key], raw, getattr(old, key))
    except (BadInput, ValueError) as error:
        raise BadInput(f"{key}: {error}") from None


def _unescaped(text: str) -> str:
    """On Windows a backslash is part of a path."""
    return text.replace("\\", "\\\\") if os.name == "nt" else text
