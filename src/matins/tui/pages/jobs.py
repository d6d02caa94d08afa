"""The list of jobs, under what needs attention."""

from functools import partial
from typing import get_args

from matins.model import profiles
from matins.service import overview, report
from matins.store import lists, runs, settings
from matins.tui import actions, lines, marks, turns
from matins.tui.desk import Desk
from matins.tui.lines import Column, Line, brief, put
from matins.tui.page import Key, Listing, Sheet, job_at

_ORDERS: tuple[lists.Order, ...] = get_args(lists.Order)


class Jobs(Listing[int]):
    EMPTY = "No jobs. Press n to make one, or a to see those that are done or deleted."

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self._order, self._gone = _ORDERS[0], False

    def title(self) -> Line:
        order = f"by {self._order}" if self._order == "next time" else self._order
        facts = ("done and deleted too" * self._gone, order * (self._order != _ORDERS[0]))
        return self.heading("Jobs", f"{len(self.items):,}", *facts)

    def load(self) -> None:
        self._concerns = [
            each.text for each in overview.concerns(self.store, self.desk.now) if each.kind != "paused"
        ]
        self._defaults, self._longest = settings.defaults(self.store), lists.longest_name(self.store)
        self.show(lists.job_keys(self.store, self._order, self.words, gone=self._gone))

    def above(self, width: int, height: int) -> list[Line]:
        concerns, most = self.desk.pull.warnings + self._concerns, max(2, height // 8)
        shown = [lines.fit(put("! ", "bold red") + put(text), width) for text in concerns[:most]]
        if len(concerns) > most:
            shown[-1] = lines.apart(
                put("! ", "bold red") + put(concerns[most - 1]), put("! shows all", "dim"), width
            )
        return shown

    def columns(self, width: int) -> list[Column]:
        count = _recent(width)
        return [
            Column("NAME", max(4, min(self._longest, width // 4 - 1))),
            Column("STATE", 8),
            Column("NEXT", 10),
            Column("", 9, needs=120),
            Column("RECENT", count),
            Column("TOKENS", count),
            Column("AGENT", 12, needs=100),
            Column("WHEN"),
        ]

    def cells(self, item: int, width: int) -> list[Line]:
        job, now, status = job_at(self.store, item), self.desk.now, self.desk.status
        recent = lists.recent(self.store, job.id, job.key, _recent(width))
        agent = profiles.in_force(job, self._defaults).agent or ""
        return [
            put(job.id),
            marks.state(
                report.state(job, now, running=item in status.running, all_paused_until=status.paused_until)
            ),
            put(marks.moment(job.next_at, now) if job.next_at else ""),
            put(marks.distance(job.next_at, now) if job.next_at else "", "dim"),
            marks.outcomes([outcome for outcome, _ in recent]),
            marks.sparkline([tokens for _, tokens in recent]),
            brief(agent + (f"@{job.spec.on}" if job.spec.on else "")),
            brief(job.spec.when),
        ]

    def below(self, item: int, width: int, height: int) -> list[Line]:
        job, room = job_at(self.store, item), max(2, height // 3 - 3)
        last = runs.get(self.store, job.last_run) if job.last_run else None
        if last is None:
            prompt = lines.wrapped(job.spec.prompt[: width * room], width, "cyan", put("> ", "cyan"))
            return [lines.rule(job.id, width), put("It has not run yet.", "dim"), *lines.sized(prompt, room)]
        ago = put(f"  {marks.distance(marks.began(last), self.desk.now)}", "dim")
        return [
            lines.rule(job.id, width),
            turns.facts(last, self.desk.now) + ago,
            *turns.glimpse(last, width, room),
        ]

    def keys(self) -> list[Key]:
        desk, keys = self.desk, []
        if self.chosen is not None:
            keys.append(Key("enter", "open", partial(actions.show_job, desk, self.chosen)))
            keys += actions.keys(desk, job_at(self.store, self.chosen))
        paused = desk.status.paused_until > desk.now
        return [
            *keys,
            Key("n", "new", partial(actions.new, desk)),
            *self.search_keys(),
            Key(
                "P",
                "resume all" if paused else "pause all",
                partial(actions.resume if paused else actions.pause, desk, None),
                paused,
            ),
            Key("s", "sort", self._sort, False),
            Key("a", "done and deleted", self._switch_gone, not self.items),
            Key("!", "needs attention", self._attend, False),
        ]

    def _sort(self) -> None:
        self._order = _ORDERS[(_ORDERS.index(self._order) + 1) % len(_ORDERS)]
        self.start_over()

    def _switch_gone(self) -> None:
        self._gone = not self._gone
        self.load()

    def _attend(self) -> None:
        self.desk.open(Attention(self.desk))


class Attention(Sheet):
    def title(self) -> Line:
        return put("Needs attention", "bold")

    def text(self, width: int) -> list[Line]:
        found = [(warning, "matins status") for warning in self.desk.pull.warnings]
        found += [(each.text, each.command) for each in overview.concerns(self.store, self.desk.now)]
        said = [
            line
            for text, command in found
            for line in ([], *lines.wrapped(text, width), put(f"  {command}", "dim"))
        ]
        return said or [[], put("Nothing does.")]


def _recent(width: int) -> int:
    return max(8, min(24, width // 9))
