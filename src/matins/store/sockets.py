"""The desktop and ssh-agent sockets that a command last saw."""

import json
import os
import sys

from matins.store import Store, values

SOCKETS = "SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR".split()


def current(store: Store) -> dict[str, str]:
    """The desktop and ssh-agent as they are now. A timer sees neither, so there they are as last seen."""
    seen: dict[str, str] = json.loads(values.get(store, "facts", "sockets") or "{}")
    found = {
        name: value for name, value in seen.items() if not value.startswith("/") or os.path.exists(value)
    }
    found |= _own_sockets()
    if sys.platform == "linux":
        runtime = found.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
        if os.path.exists(f"{runtime}/bus"):
            found = {
                "XDG_RUNTIME_DIR": runtime,
                "DBUS_SESSION_BUS_ADDRESS": f"unix:path={runtime}/bus",
            } | found
    return found


def note(store: Store) -> None:
    """In the transaction of a command."""
    if own := _own_sockets():
        before = values.get(store, "facts", "sockets") or "{}"
        if (after := json.dumps(json.loads(before) | own)) != before:
            values.put(store, "facts", "sockets", after)


def _own_sockets() -> dict[str, str]:
    return {name: os.environ[name] for name in SOCKETS if os.environ.get(name)}
