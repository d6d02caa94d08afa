"""Every command at every size, piped and on a terminal, in turns with pi-tick where it has the same."""

from functools import partial

from bench import cases, world
from bench.plan import SIZES
from bench.report import Failed, Row, failure, number
from matins.cli.commands import COMMANDS

_ELSEWHERE = {"tick", "serve", "mcp", "setup", "import", "ui", "worker", "pr"}
"""Timed by the suites tick, lateness, tools, pi, moving, screens and fleet. `pr` takes the forge's time."""
_UNDER_FIVE_PYTHONS = ("list", "log", "show")
_SHARES = {**dict.fromkeys(("list", "log", "show", "review", "queue"), 0.25), "run": 0.4}
"""Of pi-tick's time."""


def rows(plan):
    timed = {case.line.split()[0] for case in cases.COMPARED + cases.OTHERS}
    for name in set(COMMANDS) - timed - _ELSEWHERE:
        yield failure(name, "", "no case times this command")
    for size in plan.sizes:
        ours = world.filled(plan, size)
        with world.of_pi_tick(plan, size) as theirs:
            for case in cases.chosen(plan, ours, cases.COMPARED + cases.OTHERS):
                # At ten times this size, pi-tick's list takes minutes.
                is_matched = case.pi_tick and not (case.label == "list" and size.jobs > 1000)
                for terminal in (False, True):
                    what = f"`{case.label}`" + ", terminal" * terminal
                    try:
                        yield from _rows(
                            plan, size, case, what, terminal, ours, theirs if is_matched else None
                        )
                    except Failed as error:
                        yield failure(what, size, error)


def _rows(plan, size, case, what, terminal, ours, theirs):
    sides = {"matins": partial(cases.once, ours, case, terminal)}
    if theirs:
        sides["pi-tick"] = partial(cases.once, theirs, case.pi_tick, terminal)
    if case.label == "run":
        sides["agent"] = partial(ours.time, [ours.bin / "pi"])
    if case.label in _UNDER_FIVE_PYTHONS and size == SIZES[0] and not terminal:
        sides["python"] = partial(ours.time, [plan.python, "-c", "pass"])
    with_target, without = (plan.few, 0) if terminal else (plan.repeats, plan.few)
    repeats = with_target if case.pi_tick else without
    found = dict(zip(sides, cases.in_turns(repeats, *sides.values()), strict=True))
    if theirs and case.label == "run" and not world.pi_tick_ran(theirs):
        raise Failed("pi-tick did not run its agent")
    mine, agent = found["matins"], found["agent"].ms if "agent" in found else 0
    if bare := found.get("python"):
        yield Row(what, size, mine.ms, "ms", 5 * bare.ms, f"5 × bare Python's {number(bare.ms)}")
    memory = {what: mine.mib}
    if agent:
        # pi-tick's one process does the work of both. The sum counts the pages that they share twice.
        memory[f"{what}, plus its runner's peak"] = mine.mib + mine.detached_mib
        what += ", less the agent"
    if not (other := found.get("pi-tick")):
        yield Row(what, size, mine.ms - agent, "ms")
        yield from (Row(name, size, mib, "MiB") for name, mib in memory.items() if not terminal)
        return
    share = 0.01 if (case.label, size.jobs) == ("list", 1000) else _SHARES.get(case.label.split()[0], 0.5)
    share = 1 if terminal else share
    theirs_ms = other.ms - agent
    yield Row(
        what, size, mine.ms - agent, "ms", share * theirs_ms, f"{share} × pi-tick's {number(theirs_ms)}"
    )
    for name, mib in memory.items() if not terminal else ():
        yield Row(name, size, mib, "MiB", other.mib / 2, f"0.5 × pi-tick's {number(other.mib)}")
