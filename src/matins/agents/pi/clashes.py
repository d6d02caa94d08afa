"""The user's other Pi extensions that claim a name of ours."""

import json
import os
import shlex
import tempfile
from collections.abc import Collection
from typing import Any, NamedTuple

from matins import plain
from matins.agents import user_settings
from matins.agents.pi import folders
from matins.errors import Failure

# Pi starts an extension given by -e first. This one leaves before the others hear of a session, so that
# another scheduler fires nothing.
_PROBE = """\
import { writeFileSync } from "node:fs";
export default (pi) => pi.on("session_start", () => {
  const named = (all) => all.map(({ name, source, sourceInfo }) => ({ name, source, sourceInfo }));
  writeFileSync(%s, JSON.stringify({ commands: named(pi.getCommands()), tools: named(pi.getAllTools()) }));
  process.exit(0);
});
"""


class Clash(NamedTuple):
    extension: str
    commands: list[str]
    tools: list[str]
    removal: str
    """The command line that removes it."""


def find(commands: Collection[str], tools: Collection[str], ours: Collection[str]) -> list[Clash]:
    loaded = _loaded()
    found: dict[str, Clash] = {}
    for kind, names in (("commands", commands), ("tools", tools)):
        for item in loaded[kind]:
            # Pi numbers the commands that share a name: timer:1, timer:2.
            name, origin = item["name"].partition(":")[0], item["sourceInfo"]
            mine = any(_is_within(origin["path"], path) for path in ours)
            if name in names and item.get("source", "extension") == "extension" and not mine:
                label, removal = _identify(origin)
                found.setdefault(label, Clash(label, [], [], removal))._asdict()[kind].append(name)
    return list(found.values())


def _loaded() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        probe, answer = os.path.join(folder, "probe.js"), os.path.join(folder, "loaded.json")
        user_settings.rewrite(probe, _PROBE % json.dumps(answer))
        done = user_settings.start(
            "pi", "--mode", "rpc", "--no-session", "--no-mcp", "--offline", "-e", probe
        )
        if os.path.exists(answer):
            return user_settings.settings(answer)
    said = done.stderr.decode(errors="replace").partition("\n")[0]
    raise Failure(plain.line(said, 500) or f"exit status {done.returncode}")


def _is_within(path: str, outer: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(os.path.realpath(outer) + os.sep)


def _identify(origin: dict[str, str]) -> tuple[str, str]:
    source, path = origin["source"], origin["path"]
    if origin["origin"] == "package":
        # A local package is stored relative to the settings, and removed by its path from here.
        local = os.path.normpath(os.path.join(folders.of_user(), source))
        source = local if os.path.exists(local) else source
        return source, f"pi remove {shlex.quote(source)}"
    return path, f"mv {shlex.quote(path)} {shlex.quote(path + '.off')}"
