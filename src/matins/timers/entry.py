"""What every timer is asked to run, and what a timer's module must offer."""

import os
import sys
import zlib
from typing import NamedTuple, Protocol

from matins.errors import Failure, quote
from matins.timers.system import account_home, call

# Run by /bin/sh with the Python as $0 and the state folder as $1. It prints nothing, since cron
# would mail it. -P keeps the starting folder off sys.path; -I would hide `pip install --user` too.
SCRIPT = 'exec >/dev/null 2>&1; mkdir -pm 700 "$1"; exec "$0" -P -m matins tick --home "$1" 2>"$1/tick.err"'


class Entry(NamedTuple):
    python: str
    home: str

    @property
    def name(self) -> str:
        return f"matins-{zlib.crc32(os.fsencode(os.path.normcase(self.home))):08x}"

    @property
    def command(self) -> list[str]:
        return ["/bin/sh", "-c", SCRIPT, self.python, self.home]


class Unusable(Failure):
    """This timer cannot be relied on; another may be."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(f"{problem}; {fix}")
        self.problem, self.fix = problem, fix


class Timer(Protocol):
    """A module of this package. Any of its functions may raise Unusable."""

    def require_daemon(self) -> None: ...

    def has(self, entry: Entry) -> bool:
        """Is exactly this entry in place and switched on?"""

    def install(self, entry: Entry) -> None:
        """Replace whatever is there for this state folder."""

    def remove(self, entry: Entry) -> None:
        """Remove what is there for this state folder, if anything, and let the caller live."""

    def survives_logout(self) -> bool: ...


def for_folder(home: str) -> Entry:
    return Entry(lasting(sys.executable), os.path.realpath(home))


def lasting(python: str) -> str:
    """A path to this Python that an upgrade keeps. Links are not followed: that would leave the venv."""
    # In a venv, python3.15 goes with that version, and pythonw.exe would count as another entry.
    folder = os.path.dirname(python)
    if os.path.exists(os.path.join(folder, os.pardir, "pyvenv.cfg")) or sys.platform == "win32":
        python = os.path.join(folder, "python.exe" if sys.platform == "win32" else "python")
    # Homebrew deletes Cellar/NAME/VERSION at each upgrade, and repoints opt/NAME.
    prefix, cellar, rest = python.partition("/Cellar/")
    if cellar and rest.count("/") >= 2:
        name, _version, inside = rest.split("/", 2)
        if os.path.exists(linked := f"{prefix}/opt/{name}/{inside}"):
            return linked
    return python


def require_importable(entry: Entry) -> None:
    """A matins that is found only through this shell's PYTHONPATH would fail at every tick."""
    bare = {"HOME": account_home(), "PYTHONPATH": "", "PYTHONHOME": "", "PYTHONUSERBASE": ""}
    if call([entry.python, "-P", "-c", "import matins"], bare).code:
        raise Unusable(
            f"{quote(entry.python)} cannot import matins without this shell's variables",
            "install matins with pipx, `uv tool` or pip",
        )


def require_plain_paths(entry: Entry, timer: str) -> None:
    for path in entry:
        if any(c < " " or "\ud800" <= c <= "\udfff" for c in path):
            raise Unusable(
                f"{timer} cannot hold the path {quote(path)}, which has a control character or is not UTF-8",
                "use a folder with a plainer name",
            )


class Health(NamedTuple):
    """`kind` is the timer in use, or the one that `enable` would pick."""

    kind: str
    installed: bool
    daemon_running: bool
    survives_logout: bool
    problem: str | None = None
    fix: str | None = None
