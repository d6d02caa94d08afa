"""The Pi session that a bridge serves."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from matins import clock
from matins.store import Store
lazy from matins.model.job import Role
lazy from matins.service import operations
lazy from matins.service.operations import Change
lazy from matins.service.rules import Actor
lazy from matins.store import jobs

type Json = dict[str, Any]


class Session(NamedTuple):
    store: Store
    id: str
    file: str | None
    cwd: str
    model: str | None
    send: Callable[[Json], None]

    def actor(self) -> Actor:
        """The person at the keyboard."""
        return Actor("person", "pi", self.id, self.file, self.model)

    def tell(self, event: str, **fields: object) -> None:
        self.send({"event": event, **fields})

    def add(self, role: Role, name: str, now: int, **options: str) -> Change:
        """An enabled job for this session, with a number after its name."""
        number = jobs.ever_made(self.store) + 1
        while jobs.by_name(self.store, f"{name}-{number}"):
            number += 1
        changes = {"agent": "pi", "cwd": self.cwd, "session": self.id, **options}
        change = operations.create(
            self.store, f"{name}-{number}", changes, now, enable=True, actor=self.actor(), role=role
        )
        if not (self.file and os.path.exists(self.file)):
            change.notes.append("Pi has not saved this session, so it arrives only if this Pi is still open.")
        return change


def moment(instant: int, now: int, *, seconds: bool = False) -> str:
    """In local time, with as much of the date as it takes."""
    day = "" if clock.local(instant, "%F") == clock.local(now, "%F") else "%a "
    day = day if abs(instant - now) < 6 * clock.DAY else "%a %Y-%m-%d "
    return clock.local(instant, day + "%H:%M" + (":%S" if seconds else ""))
