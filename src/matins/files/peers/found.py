"""What a reader gives back, and the reading of JSON that nothing has checked."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from matins.errors import BadInput, quote
from matins.model.mask import Mask
from matins.model.run import Run

LARGEST = 256 * 1024 * 1024
_YEAR_3000 = 32_503_680_000_000


class Leftover(NamedTuple):
    """Something that could not be carried over as it was."""

    where: str
    why: str


class OldJob(NamedTuple):
    id: str
    """What the tool's runs and OS entries call it."""
    origin: str
    """The same in every copy of the folder."""
    name: str
    changes: Mapping[str, object]
    enabled: bool
    created_at: int | None = None
    jitter: int | None = None
    notes: Sequence[str] = ()
    """What is different about it here."""
    after_take_over: str | None = None
    """What is then left for the user to do."""


class OldRun(NamedTuple):
    run: Run
    """Its `job_id` is the tool's."""
    output: str | None
    """Where its transcript is."""
    prompt: str | None = None
    """Where the record has it, and the transcript does not."""


class Found(NamedTuple):
    folder: str
    jobs: Sequence[OldJob]
    runs: Iterator[OldRun]
    leftovers: list[Leftover]
    """Grows as `runs` is read."""
    profiles: Mapping[str, Mapping[str, object]] = {}
    model: str | None = None
    """Pi's default."""
    retention_days: int | None = None


class Peer(Protocol):
    """A reader module."""

    def read(self, folder: str | None) -> Found:
        """Raises `BadInput` if that is not the tool's folder. None is the usual one."""

    def carry(self, old: OldRun, path: str, mask: Mask) -> Run:
        """Put the run's transcript at `path`, and complete the record from it. May raise `OSError`."""

    def switch_off(self, ids: Sequence[str]) -> dict[str, str]:
        """Stop the OS from firing these jobs. Returns why not, for each that it may still fire."""


def load(path: str) -> Any:
    """A JSON file's content. None if there is no such file."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            if os.fstat(file.fileno()).st_size > LARGEST:
                raise BadInput(f"it is over the limit of {LARGEST >> 20} MiB")
            return json.loads(file.read())
    except OSError as error:
        raise BadInput(f"cannot read it ({error.strerror})") from None
    except (ValueError, RecursionError) as error:
        raise BadInput(f"it is not whole JSON ({error})") from None


def record(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def text(value: object) -> str | None:
    """JavaScript cuts text in the middle of a character, and SQLite refuses the half that is left."""
    if not isinstance(value, str) or not value:
        return None
    return value if value.isascii() else value.encode(errors="replace").decode()


def whole(value: object) -> int | None:
    return value if type(value) is int and -(2**40) < value < 2**40 else None


def amount(fields: Mapping[str, Any], key: str) -> int | None:
    """A count that may be absent, but must not be wrong."""
    value = fields.get(key)
    if value is not None and not re.fullmatch("[0-9]{1,12}", str(value)):
        raise BadInput(f"its {key} is {quote(str(value))}, not a whole number")
    return None if value is None else int(value)


def instant(value: Any) -> int | None:
    try:
        moment = datetime.fromisoformat(value)
        ms = round(moment.timestamp() * 1000)
    except TypeError, ValueError, OverflowError, OSError:
        return None
    return ms if 0 < ms < _YEAR_3000 else None


def is_id(value: object) -> bool:
    """Whether it is safe as part of a file's name."""
    return isinstance(value, str) and _ID(value) is not None


def names_in(folder: str, leftovers: list[Leftover]) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except FileNotFoundError, NotADirectoryError, ValueError:
        return []
    except OSError as error:
        leftovers.append(Leftover(folder, f"cannot read it ({error.strerror})"))
        return []


_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}").fullmatch
