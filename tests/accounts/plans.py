"""Real agents on a subscription, as the model server can play one.

Only matins has its clock set, and an agent doubts a reset that is far from its own time. So times here are
minutes after the start of the test.
"""

import time
from datetime import UTC, datetime


class Times:
    def __init__(self):
        self._start = int(time.time())

    def seconds(self, minutes):
        return self._start + round(minutes * 60)

    def __call__(self, minutes):
        return datetime.fromtimestamp(self.seconds(minutes), UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def on_a_plan(matins, agent, server):
    """Its login service is the model server as a proxy, which refuses, so nothing leaves loopback."""
    setup = matins.use(agent, server)
    variables = setup.variables | {"HTTPS_PROXY": server.url, "NO_PROXY": "127.0.0.1"}
    if agent == "claude":
        variables["CLAUDE_CODE_OAUTH_TOKEN"] = variables.pop("ANTHROPIC_API_KEY")
    return setup._replace(variables=variables)


def headers(agent, percent, reset):
    """For a five-hour window that is used that far, and a week of which a tenth is."""
    week = reset + 4 * 86400
    if agent == "claude":
        windows = {
            "5h-utilization": percent / 100,
            "5h-reset": reset,
            "7d-utilization": 0.1,
            "7d-reset": week,
        }
        return unified({"status": "allowed", "reset": reset, "representative-claim": "five_hour", **windows})
    return {
        f"x-codex-{window}-{name}": value
        for window, values in (("primary", (percent, 300, reset)), ("secondary", (10, 10080, week)))
        for name, value in zip(("used-percent", "window-minutes", "reset-at"), values, strict=True)
    }


def overage(agent, reset):
    if agent == "claude":
        return headers(agent, 100, reset) | unified({"status": "rejected", "overage-status": "allowed"})
    credit = {"x-codex-credits-has-credits": "true", "x-codex-credits-unlimited": "false"}
    return headers(agent, 100, reset) | credit


def unified(fields):
    return {f"anthropic-ratelimit-unified-{name}": value for name, value in fields.items()}


def add(matins, setup, name, *flags, when="manual", at=None):
    matins("add", name, *setup.flags, "--prompt", f"Do {name}.", "--when", when, "--enable", *flags, at=at)


def tick(matins, at):
    """The log, once all that the tick started has ended."""
    matins("tick", at=at)
    matins.until(lambda: not matins.processes())
    return matins.json("log")
