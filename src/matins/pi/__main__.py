"""The process behind the extension. It lives as long as Pi has the session open."""

import json
import os
import queue
import sys
import threading
from contextlib import suppress
from importlib import import_module
from typing import Any

from matins import clock
from matins.pi.bridge import Bridge
from matins.store import Store

# Loaded at the first quiet moment, so that neither Pi's first input nor its first tool call waits for them.
_LATER = (
    "matins.tools.actions",
    "matins.schedule.parse",
    "matins.schedule.describe",
    "matins.engine.inside",
)


def main() -> None:
    wire = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    writing = threading.Lock()
    requests: queue.SimpleQueue[dict[str, Any] | None] = queue.SimpleQueue()

    def send(message: dict[str, Any]) -> None:
        with writing, suppress(OSError):
            wire.write(json.dumps({"matins": message}) + "\n")
            wire.flush()

    def listen() -> None:
        try:
            for line in sys.stdin.buffer:
                requests.put(json.loads(line))
        finally:
            requests.put(None)

    threading.Thread(target=listen, daemon=True).start()
    if (opening := requests.get()) is None:
        return
    bridge = Bridge(Store(), opening, send)
    request: dict[str, Any] | None = opening
    while request is not None:
        if request:
            bridge.answer(request)
        pause = bridge.look(clock.now(), asked=bool(request)) if requests.empty() else 0
        try:
            request = requests.get(timeout=pause / 1000)
        except queue.Empty:
            request = {}
            for name in _LATER:
                import_module(name)
    bridge.close()


if __name__ == "__main__":
    main()
