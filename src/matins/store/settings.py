"""Reading what the user has set: settings, profiles and the pause of all jobs."""

import json
import os

from matins.model.job import Job
from matins.store import Store, values
lazy from matins.model import settings
lazy from matins.model.profiles import Defaults, Profile


def get(store: Store, name: str) -> str | None:
    if name == "timer" and (chosen := os.environ.get("MATINS_TIMER")):
        return chosen if chosen in settings.TIMERS else settings.checked(name, chosen, "MATINS_TIMER")
    return values.get(store, "settings", name) or settings.SETTINGS[name].default


def text(store: Store, name: str) -> str:
    return get(store, name) or ""


def is_on(store: Store, name: str) -> bool:
    return values.get(store, "settings", name) == "true"


def all_profiles(store: Store) -> dict[str, Profile]:
    return {name: Profile(**json.loads(body)) for name, body in values.every(store, "profiles").items()}


def defaults(store: Store) -> Defaults:
    chosen = values.every(store, "settings")
    return Defaults(all_profiles(store), chosen.get("default-agent"), chosen.get("default-model"))


def all_paused_until(store: Store) -> int:
    return int(values.get(store, "facts", "paused_until") or 0)


def paused_until(store: Store, job: Job) -> int:
    """It is paused before that instant. To pause all jobs is to pause this machine's."""
    return max(job.paused_until or 0, 0 if job.spec.on else all_paused_until(store))
