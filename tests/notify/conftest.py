import itertools

import pytest

from matins.accounts import ledger
from matins.model.run import Run
from matins.notify import alerts, outbox
from matins.service import operations
from matins.store import rows, runs, values
from tests.rig.webhook import Webhook


@pytest.fixture
def hook():
    with Webhook() as receiver:
        yield receiver


class Night:
    """Records runs as a runner does, on a clock that the test moves."""

    def __init__(self, store, folder):
        self.store, self.folder = store, folder
        self.now = 1_800_000_000_000
        self._ids = itertools.count()

    def job(self, name="digest", **options):
        changes = {"prompt": name, "when": "1h", "agent": "shell", "cwd": str(self.folder), **options}
        return operations.create(self.store, name, changes, self.now, enable=True).job

    def record(self, job, status="ok", reason=None, details=(), **fields):
        self.now += 1000
        fields = {"agent": "pi", "position": self.now, "finished_at": self.now, "reason": reason, **fields}
        run = Run(
            f"run{next(self._ids)}", job.key, job.id, job.spec_id, "schedule", status, self.now, **fields
        )
        run = rows.with_details(run, dict(details))
        with self.store.write():
            run = ledger.learn(self.store, run, self.now)
            runs.add_copies(self.store, [run])
            alerts.run_closed(self.store, job, run, self.now)
        return run

    def close(self, *args, **fields):
        run = self.record(*args, **fields)
        self.send()
        return run

    def send(self, **options):
        outbox.send(self.store, self.now, **options)

    def set(self, name, value):
        values.put(self.store, "settings", name, value)

    @property
    def next_at(self):
        return self.store.db.execute("SELECT min(next_at) FROM messages").fetchone()[0]


@pytest.fixture
def night(store, hook, tmp_path):
    night = Night(store, tmp_path)
    night.set("notify-desktop", "false")
    night.set("notify", hook.url())
    return night
