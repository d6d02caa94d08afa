"""What is known of a worktree while a run has it, in a file outside it, so that another process can finish."""

import hashlib
import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from matins import home


class Conflict(NamedTuple):
    """A merge that was begun for the agent to finish."""

    commit: str
    tree: str
    """The files as the agent got them, with the markers."""
    paths: Sequence[str]


class Journal(NamedTuple):
    path: str
    git_dir: str = ""
    run_id: str = ""
    branch: str = ""
    start: str = ""
    """The commit that was checked out."""
    base: str = ""
    """The newest commit of the base, which `start` may lack."""
    replaces_start: bool = False
    """That commit has not passed the hooks, so the run's commit takes its place."""
    known: Sequence[str] = ()
    """The tips of the local branches before the run."""
    stash: Mapping[str, str] = {}
    """The entries of the stash before the run."""
    secret_sums: Sequence[str] = ()
    """Of the secrets that the run was given."""
    included: Sequence[str] = ()
    submodules: Mapping[str, str] = {}
    """The git folder of each that was filled."""
    is_filled: bool = False
    """All is checked out, so set-up may have begun."""
    set_up: Mapping[str, str | None] = {}
    """The files that set-up changed, each with a digest; those that it made, with None."""
    ignored: Sequence[str] = ()
    """What git ignored after set-up."""
    conflict: Conflict | None = None
    began_ns: int | None = None
    """When the agent got the worktree, by the file system's clock. Until then there is nothing to save."""
    saved: bool = False


def sums(secrets: Sequence[str]) -> list[str]:
    """Enough to notice a changed value, and too short to give one away."""
    return [hashlib.sha256(secret.encode(errors="replace")).hexdigest()[:4] for secret in secrets]


def file_about(path: str, ending: str) -> str:
    """For a worktree's journal, lock or size."""
    return os.path.join(home.make(f"{os.path.dirname(path)}-state"), f"{os.path.basename(path)}.{ending}")


def read(path: str) -> Journal | None:
    try:
        with open(file_about(path, "json"), encoding="utf-8") as file:
            journal = Journal(**json.load(file))
    except FileNotFoundError, ValueError:
        return None
    return journal._replace(conflict=journal.conflict and Conflict(*journal.conflict))


def write(journal: Journal) -> Journal:
    home.write(file_about(journal.path, "json"), json.dumps(journal._asdict()))
    return journal


def mark_disposable(path: str) -> None:
    """Until the next `write` or `remove`, the worktree holds nobody's work, however it differs from its HEAD."""
    write(Journal(path))


def remove(path: str) -> None:
    with suppress(FileNotFoundError):
        os.remove(file_about(path, "json"))


def next_instant_ns(path: str) -> int:
    """A time that is later than that of every file written so far, and no later than that of any to come."""
    marker = file_about(path, "json")
    before = _touch(marker)
    while (now := _touch(marker)) == before:
        time.sleep(0.001)
    return now


def written_ns(status: os.stat_result) -> int:
    """`cp -p` and `tar` set a file's modification time back, but not its change time."""
    return status.st_mtime_ns if os.name == "nt" else status.st_ctime_ns


def _touch(path: str) -> int:
    os.utime(path)
    return written_ns(os.stat(path))
