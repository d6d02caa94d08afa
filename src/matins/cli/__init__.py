"""The command line: parse, call the core, show."""

import os
import sys
lazy from importlib import import_module
lazy from importlib.metadata import version

from matins.cli import out
from matins.cli.commands import ALIASES, COMMANDS, WHOLE_ALONE
from matins.service.timer import catch_up, prepare_runner
from matins.store import Error, Store
lazy from matins.cli import completion, guesses, parsing
lazy from matins.errors import Failure
lazy from matins.service import backend

# These must work, or say what is wrong in their own way, when the store does not.
_OWN_START = ("doctor", "mcp", "tick", "serve", "next", "completion", "setup", "uninstall")
# These show or compare all jobs, so they first ask the fleet's server, if there is one.
_OF_ALL_JOBS = ("list", "status", "overview", "inbox", "apply", "export")
_OF_ALL_RUNS = ("overview", "inbox")
# Their command lines hold no secret, and they start no thread, so their children may be forks.
_MAY_FORK = ("tick", "serve", "run", "retry", "enable")


class _NoFlags:
    """The arguments of a command that was typed alone."""

    def __getattr__(self, name: str) -> None:
        return None


def main(words: list[str]) -> int:
    out.prepare()
    store = Store(may_fork=bool(words) and words[0] in _MAY_FORK)
    try:
        if "_ARGCOMPLETE" in os.environ:
            completion.answer(store)
        status = _run(store, words)
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        out.abandon()
        return 141
    except KeyboardInterrupt:
        out.flush_or_abandon()
        return 130
    except (Failure, Error, OSError) as error:
        failure = store.explain(error)
        out.warn(str(failure))
        out.flush_or_abandon()
        return failure.exit_status
    finally:
        store.close()


def _run(store: Store, words: list[str]) -> int:
    name, rest = (words[0], words[1:]) if words and words != ["--json"] else ("overview", words)
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help"):
        out.say(parsing.overview())
        return 0
    if name in ("-V", "--version", "version"):
        out.say(f"matins {version('matins')}")
        return 0
    name = ALIASES.get(name, name)
    if name not in COMMANDS:
        raise guesses.unknown_command(name)
    if name == "run":
        prepare_runner(store)
    args = parsing.parse(name, rest) if rest or name not in WHOLE_ALONE else _NoFlags()
    if name not in _OWN_START:
        _catch_up(store)
    for warning in backend.refresh(store, history=name in _OF_ALL_RUNS) if name in _OF_ALL_JOBS else ():
        out.warn(warning)
    command = getattr(import_module(f"matins.cli.{COMMANDS[name].module}"), f"{name}_command")
    return command(store, args) or 0


def _catch_up(store: Store) -> None:
    try:
        catch_up(store)
    except (OSError, Error) as error:
        # On a full or read-only disk, the records can still be read.
        out.warn(f"cannot record a run that has lost its runner: {store.explain(error)}")
