"""Finding a program on a PATH, and starting it with no shell between."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

from matins.errors import Failure, quote

# The last line of the file, as npm 11 writes it for a script or for a program.
_CALL = r'(?:"%_prog%"(?P<flags>[^"\n]*))?"%dp0%\\(?P<target>[^"]+)" +%\*\s*\Z'


def which(name: str, env: Mapping[str, str]) -> str | None:
    """shutil.which would add a tenth to the time of a command."""
    endings = env.get("PATHEXT", ".EXE;.CMD").lower().split(";") if sys.platform == "win32" else [""]
    folders = [folder for folder in env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    paths = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next(filter(is_program, paths), None)


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def direct(args: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The same command, if on Windows its program is one of npm's batch files.

    cmd.exe would end an argument at a line break, replace %NAME% in it, and run whatever follows an &.
    """
    if not args[0].lower().endswith((".cmd", ".bat")):
        return list(args)
    with open(args[0], encoding="utf-8", errors="replace") as file:
        text = file.read(65536)
    folder = os.path.dirname(args[0])
    if call := re.search(_CALL, text):
        target = os.path.join(folder, *call["target"].split("\\"))
        if call["flags"] is None:
            return [target, *args[1:]]
        node = which("node", {**env, "PATH": folder + os.pathsep + env.get("PATH", "")})
        if node and '"_prog=node"' in text:
            return [node, *call["flags"].split(), target, *args[1:]]
    for word in args[1:]:
        if re.search(r'["%!^&|<>\r\n]', word):
            raise Failure(
                f"the batch file {quote(args[0])} would misread {quote(word)}; install the agent with npm"
            )
    return list(args)
