"""Handing a job's answer to the jobs that run after it. Inside a transaction."""

import os
lazy import shutil

from matins import home
from matins.engine import transitions
from matins.model.item import Data, new_item
from matins.model.job import Job
from matins.model.run import Run
from matins.store import Store, jobs
lazy from matins.engine import intake, obstacles

_MOST_AS_TEXT = 1024 * 1024
"""Bytes. An agent gets the end of more, and a script all of it from a file."""


def hand_on(store: Store, leader: Job, run: Run, output: str | None, now: int) -> None:
    """`output` is a file with all that a script printed. Its record has only the end."""
    for follower in jobs.following(store, leader.id):
        is_script = obstacles.agent_of(store, follower) == "shell"
        if run.is_silent and not is_script:
            continue
        owed = new_item(follower, "after", "after", now, run.id)
        data = Data(f"the answer of the job {leader.id}", run.final_text or "")
        if output:
            data = data._replace(text=_end_of(output))
            if is_script and os.path.getsize(output) > _MOST_AS_TEXT:
                data = data._replace(text="", file=os.path.join("items", owed.id))
                shutil.copyfile(
                    output, os.path.join(home.make(follower.folder(store.home), "items"), owed.id)
                )
        transitions.claim(store, intake.in_line(store, owed._replace(due_at=now, data=(data,))))


def _end_of(path: str) -> str:
    with open(path, "rb") as file:
        left_out = file.seek(max(0, os.path.getsize(path) - _MOST_AS_TEXT))
        text = file.read().decode(errors="replace")
    return f"[the start is left out]\n{text}" if left_out else text
