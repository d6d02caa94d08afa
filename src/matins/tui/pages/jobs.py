"""The list of jobs, under what needs attention."""

from typing import get_args

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding

from matins.model import profiles
from matins.service import overview
from matins.store import lists, runs, settings
from matins.tui import actions, marks
from matins.tui.actions import JOB_KEYS, JobPage, in_footer
from matins.tui.page import SEARCH, Listing, Sheet, job_at
from matins.tui.text import Prose, brief, clipped, put
from matins.tui.widgets import PREVIEW_CHARACTERS, Column

_ORDERS: tuple[lists.Order, ...] = get_args(lists.Order.__value__)


class Jobs(Listing[int], JobPage):
    EMPTY = "No jobs. Press n to make one, or a to see those that are done or deleted."
    BINDINGS = [
        Binding("enter", "open", "open"),
        *in_footer(JOB_KEYS, "start", "kill", "enable", "disable", "edit", "restore"),
        Binding("n", "new", "new job"),
        SEARCH,
        Binding("P", "pause_all", "pause all", show=False),
        Binding("P", "resume_all", "resume all"),
        Binding("s", "sort", "sort", show=False),
        Binding("a", "switch_gone", "done and deleted too", show=False),
        Binding("exclamation_mark", "attend", "what needs attention", show=False),
    ]
    _order, _with_gone = _ORDERS[0], False

    def heading(self) -> Text:
        order = {"name": "", "next time": "by next time"}.get(self._order, self._order)
        return self.titled(
            "Jobs", f"{len(self.rows):,}", "done and deleted too" if self._with_gone else "", order
        )

    def load(self) -> None:
        found = overview.concerns(self.store, self.app.now)
        self._concerns = [each.text for each in found if each.kind not in ("paused", "proposal")]
        if count := self.app.status.proposals:
            waiting = "a proposal waits" if count == 1 else f"{count:,} proposals wait"
            self._concerns.insert(0, f"{waiting} for your decision; press 8")
        self._defaults, self._longest = settings.defaults(self.store), lists.longest_name(self.store)
        self.show(lists.job_keys(self.store, self._order, self.words, gone=self._with_gone))

    def above(self) -> list[RenderableType]:
        concerns, most = self.app.pull.warnings + self._concerns, max(3, self.app.size.height // 8)
        shown = concerns if len(concerns) <= most else concerns[: most - 1]
        said: list[RenderableType] = [clipped(put("! ", "bold red") + put(text)) for text in shown]
        if more := len(concerns) - len(shown):
            said.append(put(f"  and {more} more; ! shows all", "dim"))
        return said

    def columns(self, width: int) -> list[Column]:
        return [
            Column("NAME", max(4, min(self._longest, width // 4 - 1))),
            Column("STATE", 8),
            Column("NEXT", 10),
            Column("", 9, needs=120),
            Column("RECENT", self._recent_count),
            Column("TOKENS", self._recent_count),
            Column("AGENT", 12, needs=100),
            Column("WHEN"),
        ]

    def cells(self, row: int) -> list[Text]:
        job, now = job_at(self.store, row), self.app.now
        recent = lists.recent(self.store, job.id, job.key, self._recent_count)
        agent = profiles.in_force(job, self._defaults).agent or ""
        return [
            put(job.id),
            marks.state(self.app.status.state_of(job, now)),
            put(marks.moment(job.next_at, now) if job.next_at else ""),
            put(marks.distance(job.next_at, now) if job.next_at else "", "dim"),
            marks.outcomes([outcome for outcome, _ in recent]),
            marks.sparkline([tokens for _, tokens in recent]),
            brief(agent + (f"@{job.spec.on}" if job.spec.on else "")),
            brief(job.spec.when),
        ]

    def choose(self, row: int | None) -> None:
        self.view(row)
        if not (job := self.job):
            return
        if last := runs.get(self.store, job.last_run or ""):
            ago = put(f"  {marks.distance(marks.began(last), self.app.now)}", "dim")
            self.preview(
                job.id, marks.facts(last, self.app.now) + ago, *marks.result(last, PREVIEW_CHARACTERS)
            )
        else:
            prompt = Prose(job.spec.prompt[:PREVIEW_CHARACTERS], "cyan")
            self.preview(job.id, put("It has not run yet.", "dim"), prompt)

    def offers(self, action: str) -> bool:
        is_paused = self.app.status.paused_until > self.app.now
        return {"pause_all": not is_paused, "resume_all": is_paused}.get(action, super().offers(action))

    def action_open(self) -> None:
        if self.job:
            self.action_show_job()

    def action_new(self) -> None:
        self.app.edit_job(None)

    def action_pause_all(self) -> None:
        actions.pause(self.app, None)

    def action_resume_all(self) -> None:
        actions.resume(self.app, None)

    def action_sort(self) -> None:
        self._order = _ORDERS[(_ORDERS.index(self._order) + 1) % len(_ORDERS)]
        self.start_over()

    def action_switch_gone(self) -> None:
        self._with_gone = not self._with_gone
        self.load()

    def action_attend(self) -> None:
        self.app.push_screen(Attention())

    @property
    def _recent_count(self) -> int:
        return max(8, min(24, self.columns_wide // 9))


class Attention(Sheet):
    def heading(self) -> Text:
        return put("Needs attention", "bold")

    def text(self) -> list[RenderableType]:
        found = [(warning, "matins status") for warning in self.app.pull.warnings]
        found += [(each.text, each.command) for each in overview.concerns(self.store, self.app.now)]
        said: list[RenderableType] = []
        for text, command in found:
            said += [Prose(text), put(f"  {command}", "dim"), ""]
        return said or [put("Nothing does.")]
