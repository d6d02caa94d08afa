"""What matins says of a job's sandbox: refusals and notes when it is added, and advice after a run."""

import os
from collections.abc import Sequence

from matins import home
from matins.agents.text import home as home_of
from matins.errors import BadInput, Failure
from matins.model.job import Spec
from matins.sandbox import box, hosts, paths
lazy from matins.sandbox import probe


def check(spec: Spec) -> None:
    """Raises `BadInput` for options that cannot work on any machine."""
    if not spec.sandbox:
        if given := [f"--{key}" for key in ("net", "read", "write") if getattr(spec, key)]:
            raise BadInput(
                f"{' and '.join(given)} can only widen a sandbox, and there is none; add --sandbox"
            )
        return
    if spec.deliver in ("origin", "live"):
        raise BadInput(
            f"--sandbox cannot go with --deliver {spec.deliver}, as an open session would run the prompt outside it"
        )
    for host in spec.net:
        hosts.check(host)


def check_here(spec: Spec, old: Spec | None) -> None:
    """Raises `BadInput` if this machine cannot enforce it. It starts other programs, so hold no lock."""
    if not spec.sandbox or spec.on:
        return
    env = {**os.environ, **spec.env}
    was = old if old and old.sandbox and not old.on else None
    if not was or (was.cwd, was.read, was.write, was.worktree) != (
        spec.cwd,
        spec.read,
        spec.write,
        spec.worktree,
    ):
        try:
            box.check_paths(
                None if spec.worktree or spec.folders else spec.cwd,
                spec.read,
                spec.write,
                home.folder(),
                home_of(env),
            )
        except Failure as error:
            raise BadInput(str(error)) from None
    if not was:
        if why := probe.obstacle(env):
            raise BadInput(why)


def notes(spec: Spec) -> list[str]:
    """For `add` and `edit`: the person's own commands that run outside, on what the job has written."""
    if not spec.sandbox:
        return []
    is_writable = not spec.worktree or paths.is_under(
        os.path.realpath(spec.cwd), map(os.path.realpath, spec.write)
    )
    before = (
        {"--gate": spec.gate, "--if-changed": spec.if_changed, "--each": spec.each} if is_writable else {}
    )
    flags = [flag for flag, script in (before | {"--then": spec.then}).items() if script]
    if not flags:
        return []
    return [
        f"{' and '.join(flags)} will run outside the sandbox, in a folder that the job can write."
        " Take care that nothing there is run, such as a script, a Makefile or a test."
    ]


def of_blocked(blocked: Sequence[str]) -> list[str]:
    """A line for each refused host, with the flag that would allow it."""
    return [f"the sandbox refused {host}; to allow it: {hosts.flag_for(host)}" for host in blocked]
