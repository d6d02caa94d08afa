"""Under WSL, a Windows task that calls wsl.exe. Linux's own timers stop with the last terminal."""

import os

from matins import programs
from matins.errors import quote
from matins.timers import scheduler
from matins.timers.entry import Entry, Unusable, require_plain_paths
from matins.timers.system import Reply, account_name, call

# WSL keeps a distribution going only while a wsl.exe is in it. So each call stays until after the next,
# and a run is not cut off between two ticks. It is Python so that no quote has to pass through Windows.
CODE = "import os,subprocess;subprocess.call([{command}]);os.execl('/bin/sleep','sleep','90')"
_SYSTEM32 = "/mnt/c/Windows/System32"
_NO_INTEROP = "switch on [interop] and [automount] in /etc/wsl.conf, or put System32 on PATH"


def require_daemon() -> None:
    if (reply := _call(["schtasks.exe", "/?"])).code:
        raise Unusable(f"WSL cannot start Windows' schtasks.exe ({reply.complaint})", _NO_INTEROP)
    scheduler.require_service(_call)


def has(entry: Entry) -> bool:
    return scheduler.has(_call, task(entry))


def install(entry: Entry) -> None:
    scheduler.create(_call, task(entry), entry.home, _windows_path)


def remove(entry: Entry) -> None:
    scheduler.delete(_call, _name(entry))


def survives_logout() -> bool:
    return False


def task(entry: Entry) -> scheduler.Task:
    require_plain_paths(entry, "a Windows task")
    if set(entry.python) & set('%"'):
        raise Unusable(
            f"a Windows task cannot hold the path {quote(entry.python)}",
            "install matins in a folder with no % or quote in its name",
        )
    program, flag = scheduler.NO_WINDOW
    code = CODE.format(command=",".join(map(scheduler.literal, entry.command)))
    # wsl.exe takes quotes around its own options as a part of them.
    inside = f"--distribution {_distribution()} --user {account_name()} --cd /"
    arguments = rf'{flag} %SystemRoot%\System32\wsl.exe {inside} --exec "{entry.python}" -P -c "{code}"'
    return scheduler.Task(_name(entry), program, arguments, scheduler.mark(scheduler.TASK + arguments))


def _name(entry: Entry) -> str:
    """Two distributions may have a state folder at the same path."""
    return f"{entry.name}-{_distribution()}"


def _distribution() -> str:
    # A runner, sudo and ssh have no such variable. The root is \\wsl.localhost\NAME\ to Windows.
    return os.environ.get("WSL_DISTRO_NAME") or _windows_path("/").rstrip("\\").rpartition("\\")[2]


def _windows_path(path: str) -> str:
    if (reply := call(["wslpath", "-w", path])).code:
        raise Unusable(f"`wslpath` failed ({reply.complaint})", "run matins in the distribution itself")
    return os.fsdecode(reply.out).rstrip("\n")


def _call(argv: list[str]) -> Reply:
    program = programs.which(argv[0], os.environ) or os.path.join(_SYSTEM32, argv[0])
    interop = {name: os.environ[name] for name in ["WSL_INTEROP"] if name in os.environ}
    return call([program, *argv[1:]], interop)
