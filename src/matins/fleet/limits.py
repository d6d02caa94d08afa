"""What a worker will run. Whoever can reach the server can send it anything, so all is checked again here."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from matins.errors import Failure, quote
from matins.execute import checks, environment
from matins.fleet import wire
from matins.fleet.wire import Json
from matins.model import options, profiles
from matins.model.job import Spec
from matins.store import Store, settings

RANKS = ("read", "edit", "inherit", "full")
"""`inherit` is whatever the agent's settings on the worker allow, which may be all."""
# An env file can name a program to run, by PATH or NODE_OPTIONS.
_AS_GOOD_AS_A_SHELL = ("gate", "each", "setup", "check", "then", "allow", "env_file")
_OUTSIDE_THE_SANDBOX = ("gate", "each", "if_changed", "then", "env_file")


class Limits(NamedTuple):
    roots: Sequence[str]
    """With links resolved."""
    max_access: str
    allow_shell: bool
    require_sandbox: bool = False


def vetted(store: Store, definition: Json, limits: Limits) -> Spec:
    """The options to run with. Raises `Failure` with the reason why this worker will not."""
    if unknown := set(definition["spec"]) - set(Spec._fields):
        raise Failure(f"this worker's matins does not know the option {quote(min(unknown))}; upgrade it")
    sent = wire.job_of(definition)
    spec, given = options.revise(Spec(), sent.spec._asdict()), settings.defaults(store)
    checks.sound(store, sent.id, spec, given)
    spec = spec._replace(
        on=None, cwd=_inside(spec.cwd, limits), env_file=spec.env_file and _inside(spec.env_file, limits)
    )
    read, write = (tuple(_inside(path, limits) for path in paths) for paths in (spec.read, spec.write))
    spec = spec._replace(read=read, write=write)
    if limits.require_sandbox:
        _wholly_confined(sent.id, spec)
    used = [profiles.resolve(spec, given, fallback=fallback) for fallback in (False, True)]
    needs = ["--" + options.OPTIONS[key].flag for key in _AS_GOOD_AS_A_SHELL if getattr(spec, key)]
    needs += ["--agent shell"] if any(profile.agent == "shell" for profile in used) else []
    if needs and not limits.allow_shell:
        raise Failure(
            f"the job has {' and '.join(needs)}, and this worker was not started with --allow-shell"
        )
    for access in (profile.access for profile in used if profile.access):
        if RANKS.index(access) > RANKS.index(limits.max_access):
            raise Failure(
                f"the job has {access} access, and this worker's --max-access is {limits.max_access}; "
                f'run "matins edit {sent.id} --access {limits.max_access}"'
            )
    if used[0].agent is None:
        raise Failure("neither the job nor its profile on this worker names an agent")
    checks.sound(store, sent.id, spec, given)
    # A sandbox is not tried out here, as the run is about to make one.
    checks.outside(spec._replace(sandbox=None), None)
    if not used[0].wrapper:
        try:
            environment.program(used[0].agent, {**os.environ, **used[0].env})
        except Failure:
            raise Failure(f"{used[0].agent} is not on this worker's PATH") from None
    return spec


def _wholly_confined(name: str, spec: Spec) -> None:
    if not spec.sandbox:
        raise Failure(f'this worker was started with --require-sandbox; run "matins edit {name} --sandbox"')
    if flags := ["--" + options.OPTIONS[key].flag for key in _OUTSIDE_THE_SANDBOX if getattr(spec, key)]:
        raise Failure(
            f"the job has {' and '.join(flags)}, which would act outside the sandbox, and this worker was started"
            " with --require-sandbox"
        )


def _inside(path: str, limits: Limits) -> str:
    real = os.path.realpath(path)
    if not any(real == root or real.startswith(os.path.join(root, "")) for root in limits.roots):
        raise Failure(f"{quote(path)} is outside this worker's roots: {', '.join(limits.roots)}")
    return real
