"""Finding a program on a PATH, and starting it with no shell between."""

import os
import re
import sys
from collections.abc import Mapping, Sequence

from matins.errors import Failure, quote

# The last line of the file, as npm 11 writes it for a script or for a program.
_NPM_CALL = r'(?:"%_prog%"(?P<flags>[^"\n]*))?"%dp0%\\(?P<target>[^"]+)" +%\*\s*\Z'
# The same as pnpm writes it, and Yarn and older npm. pnpm may name the Node that it manages.
_PNPM_CALL = (
    r'(?m)^ *@?(?:(?:node|"(?P<node>[^"]*node\.exe)") (?P<flags>[^"\n]*))?'
    r'"(?P<target>[^"]+)" +%\*\s*\)?\s*\Z'
)


def which(name: str, env: Mapping[str, str]) -> str | None:
    """shutil.which would add a tenth to the time of a command."""
    endings = env.get("PATHEXT", ".EXE;.CMD").lower().split(";") if sys.platform == "win32" else [""]
    folders = [folder for folder in env.get("PATH", "").split(os.pathsep) if os.path.isabs(folder)]
    paths = (os.path.join(folder, name + ending) for folder in folders for ending in endings)
    return next(filter(is_program, paths), None)


def is_program(path: str) -> bool:
    return os.path.isfile(path) and os.access(path, os.X_OK)


def direct(args: Sequence[str], env: Mapping[str, str]) -> list[str]:
    """The same command, if on Windows its program is a batch file of npm's or pnpm's.

    cmd.exe would end an argument at a line break, replace %NAME% in it, and run whatever follows an &.
    """
    if not args[0].lower().endswith((".cmd", ".bat")):
        return list(args)
    with open(args[0], encoding="utf-8", errors="replace") as file:
        text = file.read(65536)
    folder = os.path.dirname(args[0])
    if call := re.search(_NPM_CALL, text) or re.search(_PNPM_CALL, text):
        target = _beside(folder, call["target"])
        if call["flags"] is None:
            return [target, *args[1:]]
        node = which("node", {**env, "PATH": folder + os.pathsep + env.get("PATH", "")})
        if named := call.groupdict().get("node"):
            node = _beside(folder, named)
        if node and (call.re.pattern == _PNPM_CALL or '"_prog=node"' in text):
            return [node, *call["flags"].split(), target, *args[1:]]
    for word in args[1:]:
        if re.search(r'["%!^&|<>\r\n]', word):
            raise Failure(
                f"the batch file {quote(args[0])} would misread {quote(word)}; install the agent with npm"
            )
    return list(args)


def _beside(folder: str, path: str) -> str:
    """A path in a batch file, where %~dp0 is the file's own folder."""
    return os.path.join(folder, path.removeprefix("%~dp0\\").replace("\\", os.sep))
