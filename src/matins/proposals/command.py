"""Running git and gh with nobody there to answer them."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple
lazy import signal

lazy from matins.errors import Failure

TIMED_OUT = -1

type ShouldStop = Callable[[], object]
"""Asked many times a second while a command runs. A true answer ends the command."""


class Stopped(Exception):
    """The run was ended during a command. It is no `Failure`, so that nothing carries on after it."""


class Done(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def complaint(self) -> str:
        lines = (line.strip() for line in (self.err or self.out).splitlines())
        said = " ".join(line for line in lines if line and not line.startswith("hint:"))
        return said[:500] or f"it exited with status {self.code}"


def run(
    args: Sequence[str],
    folder: str,
    env: Mapping[str, str],
    *,
    feed: str = "",
    limit_seconds: float = 3600,
    should_stop: ShouldStop | None = None,
    into: IO[bytes] | None = None,
) -> Done:
    """The command has files for pipes and a session of its own, so it finishes even if matins is killed."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        given.write(os.fsencode(feed))
        given.seek(0)
        flags = 0
        if sys.platform == "win32":
            flags = subprocess.CREATE_NO_WINDOW
        try:
            child = subprocess.Popen(
                args,
                cwd=folder,
                env=env,
                stdin=given,
                stdout=into or out,
                stderr=err,
                start_new_session=True,
                creationflags=flags,
            )
        except OSError as error:
            cause = error.strerror if os.path.isdir(folder) else f"the folder {folder} is gone"
            raise Failure(f"cannot run {args[0]}: {cause}") from None
        began = time.monotonic()
        while child.poll() is None:
            spent = time.monotonic() - began
            if should_stop and should_stop():
                _end(child)
                raise Stopped
            if spent > limit_seconds:
                _end(child)
                return Done(TIMED_OUT, "", f"it gave no answer in {limit_seconds:g} s")
            time.sleep(min(0.05, 0.0005 + spent / 20))
        out.seek(0)
        err.seek(0)
        return Done(child.returncode, os.fsdecode(out.read()), err.read(65536).decode(errors="replace"))


def _end(child: subprocess.Popen[bytes]) -> None:
    """With TERM first, on which git removes its lock files."""
    if sys.platform != "win32":
        with suppress(OSError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(2)
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()
    child.wait()
