"""Writes the data as each tool stores it: `python -m bench.fill TOOL JOBS RUNS SEED NOW`.

It runs in the scratch home, under the Python of the matins that is timed, whose store it must match.
"""

import os
import shutil
import sys
from collections import defaultdict
from pathlib import Path

from bench import data
from bench.plan import Size
from matins import clock, home
from matins.execute import transcript
from matins.model.run import Run
from matins.notify import alerts
from matins.service import operations
from matins.store import Store, accounts, jobs, runs, values
from tests.rig import peers

KEPT = 7 * data.DAY - 4 * data.HOUR
"""Both tools keep a week of transcripts."""
_LINKS_TO_A_FILE = 1000


def for_matins(size, seed, now):
    store, catalog = Store(), data.jobs(seed, size.jobs, now)
    store.db.execute("PRAGMA cache_size = -1000000")
    kept = ('{"type":"tool_execution', '{"type":"message_end"', '{"type":"agent_s')
    text = "".join(
        line for line in data.pi_stream(seed) if line.startswith(kept) and "toolResult" not in line
    )
    pi, others = _Copies(text), _Copies(data.line({"type": "matins.said", "text": data.ANSWER}))
    spend, recent = defaultdict(list), []

    def record(each):
        job = made[each.job]
        status, agent = "failed" if each.fault else "ok", job.spec.agent
        reason, code, error = each.fault or (None, 0, None)
        run = {"slot": str(each.at), "due_at": each.at, "started_at": each.at, "agent": agent}
        run |= {"finished_at": each.at + each.took, "reason": reason, "exit_code": code, "error": error}
        if agent != "shell":
            cost = (each.tokens[0] * 3 + each.tokens[1] * 15) / 1e6
            run |= {"input_tokens": each.tokens[0], "output_tokens": each.tokens[1], "cost": cost}
            run |= {"model": "m1", "account": agent, "session_id": each.id, "answered": True}
            spend[job.id].append((each.at, sum(each.tokens), cost))
        if each.at > now - KEPT:
            run["transcript"] = transcript.place(job, each.id)
            run["transcript_bytes"] = (pi if agent == "pi" else others).put(
                Path(store.home, run["transcript"])
            )
        head = (each.id, job.key, job.id, job.spec_id, "schedule", status, each.at, each.at)
        whole = Run(*head, final_text=each.answer, **run)
        if whole.transcript:
            recent.append((job, whole))
        return whole

    with store.write():
        made = []
        for job in catalog:
            spec = {"prompt": job.prompt, "when": job.when, "agent": job.agent}
            made.append(operations.create(store, job.name, spec, now, enable=job.enabled).job)
        runs.add_copies(store, map(record, data.runs(seed, size, now)))
        for name, spent in sorted(spend.items()):
            for at, tokens, cost in spent:
                accounts.add_spend(store, name, clock.local(at, "%Y-%m-%d"), tokens, cost)
        for job, run in recent:
            jobs.update(store, job.key, last_run=run.id)
            jobs.add_transcript_bytes(store, job.key, run.transcript_bytes)
            if run.created_at > now - data.DAY - data.HOUR - 1:
                alerts.run_closed(store, job._replace(spec=job.spec._replace(notify_on="never")), run, now)
        # As just after the daily backup.
        values.put(store, "facts", "upkept_at", str(now))
        values.put(store, "facts", "upkeep_at", str(now + data.DAY))
    store.close()


def for_pi_tick(size, seed, now):
    folder, catalog = Path.home() / ".pi/agent/tick", data.jobs(seed, size.jobs, now)
    folder.mkdir(parents=True, exist_ok=True)
    copies, last, history = _Copies("".join(data.pi_stream(seed))), {}, folder / "history"
    with history.open("w", encoding="utf-8") as file:
        for each in data.runs(seed, size, now):
            reason, code, error = each.fault or ("exit_code", 0, None)
            fields = {
                "reason": reason,
                "exitCode": code,
                "error": error,
                "finalTextPreview": each.answer[:200],
            }
            fields["tokens"] = {"input": each.tokens[0], "output": each.tokens[1]}
            run = last[each.job] = peers.pi_tick_run(each.id[-8:], catalog[each.job].name, each.at, **fields)
            run["transcriptPath"] = str(folder) + run["transcriptPath"].removeprefix("/gone")
            if each.at > now - KEPT:
                run["transcriptBytes"] = copies.put(Path(run["transcriptPath"]))
            file.write(data.line(run))
    # pi-tick starts its agent as `nodePath piPath`, and the stand-in is a shell script.
    agent = {"nodePath": "/bin/sh", "piPath": shutil.which("pi")}
    stored = [
        peers.pi_tick_job(
            job.name, os.getcwd(), prompt=job.prompt, schedule=job.schedule, enabled=job.enabled, **agent
        )
        | {"lastRun": {key: value for key, value in last[n].items() if key not in ("runId", "jobId")}}
        for n, job in enumerate(catalog)
    ]
    peers.pi_tick_folder(folder, stored)
    history.replace(folder / "runs.jsonl")


class _Copies:
    """Transcripts with one text are hard links, which spares the disk."""

    def __init__(self, text):
        self.text, self.count, self.source = text.encode(), 0, None

    def put(self, path):
        home.make(str(path.parent))
        if self.count % _LINKS_TO_A_FILE:
            path.hardlink_to(self.source)
        else:
            path.write_bytes(self.text)
            self.source = path
        self.count += 1
        return len(self.text)


if __name__ == "__main__":
    tool, job_count, run_count, seed, now = sys.argv[1], *map(int, sys.argv[2:])
    {"matins": for_matins, "pi-tick": for_pi_tick}[tool](Size(job_count, run_count), seed, now)
