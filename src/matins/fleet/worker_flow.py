"""A worker's own workflow, which makes it known and answers for its store.

The answers are queries, so no page of a transcript enters Temporal's history.
"""

import base64
import json
import os
from contextlib import closing, suppress

from temporalio import workflow

from matins.execute import live
from matins.fleet import wire, worker_store
from matins.fleet.wire import Json
from matins.store import Store, fleet, runs

_PAGE = 512 * 1024
_RECORDS = 500


@workflow.defn(name=wire.WORKER, sandboxed=False)
class WorkerFlow:
    folder = ""
    """Of this process's guests. It is never taken from the server."""

    @workflow.run
    async def run(self) -> None:
        await workflow.wait_condition(lambda: False)

    @workflow.query
    def running(self) -> int:
        with closing(Store(self.folder)) as store:
            return len(runs.running(store))

    @workflow.query
    def page(self, run_id: str, offset: int) -> str:
        """Bytes of a transcript, in base 64."""
        with closing(Store(self.folder)) as store:
            run = runs.get(store, run_id)
        if run and run.transcript:
            with suppress(FileNotFoundError), open(os.path.join(self.folder, run.transcript), "rb") as file:
                file.seek(offset)
                return base64.b64encode(file.read(_PAGE)).decode()
        return ""

    @workflow.query
    def live(self, run_id: str) -> str:
        """What its agent is writing now, as JSON."""
        with closing(Store(self.folder)) as store:
            run = runs.get(store, run_id)
            return json.dumps(run and live.read(store, run))

    @workflow.query
    def records(self, after: int, name: str | None) -> Json:
        """The next finished records, and the place to go on from."""
        found, size = [], 0
        with closing(Store(self.folder)) as store:
            for run in fleet.finished_guests(store, name, after, _RECORDS):
                if size > _PAGE:
                    break
                after = run.position
                is_kept = run.status == "failed" or (run.status == "ok" and not run.start.looks)
                if is_kept or run.job_key == worker_store.KEPT:
                    found.append(wire.pack(run._replace(position=run.started_at or run.finished_at or 0)))
                    size += len(json.dumps(found[-1]))
        return {"records": found, "after": after}
