"""setup, mcp and uninstall."""

import argparse
import os
import sys

from matins import setup
from matins.cli import out
from matins.errors import BadInput
from matins.model import options
from matins.store import Store
lazy from matins.mcp import serve
lazy from matins.setup import keys, uninstall, variables


def setup_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("agent", metavar="AGENT", help=", ".join(setup.AGENTS))
    parser.add_argument("--remove", action="store_true", help="take the tools away again")
    parser.add_argument(
        "--store-keys",
        action=argparse.BooleanOptionalAction,
        help="store this shell's keys and their addresses, for this agent alone (default: ask)",
    )


def setup_command(store: Store, args: argparse.Namespace) -> None:
    agent = options.choice(args.agent, setup.AGENTS)
    if args.remove and args.store_keys:
        raise BadInput("--store-keys does not go with --remove")
    done = setup.remove(agent) if args.remove else setup.register(agent, store.home)
    if not args.json:
        for line in (_outcome(agent, done, args.remove), *done.notes):
            out.say(line)
    stored, left = ([], []) if args.remove else _offer_keys(store, agent, args)
    if args.json:
        state = {"agent": agent, "registered": not args.remove, **done._asdict()}
        out.record({**state, "storedKeys": stored, "unstoredKeys": left})
    elif done.changed and not args.remove:
        out.say(f'Start {agent} and ask it, say, to "run the tests every night at 2am for a week".')


def _outcome(agent: str, done: setup.Done, removing: bool) -> str:
    if removing:
        return f"Removed matins from {done.file}." if done.changed else f"matins is not set up in {agent}."
    return f"Added matins to {done.file}." if done.changed else f"matins is already in {done.file}."


def _offer_keys(store: Store, agent: str, args: argparse.Namespace) -> tuple[list[str], list[str]]:
    names = keys.missing(store, agent)
    listed, wanted = ", ".join(names), args.store_keys
    if names and wanted is None and not args.json and sys.stdin.isatty() and sys.stdout.isatty():
        out.say(f"Scheduled runs do not see this shell's {listed}.")
        try:
            wanted = input(f"Store for {agent}'s jobs to use? [y/N] ").strip().lower() in ("y", "yes")
        except EOFError:
            wanted = False
    if names and wanted:
        keys.keep(store, agent)
        if not args.json:
            out.say(f"Stored {listed} in the default profile, for {agent} alone.")
        return names, []
    if names and not args.json:
        out.say(f"Jobs will run without {listed}. To store: matins setup {agent} --store-keys")
    return [], names


def mcp_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--default-home", metavar="DIR", help="the state folder, if MATINS_HOME is not set")


def mcp_command(store: Store, args: argparse.Namespace) -> None:
    # Gemini passes an empty value for each variable that the entry asks for and the shell lacks.
    for name in variables.blank_when_unset():
        if os.environ.get(name) == "":
            del os.environ[name]
    if args.default_home and not os.environ.get("MATINS_HOME"):
        os.environ["MATINS_HOME"] = args.default_home
        store = Store()
    if sys.stdin.isatty():
        out.warn('this is the server that agents start; "matins setup AGENT" adds it to one. Ctrl-D ends it')
    serve(store.home)


def uninstall_flags(parser: argparse.ArgumentParser) -> None:
    pass


def uninstall_command(store: Store, args: argparse.Namespace) -> int:
    done = uninstall.everything(store)
    if args.json:
        out.record(done._asdict())
    else:
        if done.timer:
            out.say(f"Removed the {done.timer} entry.")
        if done.agents:
            out.say(f"Removed matins from {', '.join(done.agents)}.")
        if not (done.timer or done.agents or done.problems):
            out.say("There was no timer entry, and matins was set up in no agent.")
        out.say("Left in place:")
        for line in (*done.left, "the program; remove it with whatever installed it (uv tool, pipx or pip)"):
            out.say(f"  {line}")
    for problem in done.problems:
        out.warn(problem)
    return 1 if done.problems else 0
