"""One job, whole."""

from functools import partial

from matins import clock, plain
from matins.accounts import usage
from matins.model.job import PERSON
from matins.model.options import OPTIONS
from matins.service import report
from matins.store import items, lists, runs, settings
from matins.tui import actions, lines, marks, turns
from matins.tui.desk import Desk
from matins.tui.lines import Line, labelled, put
from matins.tui.page import Key, Sheet, job_at


class Detail(Sheet):
    def __init__(self, desk: Desk, key: int) -> None:
        super().__init__(desk)
        self.job = job_at(self.store, key)

    def title(self) -> Line:
        job, status = self.job, self.desk.status
        word = report.state(
            job, self.desk.now, running=job.key in status.running, all_paused_until=status.paused_until
        )
        return put(job.id + "  ", "bold") + marks.state(word)

    def load(self) -> None:
        super().load()
        self.job = job_at(self.store, self.job.key)
        self._last = runs.started(self.store, self.job.id) or runs.last_record(self.store, self.job.id)

    def text(self, width: int) -> list[Line]:
        said = [[], *self._timing(width), *self._options(width), *self._history(width)]
        said += [[], lines.rule("Prompt", width), *lines.wrapped(self.job.spec.prompt.rstrip("\n"), width)]
        if last := self._last:
            title = f"Last run, {marks.moment(marks.began(last), self.desk.now)}"
            said += [
                [],
                lines.rule(title, width),
                turns.facts(last, self.desk.now),
                *turns.remarks(last, width),
            ]
            said += (
                turns.answer(last.final_text.strip(), width, last.agent == "shell") if last.final_text else []
            )
        return said

    def keys(self) -> list[Key]:
        show = Key("enter", "last run", partial(actions.show_run, self.desk, self._last), bool(self._last))
        return [show, *actions.keys(self.desk, self.job)]

    def _timing(self, width: int) -> list[Line]:
        job, now = self.job, self.desk.now
        said = labelled("review", job.review, width, "bold yellow") if job.review else []
        said += labelled("when", job.spec.when, width) + labelled("read as", report.reading(job), width)
        if job.state in ("enabled", "disabled") and (coming := report.coming(job, now)):
            times = ", ".join(
                clock.local(at, "%a %Y-%m-%d %H:%M" + ":%S" * (at // 1000 % 60 > 0)) for at in coming
            )
            said += labelled("next" if job.state == "enabled" else "if enabled", times, width)
        if (until := job.paused_until or 0) > now:
            said += labelled(
                "paused until", clock.local(until) if until < clock.NEVER else "resumed", width, "yellow"
            )
        for item in items.of_job(self.store, job.key, "owed", "aside")[:5]:
            why = item.why or "it is about to start"
            said += labelled("waiting", f"a run ({item.trigger}), {why}", width, "yellow")
        return said

    def _options(self, width: int) -> list[Line]:
        job = self.job
        # From the JSON record, which has variables by name only and addresses without their tokens.
        shown = report.as_json(self.store, job, settings.defaults(self.store)) | {
            "cwd": marks.folder(job.spec.cwd)
        }
        said = []
        for option in OPTIONS.values():
            value = shown[option.field]
            if option.key not in ("prompt", "when") and value not in (option.default, [], None):
                text = (
                    ", ".join(value)
                    if isinstance(value, list | tuple)
                    else "yes"
                    if value is True
                    else str(value)
                )
                said += labelled(option.flag, text, width)
        maker = "a person" if job.created_by == PERSON else job.created_by
        return said + labelled("made", f"by {maker}, {clock.local(job.created_at)}", width)

    def _history(self, width: int) -> list[Line]:
        if not (recent := lists.recent(self.store, self.job.id, self.job.key, max(1, width - 32))):
            return []
        said = [put("recent".ljust(14), "dim") + marks.outcomes([status for status, _ in recent])]
        if most := max(tokens or 0 for _, tokens in recent):
            bars = marks.sparkline([tokens for _, tokens in recent])
            said.append(put("tokens".ljust(14), "dim") + bars + put(f"  up to {plain.amount(most)}", "dim"))
            said += labelled(
                "this month", marks.spent(usage.outlook(self.store, self.job.id, self.desk.now).month), width
            )
        return said
