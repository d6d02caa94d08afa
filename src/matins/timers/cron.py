"""One line in the user's crontab. Every other line is kept byte for byte."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
lazy import fcntl

from matins.errors import quote
from matins.timers.entry import Entry, Unusable
from matins.timers.system import NOT_FOUND, account_home, call

LONGEST_COMMAND = 998
DAEMONS = ("cron", "crond", "dcron")
PID_FILES = ("/run/crond.pid", "/run/cron.pid")
SPOOL = "/var/spool/cron/crontabs"
OTHER = 'choose another timer with "matins config set timer"'


def require_daemon() -> None:
    # On macOS, launchd starts cron once a crontab exists.
    if sys.platform != "darwin" and not (_has_pid_file() or _has_process()):
        raise Unusable("no cron daemon is running", 'start cron with "sudo service cron start"')


def has(entry: Entry) -> bool:
    return [each for each in _read() if _is_ours(each, entry)] == [line(entry)]


def install(entry: Entry) -> None:
    ours = line(entry)
    _outwait_reading()
    # At the top, the user's SHELL, HOME and RANDOM_DELAY lines do not reach it.
    rewrite(lambda lines: [ours, *(each for each in lines if not _is_ours(each, entry))])


def remove(entry: Entry) -> None:
    rewrite(lambda lines: [each for each in lines if not _is_ours(each, entry)])


def rewrite(change: Callable[[list[bytes]], list[bytes]]) -> None:
    with _crontab_locked():
        lines = _read()
        if (changed := change(lines)) != lines:
            _write(changed)


def survives_logout() -> bool:
    return True


def line(entry: Entry) -> bytes:
    for path in entry:
        if "\n" in path:
            raise Unusable(
                f"a crontab cannot hold the path {quote(path)}, which has a line break",
                "use a folder with a plainer name",
            )
    command = os.fsencode(f"{' '.join(map(_word, entry.command))} # {entry.name}")
    if len(command) > LONGEST_COMMAND:
        raise Unusable(
            f"the crontab entry would take {len(command)} bytes, and cron allows {LONGEST_COMMAND}",
            "set MATINS_HOME to a shorter path",
        )
    return b"* * * * * " + command


def _outwait_reading() -> None:
    # Debian's cron (3.0pl1-162) compares the spool's time in whole seconds. If it has just read a change
    # of this second, it never sees another. It reads as it starts, and as each minute does.
    with suppress(FileNotFoundError, PermissionError):
        now, changed = time.time(), int(os.stat(SPOOL).st_mtime)
        if 0 <= now - changed < 1.05 and (now % 60 < 4 or now - os.stat(PID_FILES[0]).st_mtime < 2):
            time.sleep(changed + 1.05 - now)


def _word(text: str) -> str:
    # A bare % ends the command. `\%` stands outside the quotes, because BusyBox hands it to the
    # shell as it is. A quote follows each backslash, because Debian's cron halves a pair of them.
    escapes = {ord("'"): "'\"'\"'", ord("%"): "'\\%'", ord("\\"): "\\''"}
    return text if text in ("/bin/sh", "-c") else f"'{text.translate(escapes)}'"


def _is_ours(text: bytes, entry: Entry) -> bool:
    return text.rstrip().endswith(f" # {entry.name}".encode())


def _read() -> list[bytes]:
    reply = call(["crontab", "-l"])
    if reply.code == 0:
        text = _unescaped(reply.out)
        return text.removesuffix(b"\n").split(b"\n") if text else []
    if reply.code == NOT_FOUND:
        raise Unusable("there is no `crontab` command", f"install cron, or {OTHER}")
    # The second wording is BusyBox's. Any other failure may hide a crontab that must not be replaced.
    if b"no crontab for" in reply.err or (b"can't open" in reply.err and b"No such file" in reply.err):
        return []
    raise Unusable(f"`crontab -l` failed ({reply.complaint})", f"mend that, or {OTHER}")


def _unescaped(listed: bytes) -> bytes:
    # Debian's `crontab -l` (3.0pl1-162) prints a carriage return as \r. An editor gets the true bytes.
    if sys.platform != "linux" or b"\\r" not in listed:
        return listed
    reply = call(["crontab", "-e"], {"VISUAL": "cat", "EDITOR": "cat"})
    if listed not in (reply.out, reply.out.replace(b"\r", b"\\r")):
        raise Unusable("`crontab -l` and `crontab -e` show different crontabs", f"try again, or {OTHER}")
    return reply.out


def _write(lines: list[bytes]) -> None:
    # cron refuses a crontab whose last line has no newline.
    text = b"".join(each + b"\n" for each in lines)
    reply = call(["crontab", "-"], feed=text) if lines else call(["crontab", "-r"])
    if reply.code:
        raise Unusable(f"`crontab` refused the change ({reply.complaint})", f"mend that, or {OTHER}")


@contextmanager
def _crontab_locked() -> Iterator[None]:
    """All of a user's state folders share the crontab, and the one thing they all know is the home."""
    if sys.platform == "win32":
        raise NotImplementedError("Windows has no cron")
    folder = account_home()
    fd = os.open(folder if os.access(folder, os.R_OK) else "/", os.O_RDONLY)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


def _has_pid_file() -> bool:
    for path in PID_FILES:
        try:
            with open(path, "rb") as file:
                pid = int(file.read())
            if os.path.exists("/proc/1"):
                if _is_daemon(pid):
                    return True
            else:
                # With hidepid, root's processes show only by refusing a signal.
                try:
                    os.kill(pid, 0)
                except PermissionError:
                    return True
        except OSError, ValueError:
            continue
    return False


def _has_process() -> bool:
    if sys.platform == "linux":
        return any(_is_daemon(int(pid)) for pid in os.listdir("/proc") if pid.isdigit())
    return any(call(["pgrep", "-x", name]).code == 0 for name in DAEMONS)


def _is_daemon(pid: int) -> bool:
    try:
        with open(f"/proc/{pid}/status", errors="replace") as file:
            status = {key: value.split() for key, _, value in (row.partition(":") for row in file)}
    except OSError:
        return False
    # A container's cron shows here too, with a second pid, and reads other crontabs.
    return (
        " ".join(status["Name"]) in DAEMONS and status["State"][0] != "Z" and not status.get("NSpid", [])[1:]
    )
