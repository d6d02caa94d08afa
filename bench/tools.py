"""Each tool, from the request written to the reply read: through the MCP server, and through Pi's bridge."""

import itertools
import json
import os
import time
from collections import defaultdict
from contextlib import contextmanager
from statistics import median

from bench import world
from bench.data import SHOWN
from bench.report import Failed, Row
from matins.tools import DEFINITIONS

_THINKING = 0.03
"""Seconds between calls, in which the server finishes what it does after a reply."""
_numbers = itertools.count(1)


def rows(plan):
    yield Row(
        "the tools' definitions", "", len(json.dumps(DEFINITIONS, separators=(",", ":"))), "bytes", 5000
    )
    for size in plan.sizes:
        ours = world.filled(plan, size)
        for way, server in (("MCP", _mcp), ("Pi's bridge", _bridge)):
            began = time.perf_counter()
            with server(plan, ours) as call:
                yield Row(f"{way}, to its first reply", size, (time.perf_counter() - began) * 1000, "ms")
                time.sleep(0.5)
                taken = defaultdict(list)
                for _ in range(1 + plan.few):
                    _round(call, taken)
            ours.check_detached()
            yield Row(f"{way}, the first call", size, taken["schedule_create"][0], "ms")
            for name in (tool["name"] for tool in DEFINITIONS):
                yield Row(f"`{name}` through {way}", size, median(taken[name][1:]), "ms", 20)


def _round(call, taken):
    def timed(name, **arguments):
        time.sleep(_THINKING)
        began = time.perf_counter()
        text = call(name, arguments)
        taken[name].append((time.perf_counter() - began) * 1000)
        return json.loads(text)

    def ended():
        (run,) = json.loads(call("schedule_log", {"runId": started["runId"]}))["runs"]
        return run["finishedAt"] and run

    name = f"asked-{next(_numbers)}"
    made = timed("schedule_create", id=name, prompt=f"Look into {name}.", when="every 12 hours")
    listed, logged = timed("schedule_list"), timed("schedule_log", id=SHOWN)
    timed("schedule_get", id=SHOWN)
    timed("schedule_update", id=name, when="every 11 hours")
    started = timed("schedule_run", id=name)
    run = world.until(ended, "a run", gap=0.05)
    if not (made["enabled"] and listed["jobs"] and logged["runs"] and run["status"] == "ok"):
        raise Failed(f"the tools did not do their work: {made} {run}")
    time.sleep(0.1)  # The runner tidies up after its record.
    timed("schedule_delete", id=name)


@contextmanager
def _mcp(plan, ours):
    with ours.started([plan.matins, "mcp"]) as process:

        def call(name, arguments):
            params = {"name": name, "arguments": arguments}
            reply = ask(process, jsonrpc="2.0", method="tools/call", params=params)
            if "result" not in reply or reply["result"].get("isError"):
                raise Failed(f"{name}: {reply}")
            return reply["result"]["content"][0]["text"]

        hello = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": {"name": "pi", "version": "1"},
        }
        ask(process, jsonrpc="2.0", method="initialize", params=hello)
        process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        ask(process, jsonrpc="2.0", method="tools/list")
        yield call


@contextmanager
def _bridge(plan, ours):
    with ours.started([plan.python, "-P", "-m", "matins.pi"]) as process:

        def call(name, arguments):
            reply = ask(process, op="tool", name=name, arguments=arguments)
            if "error" in reply:
                raise Failed(f"{name}: {reply}")
            return reply["result"]

        where = {"file": None, "cwd": str(ours.work), "extension": str(ours.work), "pid": os.getpid()}
        ask(process, op="open", session=f"session-{next(_numbers)}", **where)
        yield call


def ask(process, **request):
    """One exchange with a process that speaks lines of JSON."""
    request["id"] = next(_numbers)
    process.stdin.write(json.dumps(request).encode() + b"\n")
    process.stdin.flush()
    for line in process.stdout:
        reply = json.loads(line)
        if (reply := reply.get("matins", reply)).get("id") == request["id"]:
            return reply
    raise Failed(f"no reply to {request}")
