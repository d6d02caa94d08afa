"""Whether this machine can make a sandbox, found out by making one."""

import os
import subprocess
from collections.abc import Mapping
lazy import tempfile

from matins import home, plain
from matins.errors import Failure
from matins.sandbox import command
from matins.sandbox.box import Box, Extra

_PATIENCE_SECONDS = 60
_LIFT = "sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"
_APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"


def obstacle(env: Mapping[str, str]) -> str | None:
    """Why there can be no sandbox under that environment, in one line with what to do; None if there can."""
    with tempfile.TemporaryDirectory(prefix="matins-") as temporary:
        folder, store = (home.make(os.path.realpath(temporary), name) for name in ("folder", "store"))
        box = Box(folder, store, os.path.join(store, "cache"), home.make(store, "scratch"), env)
        try:
            with command.confine(box, ["/bin/sh", "-c", ":"], folder, env, Extra(), _start) as confined:
                with confined.launcher as launcher:
                    try:
                        said = launcher.communicate(timeout=_PATIENCE_SECONDS)[1]
                    finally:
                        launcher.kill()
        except Failure as error:
            return str(error)
        except (OSError, subprocess.TimeoutExpired) as error:
            return explain(str(error))
    return None if confined.started else explain(said.decode(errors="replace"))


def _start(args: list[str], env: dict[str, str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        args, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def explain(said: str) -> str:
    """For a command that did not start, from what the sandbox's programs printed."""
    message = (
        f"the sandbox could not be made: {plain.line(said.strip()[-400:], 400) or 'no reason was given'}"
    )
    if os.path.exists(_APPARMOR):
        with open(_APPARMOR, encoding="ascii") as file:
            if file.read().strip() == "1":
                return f'{message}; this system restricts user namespaces, so run "{_LIFT}"'
    return message
