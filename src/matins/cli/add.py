"""`add` and `edit`: a job's options as flags."""

import argparse
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from matins import clock
from matins.cli import changed
from matins.errors import BadInput, quote
from matins.model import options
from matins.service import operations
from matins.store import Store

_PI_TICK = ("kind", "time", "days", "at", "minutes", "seconds")
_PI_TICK_TIMES = {"timeout_ms": "timeout", "idle_timeout_ms": "idle_timeout"}


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME --prompt TEXT --when WHEN [flags]"
    parser.epilog = 'A new job is disabled: try it with "matins run NAME", then "matins enable NAME".'
    parser.add_argument("--enable", "--enabled", action="store_true", help="let it fire from now on")
    _option_flags(parser)


def add_command(store: Store, args: Namespace) -> None:
    now = clock.now()
    changed.show(
        store,
        "Added",
        operations.create(store, args.name, _changes(args), now, enable=args.enable),
        now,
        args.json,
    )


def edit_flags(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s NAME [flags]"
    parser.epilog = "With no flag, the job opens as Markdown in $EDITOR. An empty value unsets an option."
    parser.add_argument("--enable", action="store_const", const=True, help="enable it too")
    parser.add_argument("--disable", action="store_const", const=False, dest="enable", help="disable it too")
    parser.add_argument("--unset", action="append", default=[], metavar="OPTION", help="put an option back")
    parser.add_argument("--unset-env", action="append", default=[], metavar="NAME", help="remove a variable")
    parser.add_argument(
        "--refresh-env", action="store_true", help="take PATH, proxies and locale from this shell"
    )
    _option_flags(parser)


def edit_command(store: Store, args: Namespace) -> None:
    changes = {options.find(word).key: None for word in args.unset} | _changes(args)
    if args.unset_env:
        all_stored(args.unset_env, operations.find(store, args.name).spec.env)
        changes["env"] = {**options.pairs(args.env or []), **dict.fromkeys(args.unset_env)}
    if changes or args.enable is not None or args.refresh_env:
        change = operations.change(
            store, args.name, changes, clock.now(), enable=args.enable, recapture=args.refresh_env
        )
    else:
        from matins.files import editor

        change = editor.edit(store, args.name) or operations.Change(
            operations.find(store, args.name), [], existed=True
        )
    changed.show(store, "No change to" if change.existed else "Changed", change, clock.now(), args.json)


def all_stored(names: list[str], stored: Mapping[str, str]) -> None:
    """After a slip in its name, a secret would pass for removed."""
    for name in names:
        if name not in stored:
            has = ", ".join(sorted(stored)) or "none"
            raise BadInput(f"--unset-env: there is no variable {quote(name[:40])}; it has {has}")


def _option_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME")
    for option in options.OPTIONS.values():
        flag, text = "--" + option.flag, option.help
        if option.shape == "switch":
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
            continue
        if option.choices:
            text += ": " + ", ".join(option.choices)
        if option.default and isinstance(option.default, str):
            text += f" (default: {option.default})"
        action = "append" if option.shape in ("list", "variables") else "store"
        parser.add_argument(flag, action=action, metavar=option.metavar, help=text)
        if option.key == "prompt":
            parser.add_argument(
                "--prompt-file", metavar="FILE", help="read the prompt from a file, or - for stdin"
            )
    group = parser.add_argument_group("pi-tick's spellings, in place of --when and the timeouts")
    for name in (*_PI_TICK, *_PI_TICK_TIMES):
        group.add_argument("--" + name.replace("_", "-"))


def _changes(args: Namespace) -> dict[str, object]:
    changes = {key: value for key in options.OPTIONS if (value := getattr(args, key)) is not None}
    for key in ("allow", "notify"):
        if changes.get(key) == [""]:
            changes[key] = None
    if args.env:
        changes["env"] = options.pairs(args.env)
    if args.prompt_file is not None:
        if args.prompt is not None:
            raise BadInput("give --prompt or --prompt-file, not both")
        changes["prompt"] = _read(args.prompt_file)
    if any(getattr(args, name) is not None for name in _PI_TICK):
        from matins.schedule import parse

        if args.when is not None:
            raise BadInput("give --when or --kind with its flags, not both")
        changes["when"] = parse.from_flags(*(getattr(args, name) for name in _PI_TICK))
    for name, key in _PI_TICK_TIMES.items():
        if getattr(args, name) is not None:
            changes[key] = getattr(args, name) + "ms"
    return changes


def _read(path: str) -> str:
    try:
        with open(
            sys.stdin.fileno() if path == "-" else os.path.expanduser(path), encoding="utf-8-sig"
        ) as file:
            return file.read(options.MAX_PROMPT + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise BadInput(f"cannot read the prompt from {quote(path)}: {cause}") from None
