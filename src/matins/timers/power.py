"""A Mac's dark wakes: 10 to 30 seconds of upkeep in its sleep, which `caffeinate -i` does not prolong."""

import sys

lazy from matins.timers.system import call


def is_dark_wake() -> bool:
    if sys.platform != "darwin":
        return False
    return shows_dark_wake(call(["pmset", "-g", "systemstate"]).out.decode(errors="replace"))


def shows_dark_wake(system_state: str) -> bool:
    """A Mac that is fully awake lists Graphics, even with its display off. Any other answer counts as awake."""
    listed = system_state.partition("Capabilities are:")[2].partition("\n")[0].split()
    return "CPU" in listed and "Graphics" not in listed
