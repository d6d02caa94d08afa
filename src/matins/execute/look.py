"""A run that looks at its job's source, and starts no agent. It keeps no transcript."""

import os
from functools import partial

from matins import clock, home, plain, sources
from matins.errors import Failure
from matins.execute import environment, outcome, process
from matins.execute.watch import Stop, Watch
from matins.model import intake
from matins.model.intake import Limits
from matins.model.item import Event, Finds, Item
from matins.model.job import Job
from matins.model.mask import Mask
from matins.model.profiles import Profile
from matins.model.run import Cause, Run
from matins.schedule import durations
from matins.store import Store, intakes, items, runs

_LONGEST_KEY = 1000


class _Output:
    def __init__(self, most: int) -> None:
        self.outbox: list[bytes | None] = [None]
        self.out, self.err, self.most = bytearray(), b"", most

    def output(self, chunk: bytes) -> None:
        self.out += chunk[: self.most + 1 - len(self.out)]

    def errors(self, chunk: bytes) -> None:
        self.err = (self.err + chunk)[-4000:]

    def beat(self) -> Stop | None:
        return (
            Stop("source", f"it printed more than the limit of {self.most:,} bytes")
            if len(self.out) > self.most
            else None
        )


def perform(store: Store, job: Job, item: Item, run: Run, profile: Profile, watch: Watch) -> tuple[Item, Run]:
    """The item with what was found, or the run failed."""
    limits, mask, source = (
        intake.ON_A_QUEUE if job.state == "guest" else intake.HERE,
        Mask(),
        job.source,
    )
    try:
        if source is None:
            raise Failure("the job lost its source as this look began")
        mask = Mask(environment.secrets(store, job, profile))
        if length := durations.parse(job.spec.timeout):
            watch.timeout = length / 1000, job.spec.timeout
        script = partial(
            _script, job, _environment(store, job, item, run, profile, watch), watch, limits, mask
        )
        last = items.last_untried_event(store, job.key)
        finds = sources.look(
            source,
            sources.Look(job, intakes.get(store, job.key).state, last and last.key, item.asked, script),
        )
        finds = finds._replace(of="" if job.state == "guest" else job.watched)
        return item._replace(finds=_within(finds, limits, mask)), run.succeeded()
    except (Failure, OSError) as error:
        if watch.stop and watch.stop.reason != "timeout":
            return item, run.failed(*watch.stop)
        why = plain.text(mask.text(str(store.explain(error))))
        return item, run.failed("source", why)._replace(cause=Cause(passing=True))


def _environment(
    store: Store, job: Job, item: Item, run: Run, profile: Profile, watch: Watch
) -> dict[str, str]:
    env = environment.of_commands(store, job, profile, run.id)
    last_ok, given = runs.last_ok(store, job), os.path.join(watch.place.scratch(), "input")
    home.write(given, "\n".join(piece.whole(job.folder(store.home)) for piece in item.data))
    times = {"MATINS_DUE_AT": run.due_at, "MATINS_LAST_OK_AT": last_ok and last_ok.started_at}
    return env | {name: clock.iso(at) or "" for name, at in times.items()} | {"MATINS_INPUT": given}


def _script(job: Job, env: dict[str, str], watch: Watch, limits: Limits, mask: Mask, script: str) -> str:
    home.write(path := os.path.join(watch.place.scratch(), "source.sh"), script)
    heard = _Output(limits.listing)
    code, stop, _ = process.run([environment.program("shell", env), path], job.spec.cwd, env, watch, heard)
    if stop := stop or heard.beat():
        raise Failure(f"its source was ended: {stop.message}")
    if code != 0:
        said = outcome.last_words(mask.cut_text(heard.err.decode(errors="replace")))
        raise Failure(f"its source {outcome.exited(code)}" + (f": {said}" if said else ", and must exit 0"))
    return heard.out.decode(errors="replace")


def _within(finds: Finds, limits: Limits, mask: Mask) -> Finds:
    """With stored values sealed in each text, and masked in each key."""
    if max(len(finds.events or ()), len(finds.state) - 1) > limits.events:
        raise Failure(
            f"its source lists more than the limit of {limits.events:,} at once; have it list fewer"
        )
    if finds.events is None or not (
        mask.secrets or any(len(each.key) > _LONGEST_KEY for each in finds.events)
    ):
        return finds
    events = [
        Event(mask.text(each.key)[:_LONGEST_KEY], mask.sealed(each.text), each.digest)
        for each in finds.events
    ]
    return finds._replace(events=events)
