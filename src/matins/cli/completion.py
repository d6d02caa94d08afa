"""Tab completion, by argcomplete."""

import os
from argparse import ArgumentParser, Namespace

lazy from argcomplete.finders import CompletionFinder
lazy from argcomplete.shell_integration import shellcode

from matins.cli import out, parsing
from matins.cli.commands import ALIASES, COMMANDS
from matins.store import Store
lazy from matins.files import recipes
lazy from matins.model import options
lazy from matins.model.settings import SETTINGS
lazy from matins.store import jobs, settings


def completion_flags(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))
    parser.epilog = 'In ~/.bashrc or ~/.zshrc: eval "$(matins completion bash)"'


def completion_command(store: Store, args: Namespace) -> None:
    out.say(shellcode(["matins"], shell=args.shell))


def answer(store: Store) -> None:
    """Reply to the shell, and exit."""
    known = {
        **dict.fromkeys(("name", "names"), lambda **_: jobs.names(store)),
        **dict.fromkeys(("profile", "fallback"), lambda **_: list(settings.all_profiles(store))),
        "recipe": lambda **_: recipes.names(),
        "setting": lambda **_: list(SETTINGS),
        **{key: lambda o=option, **_: o.choices for key, option in options.OPTIONS.items() if option.choices},
    }
    typed = [ALIASES.get(word, word) for word in os.environ.get("COMP_LINE", "").split()[1:2]]
    parser = ArgumentParser("matins")
    commands = parser.add_subparsers()
    for name, command in COMMANDS.items():
        aliases = [alias for alias, full in ALIASES.items() if full == name]
        own = commands.add_parser(
            name, aliases=aliases if name in typed else [], help=command.summary, add_help=False
        )
        if name in typed:
            parsing.fill(own, name)
        for action in own._actions:
            if action.dest in known and not action.choices:
                vars(action)["completer"] = known[action.dest]
    CompletionFinder()(parser, always_complete_options=False)
