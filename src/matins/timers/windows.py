"""A task in the Windows Task Scheduler."""

import os

from matins.errors import quote
from matins.timers import scheduler
from matins.timers.entry import Entry, Unusable, require_plain_paths
from matins.timers.system import Reply, call

# A shell would flash a window every minute, so Python does what the shell does elsewhere.
CODE = (
    "import os,runpy,sys;h={home};os.makedirs(h,exist_ok=True);sys.stdout=open(os.devnull,'w');"
    "sys.stderr=open(os.path.join(h,'tick.err'),'w',1,'utf-8');sys.argv[1:]='tick','--home',h;"
    "runpy.run_module('matins',run_name='__main__',alter_sys=True)"
)
_ARGUMENTS = '-P -c "{code}"'
_CONSOLE_SUBSYSTEM = b"\x03\x00"


def require_daemon() -> None:
    scheduler.require_service(_call)


def has(entry: Entry) -> bool:
    return scheduler.has(_call, _task(entry))


def install(entry: Entry) -> None:
    scheduler.create(_call, _task(entry), entry.home)


def remove(entry: Entry) -> None:
    scheduler.delete(_call, entry.name)


def survives_logout() -> bool:
    return False


def task(entry: Entry) -> str:
    return _task(entry).xml


def _task(entry: Entry) -> scheduler.Task:
    require_plain_paths(entry, "a Windows task")
    # Task Scheduler replaces %NAME% wherever NAME is set, and has no escape for it.
    if any(name.upper() in os.environ for name in entry.python.split("%")[1:-1]):
        raise Unusable(
            f"Task Scheduler would read part of {quote(entry.python)} as a variable",
            "install matins in a folder with no % in its name",
        )
    program = entry.python.removesuffix("python.exe") + "pythonw.exe"
    arguments = _ARGUMENTS.format(code=CODE.format(home=scheduler.literal(entry.home)))
    form = (
        scheduler.TASK.format(mark="{mark}", program="{python}", arguments=_ARGUMENTS) + CODE + entry.python
    )
    if _opens_console(program):
        program, flag = scheduler.NO_WINDOW
        arguments, form = f'{flag} "{entry.python}" {arguments}', form + flag
    return scheduler.Task(entry.name, program, arguments, scheduler.mark(form))


def _opens_console(program: str) -> bool:
    """Some versions of uv give a venv a pythonw.exe that is a copy of its python.exe."""
    try:
        with open(program, "rb") as file:
            start = file.read(4096)
    except OSError:
        return False
    # In the PE format, the header's offset is at 0x3C, and the subsystem 92 bytes into it.
    subsystem = int.from_bytes(start[0x3C:0x40], "little") + 92
    return start[subsystem : subsystem + 2] == _CONSOLE_SUBSYSTEM


def _call(argv: list[str]) -> Reply:
    return call([os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", argv[0]), *argv[1:]])
