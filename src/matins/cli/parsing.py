"""argparse, for one command at a time, with our kind of error."""

import argparse
from importlib import import_module
from typing import NoReturn

from matins import plain
from matins.cli.commands import COMMANDS, GROUPS
lazy from matins.cli import guesses
lazy from matins.errors import BadInput, quote

_MOST_WORDS = 5000


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f'{plain.line(message, 400)}; see "{self.prog} --help"')


def _formatter(prog: str) -> argparse.HelpFormatter:
    # With no width given, argparse loads shutil for every command.
    return argparse.RawDescriptionHelpFormatter(prog, max_help_position=30, width=100)


def build(name: str) -> Parser:
    summary = COMMANDS[name].summary
    description = f"{summary[0].upper()}{summary[1:]}."
    parser = Parser(
        f"matins {name}",
        description=description,
        formatter_class=_formatter,
        allow_abbrev=False,
        add_help=False,
    )
    fill(parser, name)
    return parser


def fill(parser: argparse.ArgumentParser, name: str) -> None:
    getattr(import_module(f"matins.cli.{COMMANDS[name].module}"), f"{name}_flags")(parser)
    last = parser.add_argument_group("Every command")
    last.add_argument("--json", action="store_true", help="print a JSON object to a line")
    last.add_argument("-h", "--help", action="help", help="show this help")


def parse(name: str, words: list[str]) -> argparse.Namespace:
    if len(words) > _MOST_WORDS:
        raise BadInput(f"{len(words):,} arguments are over the limit of {_MOST_WORDS:,}")
    parser = build(name)
    flags = parser._option_string_actions
    words = _joined(words, {flag for flag, action in flags.items() if action.nargs is None}, set(flags))
    nested = parser._subparsers is not None or "--" in words
    args, unknown = parser.parse_known_args(words)
    if not nested and any(not word.startswith("-") or " " in word for word in unknown):
        # A name after a flag. This way formats the whole usage first, so it is not the usual one.
        args, unknown = parser.parse_known_intermixed_args(words)
    for word in unknown:
        if word.startswith("-"):
            following = "".join(words[words.index(word) + 1 :][:1])
            raise guesses.unknown_flag(name, word, "" if following.startswith("--") else following, flags)
    if unknown:
        raise unexpected(unknown[0])
    return args


def unexpected(word: str) -> BadInput:
    return BadInput(
        f"unexpected {quote(word)}; a value of several words, or with a *, needs quotes around it"
    )


def overview() -> str:
    lines = ["matins runs coding-agent prompts on a schedule.", "", "usage: matins COMMAND [--help]"]
    for title, group in GROUPS.items():
        lines += ["", f"{title}:", *(f"  {name:<11} {command.summary}" for name, command in group.items())]
    example = 'matins add "recap the new commits every weekday at 8:30am"'
    return "\n".join([*lines, "", "To start:", f"  {example}"])


def _joined(words: list[str], with_value: set[str], known: set[str]) -> list[str]:
    """argparse would take the value in `--prompt "-v is broken"` for a flag."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in with_value and word.startswith("-") and word not in known:
            joined[-1] += "=" + word
        else:
            joined.append(word)
    return joined
