"""Making and changing a job."""

import os
from collections.abc import Callable
from datetime import datetime
from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text
from textual.widget import Widget
from textual.widgets import Input, Static

from matins import clock, plain
from matins.errors import BadInput
from matins.model import options, timing
from matins.model.job import Job, Spec
from matins.schedule import zones
from matins.service import operations, report
from matins.store import Store, settings
from matins.tui import actions
from matins.tui.forms import fields
from matins.tui.forms.fields import YES_OR_NO, Field
from matins.tui.forms.form import Form, Saver, require_unedited
from matins.tui.page import job_at
from matins.tui.text import Prose, clipped, put


class JobForm(Form):
    def __init__(self, store: Store, job: Job | None) -> None:
        self.job, self._reading = job, Static(classes="remark")
        self._known = job.spec._asdict() if job else {}
        super().__init__(*_fields_of(store, job))

    def turn_to(self, job: Job | None) -> None:
        """For a form that was made for a new job, and is free."""
        self.job, self._known = job, job.spec._asdict() if job else {}
        self.refill(*_fields_of(self.store, job))

    def heading(self) -> Text:
        return put(f"Edit {self.job.id}" if self.job else "New job", "bold")

    def under(self, field: Field) -> list[Widget]:
        return [self._reading] if field.key == "when" else []

    def load(self) -> None:
        try:
            said = self._read_schedule()
        except BadInput as error:
            said = Prose(str(error), "yellow")
        self._reading.update(said, layout=False)

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input in (self.editors["when"], self.editors.get("tz")):
            self.load()

    def saver(self, changes: dict[str, object]) -> Saver:
        name, enable = str(changes.pop("name", "")).strip(), changes.pop("enabled", None)
        app, job = self.app, self.job

        def show(change: operations.Change) -> None:
            if not job:
                app.show_job(change.job.key)
            actions.report(app, "Changed" if job else "Added", change)

        def save(store: Store) -> Callable[[], object]:
            if job:
                require_unedited(changes, self._known, job_at(store, job.key).spec._asdict())
                switch = None if enable is None else bool(enable)
                if job.state == "done" and "when" in changes:
                    switch = bool(enable)  # Left to itself, the core would enable it while the form says no.
                if switch:
                    actions.require_as_shown(store, job)
                change = operations.change(
                    store, actions.name_of(store, job), changes, clock.now(), enable=switch
                )
            else:
                change = operations.create(store, name, changes, clock.now(), enable=bool(enable))
            return partial(show, change)

        return save

    def _read_schedule(self) -> RenderableType:
        now, typed = clock.now(), {key: self.text_of(key) for key in ("when", "tz")}
        if not typed["when"].strip():
            return Prose("its next times appear here as you type", "dim")
        old = self.job or Job(0, "", "disabled", 0, "", "", now, now)
        job = old._replace(spec=options.revise(old.spec, typed))
        if job.spec != old.spec:
            job = timing.scheduled(job._replace(zone=timing.zone(job)), now)
        zone = zones.get(job.plan().schedule.zone or job.zone)
        times = [datetime.fromtimestamp(at // 1000, zone) for at in report.coming(job, now, 6)]
        year = " %Y" if times and times[-1].year != int(clock.local(now, "%Y")) else ""
        form = f"%a %d %b{year} %H:%M" + (":%S" if any(at.second for at in times) else "")
        coming = "  ".join(at.strftime(form) for at in times)
        return Group(Prose(report.reading(job), "dim"), clipped(put(coming, "green")))


def _fields_of(store: Store, job: Job | None) -> tuple[list[Field], dict[str, list[Field]]]:
    spec, named = job.spec if job else Spec(), sorted(settings.all_profiles(store))
    own = {key: fields.of_option(option, getattr(spec, key)) for key, option in options.OPTIONS.items()}
    own["cwd"] = own["cwd"]._replace(text=plain.folder(spec.cwd), hint=plain.folder(os.getcwd()))
    own["agent"] = own["agent"]._replace(hint=settings.text(store, "default-agent") or own["agent"].hint)
    for key in ("profile", "fallback"):
        own[key] = own[key]._replace(choices=(*named, "") if named else ())
    name = [] if job else [Field("name", 'up to 64 letters, digits, "_", "." and "-"')]
    is_on = "yes" if job and job.state == "enabled" else "no"
    enabled = Field("enabled", "let it fire", is_on, choices=YES_OR_NO, read=options.switch)
    groups = {heading: [own[each.key] for each in members] for heading, members in options.GROUPS.items()}
    first = sorted(groups.pop(next(iter(groups))), key=lambda field: field.key != "when")
    return [*name, *first, enabled], groups
