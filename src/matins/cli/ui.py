"""`ui`."""

import gc
import os
import sys
from argparse import ArgumentParser, Namespace

from matins.cli import out
from matins.errors import BadInput
from matins.store import Store
lazy from matins.tui.app import Matins


def ui_flags(parser: ArgumentParser) -> None:
    parser.epilog = 'The keys are at the foot of each screen, and "?" lists them all. Jobs fire without it.'


def ui_command(store: Store, args: Namespace) -> int:
    if args.json or not (sys.stdin.isatty() and out.is_terminal()):
        raise BadInput('"matins ui" needs a terminal and has no --json; "matins overview" prints a summary')
    # Textual makes so many objects that the defaults spend a tenth of the time here, in pauses of up to 100 ms.
    # Young ones are collected in small lots, and the app collects the old ones while no key is being pressed.
    gc.set_threshold(10_000, 0, 100)
    app = _load(store)
    app.run()
    return app.return_code or 0


def _load(store: Store) -> Matins:
    """A key takes up to four frames, and after a pause or a slow frame Textual waits for up to two periods."""
    if "TEXTUAL_FPS" in os.environ:
        return Matins(store)
    os.environ["TEXTUAL_FPS"] = "250"
    try:
        return Matins(store)
    finally:
        del os.environ["TEXTUAL_FPS"]  # It is read on import, and is not for the programs that we start.
