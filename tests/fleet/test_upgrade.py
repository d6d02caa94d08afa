"""A queue that the release has served goes on under today's version."""

import asyncio
import shutil

from temporalio.client import Client
from temporalio.worker import Replayer

from matins.fleet.job_flow import JobFlow
from matins.fleet.ledger_flow import LedgerFlow
from matins.fleet.worker_flow import WorkerFlow
from tests.rig.model import Reply
from tests.rig.release import Installed


async def replay(address):
    client = await Client.connect(address)
    histories = [each async for each in client.list_workflows().map_histories()]
    for history in histories:
        await Replayer(workflows=[JobFlow, LedgerFlow, WorkerFlow]).replay_workflow(history)
    return {history.workflow_id for history in histories}


def test_histories_of_the_release_replay_and_what_it_owed_is_done(fleet, laptop, box, server, tmp_path):
    release = Installed(tmp_path / "site")
    for machine in (laptop, box):
        shutil.rmtree(machine.home)
        machine.env |= release.env
        machine("config", "set", "temporal", fleet.temporal.address)
    pi = box.use("pi", server)
    box(
        "profile",
        "set",
        "default",
        *(word for pair in pi.variables.items() for word in ("--env", "=".join(pair))),
    )
    old = fleet.worker(box, "--allow-shell")
    (fleet.folder / "queue").write_text("first\nsecond\n")
    script, gate = 'cat "$MATINS_INPUT" >> got; [ -e mended ]', "head -n 1 queue && sed -i 1d queue"
    server.play(
        [Reply("Usage limit. Try again in 3 hours.", status=429, headers={"x-should-retry": "false"})]
    )
    laptop("add", "held", "--on", "q", "--agent", "pi", "--prompt", "Go.", "--when", "in 3s", "--enable")
    laptop.shell("plain", "echo plain", "--on", "q")
    laptop("run", "plain")
    laptop.settled("held")
    laptop.shell("retry", script, "--on", "q", "--gate", gate, "--retries", "2", "--enable", when="in 3s")
    laptop.settled("retry")
    old.terminate()
    old.wait(60)

    replayed = asyncio.run(replay(fleet.temporal.address))
    assert {"matins/job/held", "matins/job/plain", "matins/job/retry", "matins/queue/q"} <= replayed
    release.upgrade()
    assert sorted(each["jobId"] for each in laptop.json("queue")) == ["held", "retry"]
    (fleet.folder / "mended").touch()
    server.play(["Done."])
    fleet.worker(box, "--allow-shell")
    laptop("holds", "clear")
    for name in ("held", "retry"):
        laptop.until(lambda name=name: laptop.json("log", name)[-1]["status"] == "ok")
    assert set((fleet.folder / "got").read_text().split()) == {"first"}
    assert [run["finalText"] for run in laptop.json("log", "plain")] == ["plain"] and len(
        server.requests
    ) == 1
    assert "Done." in laptop("inbox", "held").stdout and box.json("inbox") == []
    assert laptop.json("inbox", "plain") == []  # It ended before the upgrade.
