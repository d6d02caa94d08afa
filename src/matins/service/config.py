"""Changing settings and profiles."""

import json
import os
from collections.abc import Mapping
from typing import Any

from matins import timers
from matins.errors import BadInput, quote
from matins.model import options
from matins.model.mask import hide_address
from matins.model.profiles import DEFAULT, Profile, pick
from matins.model.settings import SETTINGS, checked
from matins.service import backend, rules
from matins.store import Store, items, jobs, pending, settings, values


def shown(store: Store, name: str) -> str | None:
    """A setting's value as it may be printed."""
    value = settings.get(store, name)
    return " ".join(map(hide_address, value.split())) if value and SETTINGS[name].secret else value


def put(store: Store, name: str, raw: str | None) -> None:
    """Change a setting. None puts the default back."""
    from matins.engine import wake

    rules.outside_run("change settings")
    value = None if raw is None else _usable(name, checked(name, raw))
    moving = name == "timer" and not os.environ.get("MATINS_TIMER")
    timer = (value or "auto") if moving else None
    with wake.changing(store, needs_timer=moving and not pending.is_idle(store), timer=timer):
        is_new = settings.get(store, name) != (value or SETTINGS[name].default)
        if name in ("temporal", "temporal-namespace") and is_new:
            from matins.store import fleet

            fleet.forget(store)
        values.put(store, "settings", name, value)
        items.look_again(store, "budget")
    if timer == "none":
        timers.release(store.home, lambda: True)


def put_profile(store: Store, name: str, changes: Mapping[str, object]) -> Profile:
    """Make or change one. None unsets a field, and variables are merged."""
    from matins.execute import checks
    from matins.service import relations

    rules.outside_run("change profiles")
    options.name(name, "profile")
    with store.write():
        old = settings.all_profiles(store).get(name, Profile())
        profile = old._replace(**{key: _value(key, raw, old) for key, raw in changes.items()})
        if profile.agent:
            checks.access(profile.agent, profile.access or "inherit", ())
        values.put(store, "profiles", name, json.dumps(profile._asdict()))
        if (profile.agent, profile.access) != (old.agent, old.access):
            users = [
                job for job in jobs.listed(store) if name in (job.spec.profile or DEFAULT, job.spec.fallback)
            ]
            relations.still_sound(store, users)
        items.look_again(store, "hold", "reserve")
    return profile


def delete_profile(store: Store, name: str) -> None:
    rules.outside_run("change profiles")
    with store.write():
        pick(settings.all_profiles(store), name)
        users = [
            j.id for j in jobs.listed(store) if name in (j.spec.profile, j.spec.fallback) and not j.spec.on
        ]
        if users:
            raise BadInput(f"the profile {quote(name)} is used by {', '.join(users[:10])}; edit those first")
        values.put(store, "profiles", name, None)


def _usable(name: str, value: str) -> str:
    """The checks that need a library."""
    try:
        if name == "temporal":
            backend.require_fleet()
        for address in value.split() if name == "notify" else ():
            from matins.notify import services

            services.check(address)
    except BadInput as error:
        raise BadInput(f"{name}: {error}") from None
    return value


def _value(key: str, raw: object, old: Profile) -> Any:
    import shlex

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
