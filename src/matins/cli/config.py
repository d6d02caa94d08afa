"""`config` and `profile`."""

from argparse import ArgumentParser, Namespace

from matins.cli import out
from matins.errors import BadInput, quote
from matins.model import options, profiles
from matins.model.settings import SETTINGS, find
from matins.service import config
from matins.store import Store, settings
lazy from matins.cli.add import all_stored


def config_flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("get", "set", "unset", "list"), default="get")
    parser.add_argument("setting", nargs="?", metavar="SETTING", help="with get, leave it out for all")
    parser.add_argument("value", nargs="*", metavar="VALUE")
    lines = [
        f"  {name:<20}{each.help}" + (f" (default: {each.default})" if each.default else "")
        for name, each in SETTINGS.items()
    ]
    parser.epilog = "\n".join(["settings:", *lines])


def config_command(store: Store, args: Namespace) -> None:
    name = find(args.setting) if args.setting is not None else None
    if (args.action == "set") != bool(args.value) or (args.action == "unset" and not name):
        raise BadInput('write "matins config set SETTING VALUE", or get or unset with a SETTING alone')
    if name and args.action in ("set", "unset"):
        config.put(store, name, " ".join(args.value) if args.value else None)
    shown = {each: config.shown(store, each) for each in ([name] if name else SETTINGS)}
    if args.json:
        for each, value in shown.items():
            out.record({"name": each, "value": value})
    elif name and args.action == "get":
        out.say(shown[name] or "")
    else:
        out.table((), [(each, value or "-") for each, value in shown.items()])


def profile_flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("set", "list", "get", "delete"), default="list")
    parser.add_argument("profile", nargs="?", metavar="NAME")
    for key in ("agent", "model", "access"):
        option = options.OPTIONS[key]
        parser.add_argument(f"--{key}", metavar=option.metavar, help=", ".join(option.choices) or option.help)
    parser.add_argument("--env", action="append", default=[], metavar="NAME[=VALUE]", help="store a variable")
    parser.add_argument("--unset-env", action="append", default=[], metavar="NAME", help="remove a variable")
    parser.add_argument("--args", metavar="WORDS", help="more arguments for the agent")
    parser.add_argument("--wrapper", metavar="CMD", help="start the agent through this: 'op run --'")
    parser.epilog = (
        'The profile named "default" applies to jobs that name none. An empty value unsets a field.'
    )


def profile_command(store: Store, args: Namespace) -> None:
    keys = ("agent", "model", "access", "args", "wrapper")
    changes: dict[str, object] = {key: getattr(args, key) for key in keys if getattr(args, key) is not None}
    if args.env or args.unset_env:
        changes["env"] = {**options.pairs(args.env), **dict.fromkeys(args.unset_env)}
    if changes and args.action != "set":
        raise BadInput(f'--{next(iter(changes))} goes with "matins profile set NAME"')
    if (args.profile is None) != (args.action == "list"):
        raise BadInput(f"{quote('profile ' + args.action)} {'takes no' if args.profile else 'needs a'} NAME")
    if args.action == "delete":
        config.delete_profile(store, args.profile)
        out.record({"name": args.profile, "deleted": True}) if args.json else out.say(
            f"Deleted {args.profile}."
        )
        return
    if args.action == "set":
        old = settings.all_profiles(store).get(args.profile, profiles.Profile())
        all_stored(args.unset_env, dict.fromkeys(profiles.variable_names(old), ""))
        config.put_profile(store, args.profile, changes)
    every = settings.all_profiles(store)
    _show({args.profile: profiles.pick(every, args.profile)} if args.profile else every, args.json)


def _show(chosen: dict[str, profiles.Profile], as_json: bool) -> None:
    shown = [profiles.as_json(name, profile) for name, profile in chosen.items()]
    if as_json:
        for fields in shown:
            out.record(fields)
    elif shown:
        for fields, profile in zip(shown, chosen.values(), strict=True):
            owned = [f"{name}({agent})" for agent, names in fields.pop("logins").items() for name in names]
            fields["env"] = [*sorted(profile.env), *owned]
        cells = [[" ".join(v) if isinstance(v, list | tuple) else v for v in each.values()] for each in shown]
        out.table([key.upper() for key in shown[0]], [[cell or "-" for cell in row] for row in cells])
    else:
        out.say("No profiles. Make one with: matins profile set NAME --agent AGENT")
