"""The programs that make the sandbox, and what to install when one is missing."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matins.errors import Failure
from matins.sandbox import paths

_PACKAGE = "@anthropic-ai/sandbox-runtime"
_VERSION = (0, 0, 84)
"""The version that the tests use. Older ones lack protections that the manual promises."""
_INSTALL_SRT = f"npm install -g {_PACKAGE}@{'.'.join(map(str, _VERSION))}"
_ON_LINUX = {"bwrap": "bubblewrap", "socat": "socat"}
_SYSTEM_PATH = ("/usr/bin", "/bin", "/usr/local/bin", "/opt/homebrew/bin")


class Installation(NamedTuple):
    path: list[str]
    """The folders to find programs in, outside the sandbox."""
    node: str
    srt: str
    """The folder of its package."""

    def which(self, name: str) -> str | None:
        return _which(name, self.path)


def find(env: Mapping[str, str], writable: Sequence[str] = ()) -> Installation:
    """Raises `Failure` if there can be no sandbox. A program that a command inside could replace is not used."""
    if sys.platform not in ("linux", "darwin"):
        raise Failure("the sandbox works only on Linux and macOS; on Windows, run matins in WSL 2")
    path = [
        each for each in (*paths.search_path(env), *_SYSTEM_PATH) if not paths.passes_through(each, writable)
    ]
    node, command = _which("node", path), _which("srt", path)
    srt = command and os.path.dirname(os.path.dirname(os.path.realpath(command)))
    absent = [
        package for name, package in _ON_LINUX.items() if sys.platform == "linux" and not _which(name, path)
    ]
    steps = [f"sudo apt install {' '.join(absent)}"] if absent else []
    if not srt or _version(srt) < _VERSION:
        steps.append(_INSTALL_SRT)
    if steps or not (node and srt):
        needs = [] if node else ["install Node 22.12 or newer"]
        needs += [f'run "{" && ".join(steps)}"'] if steps else []
        raise Failure(f"the sandbox's programs are not all on the job's PATH; {', then '.join(needs)}")
    return Installation(path, node, srt)


def _which(name: str, path: Sequence[str]) -> str | None:
    found = (os.path.join(folder, name) for folder in path)
    return next((each for each in found if os.path.isfile(each) and os.access(each, os.X_OK)), None)


def _version(package: str) -> tuple[int, ...]:
    """Empty for another program of the same name, such as the one for subtitles."""
    try:
        with open(os.path.join(package, "package.json"), "rb") as file:
            about = json.load(file)
        return tuple(map(int, re.findall(r"\d+", about["version"])[:3])) if about["name"] == _PACKAGE else ()
    except OSError, ValueError, LookupError:
        return ()
