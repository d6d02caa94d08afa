"""One job, whole."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding

from matins import clock, plain
from matins.accounts import usage
from matins.model.job import PERSON, Job
from matins.model.options import OPTIONS
from matins.model.run import Run
from matins.service import logins, report
from matins.store import items, lists, runs, settings
from matins.tui import marks
from matins.tui.actions import JOB_KEYS, JobPage, in_footer
from matins.tui.page import Sheet, job_at
from matins.tui.text import Prose, labelled, put, rule

type _Rows = Iterator[tuple[str, RenderableType]]


class Detail(Sheet, JobPage):
    BINDINGS = [
        Binding("enter", "last_run", "last run"),
        *in_footer(JOB_KEYS, "start", "kill", "enable", "disable", "edit", "resume", "restore"),
    ]

    def __init__(self, key: int) -> None:
        super().__init__()
        self.key = key
        self._last: Run | None = None

    def heading(self) -> Text:
        if not self.job:
            return put("")
        return put(self.job.id + "  ", "bold") + marks.state(self.app.status.state_of(self.job, self.app.now))

    def text(self) -> list[RenderableType]:
        self.job = job = job_at(self.store, self.key)
        self._last = last = runs.started(self.store, job.id) or runs.last_record(self.store, job.id)
        said: list[RenderableType] = [
            labelled([*self._timing(job), *self._options(job), *self._history(job)])
        ]
        said += ["", rule("Prompt"), Prose(job.spec.prompt.rstrip("\n"))]
        if last:
            title = f"Last run, {marks.moment(marks.began(last), self.app.now)}"
            said += ["", rule(title), marks.facts(last, self.app.now), *marks.result(last)]
        return said

    def offers(self, action: str) -> bool:
        return self._last is not None if action == "last_run" else super().offers(action)

    def action_last_run(self) -> None:
        self.app.show_run(self._last)

    def _timing(self, job: Job) -> _Rows:
        now = self.app.now
        if job.review:
            yield "review", Prose(job.review, "bold yellow")
        yield "when", job.spec.when
        yield "read as", report.reading(job)
        if job.state in ("enabled", "disabled") and (coming := report.coming(job, now)):
            times = (
                clock.local(at, "%a %Y-%m-%d %H:%M" + (":%S" if at // 1000 % 60 else "")) for at in coming
            )
            yield "next" if job.state == "enabled" else "if enabled", ", ".join(times)
        if (until := job.paused_until or 0) > now:
            yield "paused until", Prose(clock.local(until) if until < clock.NEVER else "resumed", "yellow")
        owed = items.of_job(self.store, job.key, "owed", "aside")
        for item in owed[:5]:
            yield "waiting", Prose(f"a run ({item.trigger}), {item.why or 'it is about to start'}", "yellow")
        if len(owed) > 5:
            yield "", Prose(f"and {len(owed) - 5:,} more, on the Queue page", "yellow")

    def _options(self, job: Job) -> _Rows:
        # From the JSON record, which has variables by name only and addresses without their tokens.
        shown = report.as_json(self.store, job, settings.defaults(self.store))
        shown["cwd"] = plain.folder(job.spec.cwd)
        for option in OPTIONS.values():
            value = shown[option.field]
            if option.key in ("prompt", "when") or value in (option.default, [], None):
                continue
            if isinstance(value, bool):
                yield option.flag, "yes" if value else "no"
            else:
                yield option.flag, ", ".join(value) if isinstance(value, list | tuple) else str(value)
        if login := logins.of_job(self.store, job):
            yield "login", str(login)
        maker = "a person" if job.created_by == PERSON else job.created_by
        yield "made", f"by {maker}, {clock.local(job.created_at)}"

    def _history(self, job: Job) -> _Rows:
        recent = lists.recent(self.store, job.id, job.key, max(1, self.app.size.width - 34))
        if recent:
            yield "recent", marks.outcomes([status for status, _ in recent])
        if most := max((tokens or 0 for _, tokens in recent), default=0):
            bars = marks.sparkline([tokens for _, tokens in recent])
            yield "tokens", bars + put(f"  up to {plain.amount(most)}", "dim")
            yield "this month", marks.spent(usage.outlook(self.store, job.id, self.app.now).month)
