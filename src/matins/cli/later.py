"""`later`."""

from argparse import ArgumentParser, Namespace

from matins import clock
from matins.cli import add, changed
from matins.errors import BadInput
from matins.service import later
from matins.store import Store


def later_flags(parser: ArgumentParser) -> None:
    parser.usage = '%(prog)s "TEXT" [flags of add]'
    parser.epilog = (
        "The backlog runs one job at a time, oldest first, within the setting later-window and under later-reserve.\n"
        "In a git repository a job gets --worktree --access edit, unless you say otherwise."
    )
    parser.add_argument("text", nargs="*", metavar="TEXT", help="what the agent is to do")
    add.option_flags(parser).add_argument("--name", metavar="NAME", help="(default: from its first words)")


def later_command(store: Store, args: Namespace) -> None:
    changes, now = add.changes(args), clock.now()
    if args.text and "prompt" in changes:
        raise BadInput("give the chore as TEXT or as --prompt, not both")
    changes |= {"prompt": " ".join(args.text)} if args.text else {}
    changed.show(store, "Added", later.add(store, changes, now, args.name), now, args.json)
