"""`ui`."""

import gc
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
    gc.set_threshold(
        20_000
    )  # Textual makes so many objects that the default spends a tenth of the time here.
    app = Matins(store)
    app.run()
    return app.return_code or 0
