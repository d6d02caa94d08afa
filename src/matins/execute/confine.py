"""Starting a process that the agent's work can influence: the agent itself, or a command in its folder."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
lazy import shutil

from matins import agents
from matins.agents.contract import Launch, Request
from matins.errors import Failure
from matins.execute import process
from matins.execute.attempt import Attempt
from matins.execute.watch import Stop
from matins.model.run import Run
from matins.store import Store
lazy from matins.sandbox import agent as stand_ins
lazy from matins.sandbox import command, probe
lazy from matins.sandbox.agent import StandIn
lazy from matins.sandbox.box import Box, Extra, records
lazy from matins.sandbox.protection import SET_ASIDE

_MOST_NAMED = 5
_OF_NOTES = ".notes"


def start(attempt: Attempt, request: Request) -> Launch:
    """The agent's command line, for `run`."""
    agent = attempt.profile.agent or ""
    if not attempt.job.spec.sandbox or agent == "shell":
        return agents.command(agent).start(request)
    attempt.stand_in = StandIn(_box(attempt), agent, request)
    return attempt.stand_in.launch


def run(
    attempt: Attempt, args: Sequence[str], env: Mapping[str, str], listener: process.Listener
) -> process.Ended:
    """Raises `Failure` if the job has a sandbox and it cannot be made."""
    if not attempt.job.spec.sandbox:
        return process.run(args, attempt.cwd, env, attempt.watch, listener)
    box, heard = _box(attempt), _KeepingErrors(listener)
    stand_in, attempt.stand_in = attempt.stand_in, None
    extra, private = (stand_in.extra, stand_in.folder) if stand_in else (Extra(), None)
    with ExitStack() as held:
        if stand_in:
            held.enter_context(stand_in.in_use())
        if notes := env.get("MATINS_MEMORY"):
            private = private or box.new_private_folder()
            env = {**env, "MATINS_MEMORY": held.enter_context(_copy_of(notes, private))}

        def launch(words: list[str], variables: dict[str, str]) -> process.Child:
            return process.start(words, attempt.cwd, variables, attempt.watch)

        with command.confine(box, args, attempt.cwd, env, extra, launch, private) as confined:
            ended = process.see_through(confined.launcher, attempt.watch, heard)
    attempt.run = attempt.run._replace(
        blocked=tuple(dict.fromkeys([*attempt.run.blocked, *confined.blocked]))
    )
    attempt.run = _with_set_aside(attempt.run, confined.set_aside)
    if not (confined.started or ended.stop):
        raise Failure(probe.explain(heard.last.decode(errors="replace")))
    return ended._replace(left=confined.left)


def after_death(dead: Run, scratch: str) -> Run:
    """Once the processes of a run whose runner died are gone, and before git is run in its folder."""
    set_aside = command.after_death(scratch)
    stand_ins.after_death(scratch, dead.session_id)
    for record in records(scratch, _OF_NOTES):
        _take_back_notes(record)
    return _with_set_aside(dead, set_aside)


class _KeepingErrors:
    """A listener that passes all on, and keeps the end of standard error."""

    def __init__(self, listener: process.Listener) -> None:
        self.outbox, self._listener, self.last = listener.outbox, listener, b""

    def output(self, chunk: bytes) -> None:
        self._listener.output(chunk)

    def errors(self, chunk: bytes) -> None:
        self.last = (self.last + chunk)[-1000:]
        self._listener.errors(chunk)

    def beat(self) -> Stop | None:
        return self._listener.beat()


def _box(attempt: Attempt) -> Box:
    spec, store, worktree = attempt.job.spec, attempt.store.home, attempt.run.worktree
    return Box(
        worktree.path if worktree else attempt.cwd,
        _outermost(attempt.store),
        os.path.join(attempt.job.folder(store), "cache"),
        attempt.watch.place.scratch(),
        attempt.env,
        spec.net,
        spec.read,
        spec.write,
        [spec.env_file] if spec.env_file else [],
        worktree and worktree.branch,
    )


def _outermost(store: Store) -> str:
    """A worker's state folder, and the doctor's, are inside the person's own."""
    outer = re.sub(r"/(worker/[^/]+|probe)$", "", store.home)
    return outer if os.path.exists(os.path.join(outer, os.path.basename(store.path))) else store.home


@contextmanager
def _copy_of(notes: str, folder: str) -> Iterator[str]:
    """A script's notes are in the store, which is hidden."""
    copy = os.path.join(folder, os.path.basename(notes))
    if os.path.exists(notes):
        shutil.copy2(notes, copy)
        # After a power cut, a copy that had not reached the disk would take the place of the notes.
        with open(copy, "rb") as file:
            os.fsync(file.fileno())
    os.symlink(notes, record := folder + _OF_NOTES)
    try:
        yield copy
    finally:
        _take_back_notes(record)


def _take_back_notes(record: str) -> None:
    """The record is a link to the notes. It goes first, as a second try would find no copy and remove them."""
    notes = os.readlink(record)
    copy = os.path.join(record.removesuffix(_OF_NOTES), os.path.basename(notes))
    os.remove(record)
    if not os.path.lexists(copy):
        if os.path.exists(notes):
            os.remove(notes)
    elif os.path.isfile(copy) and not os.path.islink(copy):
        os.replace(copy, notes)


def _with_set_aside(noted: Run, paths: Sequence[str]) -> Run:
    if not paths:
        return noted
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    named = ", ".join(paths[:_MOST_NAMED]) + more
    return noted.with_note(f"renamed to end in {SET_ASIDE}, so as not to run outside the sandbox: {named}")
