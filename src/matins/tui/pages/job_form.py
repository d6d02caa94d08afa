"""Making and changing a job."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import partial

from matins import clock
from matins.errors import BadInput
from matins.model import options, timing
from matins.model.job import Job, Spec
from matins.schedule import zones
from matins.service import operations, report
from matins.store import Store, settings
from matins.tui import actions, fields, lines, marks
from matins.tui.desk import Desk
from matins.tui.fields import YES_OR_NO, Field
from matins.tui.form import Form
from matins.tui.lines import Line, put


class JobForm(Form):
    def __init__(self, desk: Desk, job: Job | None) -> None:
        self.job = job
        spec, named = job.spec if job else Spec(), sorted(settings.all_profiles(desk.store))
        own = {key: fields.of_option(option, getattr(spec, key)) for key, option in options.OPTIONS.items()}
        own["cwd"] = own["cwd"]._replace(hint=marks.folder(spec.cwd or os.getcwd()))
        for key in ("profile", "fallback"):
            own[key] = own[key]._replace(choices=(*named, "") if named else ())
        on = YES_OR_NO[not (job and job.state == "enabled")]
        enabled = Field("enabled", "let it fire", on, choices=YES_OR_NO, read=options.switch)
        name = [] if job else [Field("name", 'up to 64 letters, digits, "_", "." and "-"')]
        super().__init__(desk, [*name, own.pop("when"), own.pop("prompt"), enabled, *own.values()])

    def title(self) -> Line:
        return put(f"Edit {self.job.id}" if self.job else "New job", "bold")

    def remarks(self, field: Field, width: int) -> list[Line]:
        if field.key != "when":
            return []
        try:
            said = self._reading(width)
        except BadInput as error:
            said = lines.wrapped(str(error), width, "yellow")
        return lines.sized(said, 3)

    def saver(self, changes: dict[str, object]) -> Callable[[Store], Callable[[], object]]:
        name, enable = str(changes.pop("name", "")).strip(), changes.pop("enabled", None)

        def save(store: Store) -> Callable[[], object]:
            if self.job:
                switch = None if enable is None else bool(enable)
                change = operations.change(
                    store, actions.name_of(store, self.job), changes, clock.now(), enable=switch
                )
            else:
                change = operations.create(store, name, changes, clock.now(), enable=bool(enable))
            return partial(self._show, change)

        return save

    def _show(self, change: operations.Change) -> None:
        if not self.job:
            actions.show_job(self.desk, change.job.key)
        actions.report(self.desk, "Changed" if self.job else "Added", change)

    def _reading(self, width: int) -> list[Line]:
        now, typed = self.desk.now, {key: self.texts[key].text for key in ("when", "tz")}
        if not typed["when"].strip():
            return [put("its next times appear here as you type", "dim")]
        old = self.job or Job(0, "", "disabled", 0, "", "", now, now)
        job = old._replace(spec=options.revise(old.spec, typed))
        if job.spec != old.spec:
            job = timing.scheduled(job._replace(zone=timing.zone(job)), now)
        zone = zones.get(job.plan().schedule.zone or job.zone)
        times = [datetime.fromtimestamp(at // 1000, zone) for at in report.coming(job, now, 6)]
        form = "%a %d %b %H:%M" + ":%S" * any(at.second for at in times)
        form = (
            form.replace("%b", "%b %Y") if times and times[-1].year != int(clock.local(now, "%Y")) else form
        )
        coming = lines.flowed([put(at.strftime(form), "green") for at in times], width)
        return lines.wrapped(report.reading(job), width, "dim")[:2] + coming
