"""The command lines that are timed, and timing them in turns."""

import itertools
import shlex
from statistics import median
from typing import NamedTuple

from bench.data import ANSWER, OFF, RUN, SHOWN
from bench.world import Taken

_names = (f"new-{n}" for n in itertools.count())


class Case(NamedTuple):
    """In each line, {new} is a name that no job has had, and {work} is the folder that it runs in."""

    label: str
    line: str
    says: str = ""
    """Its output must have this."""
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    statuses: tuple[int, ...] = (0,)
    needs_cron: bool = False
    prints_history: bool = False
    pi_tick: Case | None = None


def _both(label, line, says, theirs=None, **more):
    """Spelled alike for both tools, bar what `theirs` changes."""
    case = Case(label, line, says, **more)
    return case._replace(pi_tick=case._replace(**theirs or {}))


_ADD = "add {new} --prompt 'Recap the commits of {new}.' --cwd {work} --kind interval --minutes 720"
_MAKE, _DROP = f"{_ADD} --agent pi", "delete {new}"
_SLEEPER = ("add {new} --agent shell --when manual --prompt 'sleep 100'", "run {new} --detach")
_THEIR_LOG = Case("log", "log", "exitCode")
_FAILS_ONCE = "add {new} --agent shell --when manual --prompt 'test -e {new} || ! touch {new}'"

COMPARED = [
    _both("list", "list", SHOWN),
    _both("log", "log", "OUTCOME", {"says": "exitCode"}),
    _both("log --failed", "log --failed", "failed: ", {"says": "exitCode"}),
    # pi-tick has neither, so they are set against its quickest list.
    Case("review", "review", "proposer", before=("run proposer",), pi_tick=_THEIR_LOG),
    Case("queue", "queue", "owing", pi_tick=_THEIR_LOG),
    _both("show", f"show {SHOWN}", ANSWER),
    # pi-tick's delete rewrites the crontab, so it is only called where that is private.
    _both("add", _MAKE, "new-", {"line": _ADD}, after=(_DROP,), needs_cron=True),
    _both(
        "add --enable",
        f"{_MAKE} --enable",
        "new-",
        {"line": f"{_ADD} --enabled"},
        after=(_DROP,),
        needs_cron=True,
    ),
    _both("enable", f"enable {OFF}", OFF, after=(f"disable {OFF}",), needs_cron=True),
    _both("run", f"run {RUN} --manual", ANSWER, {"says": ""}),
]
OTHERS = [
    Case("--help", "--help", "usage"),
    Case("list --json", "list --json", SHOWN),
    Case("get", f"get {SHOWN}", SHOWN),
    Case("log NAME", f"log {SHOWN}", SHOWN),
    Case("log --since", "log --since 2d", "ok"),
    Case("log NAME --json", f"log {SHOWN} --json", SHOWN, prints_history=True),
    Case("next", "next 'every weekday at 9am'", "09:00"),
    Case("inbox", "inbox --keep"),
    Case("overview", "overview"),
    Case("usage", "usage", "$"),
    Case("holds", "holds"),
    Case("status", "status", "enabled"),
    Case("doctor", "doctor", "store", statuses=(0, 1)),
    Case("config", "config set max-parallel 4"),
    Case("profile", "profile list"),
    Case("notify", "notify status"),
    Case("completion", "completion bash", "matins"),
    Case("add --when", "add {new} --agent pi --prompt Go. --when 'every weekday at 9am'", after=(_DROP,)),
    Case("edit", f"edit {OFF} --prompt 'Tidy {{new}}.'", OFF),
    Case("disable", f"disable {OFF}", OFF, before=(f"enable {OFF}",)),
    Case("delete", f"delete {OFF}", OFF, after=(f"restore {OFF}",)),
    Case("restore", f"restore {OFF}", OFF, before=(f"delete {OFF}",)),
    Case("pause", "pause", after=("resume",)),
    Case("resume", "resume", before=("pause",)),
    Case("kill", "kill {new}", "ended", before=_SLEEPER, after=(_DROP,)),
    Case("reply", f"reply {RUN} And then?", ANSWER, before=(f"run {RUN}",)),
    Case("open", f"open {RUN}", ANSWER, before=(f"run {RUN}",)),
    Case("later", "later '{new}' --agent pi", "new-", after=(_DROP,)),
    Case("recipes", "recipes", "recipe"),
    Case("retry", "retry {new}", "ok", before=(_FAILS_ONCE, "run {new}"), after=(_DROP,), statuses=(0, 1)),
    Case("diff", "diff proposer", "notes.txt", before=("run proposer",)),
    Case("merge", "merge proposer", "erged", before=("run proposer",)),
    Case("discard", "discard proposer", "iscarded", before=("run proposer",)),
    Case("export", "export --to {work}/exported --force"),
    Case("apply", "apply {work}/from-a-file.md --dry-run", "from-a-file"),
    Case("uninstall", "uninstall", after=(f"enable {SHOWN}",), needs_cron=True),
]


def chosen(plan, world, cases):
    wanted = plan.match.split(",")
    return [
        case
        for case in cases
        if (world.cron or not case.needs_cron) and any(case.label.startswith(word) for word in wanted)
    ]


def once(world, case, terminal=False):
    name = next(_names)

    def argv(line):
        return [*world.command, *shlex.split(line.format(new=name, work=world.work))]

    for line in case.before:
        world.time(argv(line), settle="--detach" not in line, statuses=case.statuses)
    taken = world.time(argv(case.line), terminal=terminal, says=case.says, statuses=case.statuses)
    for line in case.after:
        world.time(argv(line))
    return taken


def in_turns(repeats, *sides, seconds=2.5):
    """The medians of each side, which has no more turns once it has taken that many seconds.

    A first turn warms the caches, and counts only if it is the only one.
    """
    samples = [[] for _ in sides]
    for _ in range(1 + repeats):
        for side, taken in zip(sides, samples, strict=True):
            if sum(each.ms for each in taken) < seconds * 1000:
                taken.append(side())
    figures = [zip(*(each[1:4] for each in taken[1:] or taken), strict=True) for taken in samples]
    return [Taken(0, *map(median, columns), "") for columns in figures]
