"""Starting a process that the agent's work can influence: the agent itself, or a command in its folder."""

from collections.abc import Mapping, Sequence

from matins import agents
from matins.agents.contract import Launch, Request
from matins.execute import process
from matins.execute.attempt import Attempt


def start(attempt: Attempt, request: Request) -> Launch:
    return agents.command(attempt.profile.agent or "").start(request)


def run(
    attempt: Attempt, args: Sequence[str], env: Mapping[str, str], listener: process.Listener
) -> process.Ended:
    return process.run(args, attempt.cwd, env, attempt.watch, listener)
