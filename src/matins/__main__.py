"""The entry point. An idle tick, which runs 1,440 times a day, ends here without loading the command line."""

import gc
import os
import sys

lazy from matins import cli, clock
lazy from matins.engine import detach, idle
lazy from matins.errors import Failure
lazy from matins.store import Error, Store, pending


def main() -> None:
    # Loading modules makes no garbage, and taking them apart again at exit would add a tenth to a command.
    gc.set_threshold(50_000)
    status = _run(sys.argv[1:])
    if "threading" in sys.modules or "atexit" in sys.modules:
        sys.exit(status)
    os._exit(status)


def _run(words: list[str]) -> int:
    if words[:1] == ["--detached"]:
        detach.become(words[1], words[2], words[3:])
        return 0
    if words == ["tick"] or (words[:2] == ["tick", "--home"] and len(words) == 3):
        if _tick_is_idle(words[2] if words[1:] else None):
            return 0
    return cli.main(words)


def _tick_is_idle(folder: str | None) -> bool:
    store, now = Store(folder), clock.now()
    try:
        if not os.path.exists(store.path) or not idle.nothing_to_do(store, now):
            return False
        if (folder or os.path.exists(os.path.join(store.home, "timer"))) and pending.is_idle(store):
            return False  # The OS entry is to go.
        idle.stamp(store, now)
        return True
    except Error, OSError, Failure:
        return False  # The full tick meets the same fault, and reports it.
    finally:
        store.close()


if __name__ == "__main__":
    main()
