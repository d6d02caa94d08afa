"""A runner under floods of output: its own peak memory, and how fast it reads.

The agent is `cat`, so the peak is the runner's. Speed is over the whole of `matins run`, and past 100 MB
the stream is read but no longer kept.
"""

import json
import os
from pathlib import Path

from bench import data, world
from bench.report import Failed, Row
from matins.execute.stream import LONGEST_LINE
from tests.agents.speed import record
from tests.rig.drive import Driver

MB = 1_000_000
_PROSE = "a line of a build's output, with a word or two in it, and an arrow → as well\n"


def rows(plan):
    with world.empty(plan) as ours:
        ours.env["MATINS_TIMER"] = "none"
        flood = ours.root / "flood"
        ours.matins("add", "shell", "--agent", "shell", "--when", "manual", "--prompt", f"exec cat {flood}")
        for agent in ("pi", "claude"):
            ours.stand_in(agent, f"exec cat {flood}")
            ours.matins("add", agent, "--agent", agent, "--when", "manual", "--prompt", "Go.")
        for what, agent, parts, is_shown in _floods(plan, ours):
            _write(flood, *parts)
            size = flood.stat().st_size / MB
            what += f" ({size:.0f} MB)"
            if agent == "claude":
                # The first run with a model asks its prices of a child, whose peak hides the runner's.
                first = ours.matins("run", agent, "--json", says='"ok"')
                yield Row("the child that looks up a model's prices, once", "", first.detached_mib, "MiB")
            run = ours.matins("run", agent, "--json", says='"ok"')
            if not run.detached_mib:
                raise Failed("no runner was seen")
            yield Row(f"a runner's memory: {what}", "", run.detached_mib, "MiB", 30, "its peak")
            yield Row(f"reading {what}", "", size * 1000 / run.ms, "MB/s", 50, "the whole of `run`", True)
            if is_shown:
                show, kept = ours.matins("show", agent), Path(ours.json("show", agent)[0]["transcriptPath"])
                basis = f"its transcript has {kept.stat().st_size / MB:.0f} MB"
                yield Row(f"`show` of {what}", "", show.mib, "MiB", 60, basis)
                yield Row(f"`show` of {what}", "", show.ms, "ms")


def _floods(plan, ours):
    """(What, the agent, (start, middle, bytes of middles, end), whether to show it)."""
    lines = data.pi_stream(plan.seed, turns=0)
    start, end = "".join(lines[:4]), "".join(lines[4:])
    yield "a script's output", "shell", ("", _PROSE * 10_000, 200 * MB, ""), True
    yield "Pi's results of 8 kB", "pi", (start, _result(_PROSE * 100) * 100, 200 * MB, end), True
    # One character beyond U+FFFF makes Python hold the whole text at four bytes a character.
    for what, first in (("JSON lines near 4 MiB", ""), ("JSON lines near 4 MiB with an emoji", "🌅")):
        text = first + _PROSE * (
            (LONGEST_LINE - 1000) // len(json.dumps(_PROSE, ensure_ascii=False).encode()[2:])
        )
        yield what, "pi", (start, _result(text), 200 * MB, end), True
    opening, closing = _result("@").split("@")
    yield "one line", "pi", (start + opening, "x" * MB, 500 * MB, closing + end), False
    for agent in ("pi", "claude"):
        (root := ours.root / f"real-{agent}").mkdir()
        with Driver(agent, root) as driver:
            said = [line.decode() for line in record(agent, driver, piece=16).lines]
        parts = ("".join(said[:2]), "".join(said[2:-2]), 100 * MB, "".join(said[-2:]))
        yield f"a stream recorded from {agent}, 16 characters to a delta", agent, parts, False


def _result(text):
    result = {"content": [{"type": "text", "text": text}]}
    return data.line({"type": "tool_execution_end", "toolName": "bash", "result": result, "durationMs": 1})


def _write(path, start, middle, size, end):
    block = middle.encode()
    with path.open("wb") as file:
        file.writelines([start.encode(), *[block] * -(-size // len(block)), end.encode()])
    os.sync()
