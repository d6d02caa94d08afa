"""Real cron fires the real Pi while its model cannot be reached."""

import json
import sys

import pytest

from tests.rig import agents
from tests.rig.cron import private_cron
from tests.rig.model import ModelServer, Reply


@pytest.mark.timeout(900)
def test_the_run_succeeds_with_its_gates_data_once_the_model_is_back(tmp_path, matins):
    with private_cron(tmp_path) as cron, ModelServer([Reply("upstream connect error", status=503)]) as server:
        pi = agents.configure("pi", cron.home, server)
        (cron.home / "queue").write_text("ticket 7\nticket 8\n")

        def command(*words):
            return cron.run([sys.executable, "-m", "matins", *words], env=pi.env).stdout

        def log():
            return [json.loads(line) for line in command("log", "--json").splitlines()]

        # Too far ahead for `add` to leave a dispatcher, so only cron can start it.
        gate = "head -n 1 queue && sed -i 1d queue"
        command(
            "add", "triage", *pi.flags, "--prompt", "Triage.", "--gate", gate, "--when", "+75s", "--enable"
        )
        matins.until(lambda: server.requests, 200)
        matins.until(lambda: log()[0]["tries"] == 2, 200)
        server.play(["Ticket 7 is a duplicate."])
        matins.until(lambda: server.requests, 300)
        matins.until(lambda: not cron.crontab(), 200)
        assert [(run["status"], run["reason"]) for run in log()] == [("failed", "network"), ("ok", None)]
        assert "ticket 7" in server.requests[0].text and (cron.home / "queue").read_text() == "ticket 8\n"
