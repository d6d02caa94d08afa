"""`later` with its window and its reserve. With the real Claude Code and Codex."""

import re

import pytest

from tests.accounts import plans
from tests.accounts.plans import Times, tick
from tests.rig import agents
from tests.rig.model import Reply

DAY = 24 * 60


def chore(asked):
    return int(re.search(r"Do chore (\d+)\.", asked.text)[1])


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_ten_chores_run_in_order_past_a_failure_within_the_reserve_and_the_window(matins, server, agent):
    at, setup = Times(), plans.on_a_plan(matins, agent, server)
    matins.env["TZ"] = "UTC"
    matins("config", "set", "later-window", f"{at(30)[11:16]}-{at(100)[11:16]}")
    for number in range(10):
        matins("later", f"Do chore {number}.", *setup.flags, "--name", f"c{number}")

    def first_night(asked):
        used = plans.headers(agent, 75 if chore(asked) == 4 else 10, at.seconds(120))
        if chore(asked) == 4:
            command = "sleep 600" if asked.tool_results else "echo half"
            return Reply(calls=[agents.shell(agent, command)], headers=used)
        return Reply("[FAILED] It cannot be done." if chore(asked) == 1 else "Done.", headers=used)

    server.play(first_night)
    tick(matins, at(20))
    assert server.requests == []
    tick(matins, at(40))
    tick(matins, at(80))
    assert list(map(chore, server.requests)) in ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4, 4])
    waiting = [(item["jobId"], item["reason"]) for item in matins.json("queue")]
    assert waiting == [(f"c{number}", "reserve") for number in range(4, 10)]

    server.play(["Done."])
    tick(matins, at(130))
    assert server.requests == [], "the quota has reset, but the window has closed"
    log = tick(matins, at(DAY + 40))
    assert list(map(chore, server.requests)) == [4, 5, 6, 7, 8, 9] and server.requests[0].tool_results
    assert [(run["jobId"], run["reason"]) for run in log if run["status"] != "ok"] == [
        ("c1", "reported"),
        ("c4", "reserve"),
    ]
    assert len(log) == 11 and matins.json("queue") == []
