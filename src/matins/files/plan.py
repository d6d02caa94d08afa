"""What a file asks of its job."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from matins.files import form
from matins.files.form import Form
from matins.model import options
from matins.model.job import Job, Spec
from matins.model.mask import hide_address
from matins.service.operations import Change


class Request(NamedTuple):
    changes: dict[str, Any]
    """For the door."""
    enable: bool | None
    kept: list[str]
    """Keys that stay as the job has them, though the file says otherwise."""
    unlisted: list[str]
    """Secrets that the job has and the file leaves out."""


def request(file: Form, job: Job | None, last: Mapping[str, str] | None) -> Request:
    """Only keys that differ from `last`, which is `form.said` of the file when it was last applied."""
    spec = job.spec if job else Spec()
    wanted, said = form.with_secrets(file, spec), form.said(file)
    differing: dict[str, Any] = {}
    for key, option in options.OPTIONS.items():
        value = wanted.get(key, option.default)
        if value != getattr(spec, key) and key != "env" and (key != "notify" or key in wanted):
            differing[key] = None if value == option.default else value
    variables = {**wanted.get("env", {}), **dict.fromkeys(file.dropped)}
    differing |= {f"env {name}": value for name, value in variables.items() if spec.env.get(name) != value}
    if file.enabled is not None and file.enabled != (job is not None and job.state == "enabled"):
        differing["enabled"] = file.enabled
    fresh = {key: value for key, value in differing.items() if last is None or said.get(key) != last.get(key)}
    changes = {key: value for key, value in fresh.items() if key in options.OPTIONS}
    if env := {key[4:]: value for key, value in fresh.items() if key.startswith("env ")}:
        changes["env"] = env
    # Told only of a new profile, a change would take the profile's agent.
    if "profile" in changes and wanted.get("agent") == spec.agent:
        changes["agent"] = spec.agent
    enable = fresh.get("enabled")
    if job and job.state == "done":
        # Only a new schedule brings it back.
        enable = file.enabled if "when" in changes else None
        differing.pop("enabled", None)
    # A change fills in some keys that a file leaves out, such as the agent.
    kept = [key for key in differing if key not in fresh and key in said]
    unlisted = [f"env {name}" for name in spec.env if name not in variables]
    unlisted += ["notify"] if spec.notify and "notify" not in wanted else []
    return Request(changes, enable, kept, unlisted)


def news(change: Change) -> list[str]:
    """The door's notes, without the advice that it gives for every disabled job."""
    return [note for note in change.notes if not note.startswith("It is disabled.")]


def differences(old: Job | None, new: Job) -> list[tuple[str, str | None, str | None]]:
    """(Key, old value, new value), with no secret in them."""

    def show(key: str, value: Any) -> str | None:
        if key in ("env", "allow", "notify"):
            return ", ".join(map(hide_address if key == "notify" else str, value)) or None
        return None if value is None else str(value).lower() if isinstance(value, bool) else str(value)

    before = old.spec if old else Spec()
    found = [
        (option.flag, show(key, getattr(before, key)) if old else None, show(key, getattr(new.spec, key)))
        for key, option in options.OPTIONS.items()
        if getattr(before, key) != getattr(new.spec, key)
    ]
    was, now = (job is not None and job.state == "enabled" for job in (old, new))
    return found + ([("enabled", show("", was) if old else None, show("", now))] if was != now else [])
