"""`add` and `edit`: a job's options as flags."""

import argparse
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping

from matins import clock, plain
from matins.cli import changed, out
from matins.errors import BadInput, quote
from matins.model import options
from matins.service import defaults, operations
from matins.store import Store
lazy from matins.cli import draft
lazy from matins.files import editor, recipes
lazy from matins.schedule import parse
lazy from matins.service import lookup

_PI_TICK = ("kind", "time", "days", "at", "minutes", "seconds")
_PI_TICK_TIMES = {"timeout_ms": "timeout", "idle_timeout_ms": "idle_timeout"}


def add_flags(parser: ArgumentParser) -> None:
    parser.usage = """%(prog)s "PROMPT AND SCHEDULE" [flags]
       %(prog)s NAME "PROMPT" --when WHEN [flags]
       %(prog)s NAME --recipe RECIPE [flags]"""
    parser.description = """Make a job. On a terminal, it asks for what is missing.

  matins add "recap the new commits every weekday at 8:30am"

A new job is disabled: try it with "matins run NAME", then "matins enable NAME"."""
    parser.add_argument("words", nargs="*", help=argparse.SUPPRESS)
    first = option_flags(parser)
    first.add_argument("--enable", "--enabled", action="store_true", help="let it fire from now on")
    first.add_argument("--recipe", metavar="RECIPE", help='start from one of "matins recipes"')
    first.add_argument(
        "--with",
        action="append",
        default=[],
        dest="blanks",
        metavar="BLANK=VALUE",
        help="fill a recipe's blank: test='make check'",
    )


def add_command(store: Store, args: Namespace) -> None:
    given, filled = changes(args), {}
    if args.recipe is not None:
        recipe = recipes.find(args.recipe)
        filled = recipes.values_for(recipe, options.path(args.cwd or defaults.here()), args.blanks)
        given = recipes.changes(recipe, filled, given)
    elif args.blanks:
        raise BadInput("--with fills a blank of a recipe; add --recipe too")
    words = args.words or ([args.recipe] if args.recipe else [])
    job = draft.complete(store, words, given, may_ask=not args.json)
    now = clock.now()
    change = operations.create(store, job.name, job.changes, now, enable=args.enable)
    if not args.json:
        split = [("Prompt", plain.line(change.job.spec.prompt, 1000)), ("When", change.job.spec.when)]
        blanks = [("With", f"{blank}={value}") for blank, value in filled.items() if value]
        out.table((), split if job.is_split else blanks)
    changed.show(store, "Added", change, now, args.json)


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
    parser.add_argument("name", metavar="NAME")
    option_flags(parser)


def edit_command(store: Store, args: Namespace) -> None:
    asked = {options.find(word).key: None for word in args.unset} | changes(args, is_new=False)
    if args.unset_env:
        all_stored(args.unset_env, lookup.find(store, args.name).spec.env)
        asked["env"] = {**options.pairs(args.env or []), **dict.fromkeys(args.unset_env)}
    if asked or args.enable is not None or args.refresh_env:
        change = operations.change(
            store, args.name, asked, clock.now(), enable=args.enable, recapture=args.refresh_env
        )
    else:
        change = editor.edit(store, args.name) or operations.Change(
            lookup.find(store, args.name), [], existed=True
        )
    changed.show(store, "No change to" if change.existed else "Changed", change, clock.now(), args.json)


def all_stored(names: list[str], stored: Mapping[str, str]) -> None:
    """After a slip in its name, a secret would pass for removed."""
    for name in names:
        if name not in stored:
            has = ", ".join(sorted(stored)) or "none"
            raise BadInput(f"--unset-env: there is no variable {quote(name[:40])}; it has {has}")


def option_flags(parser: ArgumentParser) -> argparse._ArgumentGroup:
    """Add a flag for each option, under its heading. Returns the first group, which a first job needs."""
    groups = {title: parser.add_argument_group(title) for title in options.GROUPS}
    for title, group in groups.items():
        for option in options.GROUPS[title]:
            _add_flag(group, option)
    others = parser.add_argument_group("pi-tick's spellings, in place of --when and the timeouts")
    for name in (*_PI_TICK, *_PI_TICK_TIMES):
        others.add_argument("--" + name.replace("_", "-"))
    return next(iter(groups.values()))


def _add_flag(group: argparse._ArgumentGroup, option: options.Option) -> None:
    flag, text = "--" + option.flag, option.help.replace("%", "%%")
    if option.shape == "switch":
        group.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        return
    if option.choices:
        text += ": " + ", ".join(option.choices)
    if option.default and isinstance(option.default, str):
        text += f" (default: {option.default})"
    action = "append" if option.shape in ("list", "variables") else "store"
    group.add_argument(flag, action=action, metavar=option.metavar, help=text)
    if option.key == "prompt":
        group.add_argument(
            "--prompt-file", metavar="FILE", help="read the prompt from a file, or - for stdin"
        )


def changes(args: Namespace, *, is_new: bool = True) -> dict[str, object]:
    """The options that `option_flags` were given, by key."""
    given = {key: value for key in options.OPTIONS if (value := getattr(args, key)) is not None}
    for key, option in options.OPTIONS.items():
        if option.shape == "list" and given.get(key) == [""]:
            given[key] = None
    if args.env:
        given["env"] = options.pairs(args.env)
    if args.prompt_file is not None:
        if args.prompt is not None:
            raise BadInput("give --prompt or --prompt-file, not both")
        given["prompt"] = _read(args.prompt_file)
    if any(getattr(args, name) is not None for name in _PI_TICK):
        given["when"] = _schedule(args, is_new)
    for name, key in _PI_TICK_TIMES.items():
        if getattr(args, name) is not None:
            given[key] = getattr(args, name) + "ms"
    return given


def _schedule(args: Namespace, is_new: bool) -> str:
    if [name for name in _PI_TICK if getattr(args, name) is not None] == ["at"]:
        at = args.at.strip()
        if args.when:
            return f"{args.when} at {at}"
        # For a new job it is one time, as with at(1). In an edit, "--at 3am" may as well move a daily job.
        is_time = at[:1].isdigit() or at.lower() in ("noon", "midnight")
        return f"once at {at}" if is_time and is_new else at
    if args.when is not None:
        raise BadInput("give --when or --kind with its flags, not both")
    return parse.from_flags(*(getattr(args, name) for name in _PI_TICK))


def _read(path: str) -> str:
    try:
        with open(
            sys.stdin.fileno() if path == "-" else os.path.expanduser(path), encoding="utf-8-sig"
        ) as file:
            return file.read(options.MAX_PROMPT + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise BadInput(f"cannot read the prompt from {quote(path)}: {cause}") from None
