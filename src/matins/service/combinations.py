"""Refusing sources, schedules and options that cannot go together."""

from matins.clock import DAY
from matins.errors import BadInput, quote
from matins.model.job import Job, Spec


def check_options(spec: Spec) -> None:
    if spec.each and spec.folders:
        raise BadInput("--each cannot go with --folders; have its command list the work of all the folders")
    if spec.per_day == 0:
        raise BadInput('per-day: 0 would start nothing; "matins pause" holds events back')
    if spec.folders and (spec.if_changed or spec.memory or spec.deliver != "new"):
        raise BadInput(
            "--folders cannot go with --if-changed, --memory or --deliver, which keep one state for the job"
        )
    if spec.folders and spec.on:
        raise BadInput("--folders cannot go with --on, since each worker may have other folders")


def check_schedule(job: Job) -> None:
    schedule = job.plan().schedule
    is_event = schedule.kind == "file" or schedule.push is not None
    if job.spec.on and (is_event or schedule.kind == "later"):
        name = "on file" if schedule.file else "on push" if is_event else "later"
        raise BadInput(f'--when "{name}" cannot go with --on, since that needs the state of one machine')
    if (is_event or schedule.kind == "later") and (job.spec.each or job.spec.folders):
        raise BadInput(f"--when {quote(job.spec.when)} cannot go with --each or --folders, which need slots")
    if job.spec.window and schedule.window and schedule.window != (0, DAY):
        raise BadInput(
            f"--window cannot go with the hours in {quote(job.spec.when)}; give only one of the two"
        )
