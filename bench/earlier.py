"""The everyday commands, in turns with an earlier release, each on a small store of its own making."""

from functools import partial

from bench import cases, world
from bench.cases import Case
from bench.data import ANSWER
from bench.report import Row, number

_ADD = "add {new} --agent pi --prompt Go. --when 'every weekday at 9am'"
_EVERYDAY = [
    Case("list", "list", "job-1"),
    Case("log", "log", "job-1"),
    Case("show", "show job-1", ANSWER),
    Case("get", "get job-1", "job-1"),
    Case("overview", "overview", "job-1"),
    Case("inbox", "inbox --all --keep", "job-1"),
    Case("status", "status", "enabled"),
    Case("tick", "tick", before=("tick",)),
    Case("add", _ADD, "new-", after=("delete {new}",)),
    Case("enable", "enable job-2", "job-2", before=("disable job-2",)),
    Case("run", "run job-1", ANSWER),
]


def rows(plan):
    if not plan.earlier:
        return
    with world.empty(plan) as ours, world.empty(plan._replace(matins=plan.earlier)) as theirs:
        for each in (ours, theirs):
            for name in (f"job-{n}" for n in range(5)):
                each.matins("add", name, "--agent", "pi", "--prompt", "Go.", "--when", "12h", "--enable")
                each.matins("run", name)
        for case in cases.chosen(plan, ours, _EVERYDAY):
            now, then = cases.in_turns(
                plan.repeats, *(partial(cases.once, each, case) for each in (ours, theirs))
            )
            what = f"`{case.label}`, beside the earlier release"
            yield Row(what, "5 / 5", now.ms, "ms", then.ms, f"its {number(then.ms)}")
