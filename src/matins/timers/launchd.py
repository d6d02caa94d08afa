"""A launch agent in the user's macOS login session."""

import os
import time
from contextlib import suppress
lazy import signal

from matins import home
from matins.errors import quote
from matins.timers.entry import Entry, Unusable, require_plain_paths
from matins.timers.system import account_home, call, user_id

# A calendar, unlike StartInterval, fires on wake for what it missed.
# Interactive keeps runs from being throttled. It is text because plistlib is slow to import.
PLIST = """\
<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
{program}\
  <key>ProgramArguments</key>
  <array>
{arguments}
  </array>
  <key>StartCalendarInterval</key>
  <array>
{minutes}
  </array>
  <key>RunAtLoad</key><true/>
  <key>AbandonProcessGroup</key><true/>
  <key>ProcessType</key><string>Interactive</string>
</dict>
</plist>
"""
# Login Items shows an agent under its program's file name, which would be "sh".
LAUNCHER = '#!/bin/sh\nexec /bin/sh "$@"\n'


def require_daemon() -> None:
    if call(["launchctl", "print", _domain()]).code:
        raise Unusable("launchd has no desktop session for this user", "log in at the Mac's own screen")


def has(entry: Entry) -> bool:
    text = _read(_path(entry))
    has_program = text == plist(entry) and os.access(_launcher(entry), os.X_OK)
    # An agent that names no program starts the shell itself, and fires as well.
    return (has_program or text == plist(entry, named=False)) and _is_loaded(entry)


def install(entry: Entry) -> None:
    text, path = plist(entry), _path(entry)
    _unload(entry)
    _write(_launcher(entry), LAUNCHER, 0o700)
    _write(path, text, 0o600)
    call(["launchctl", "enable", _target(entry)])
    # Just after a bootout, bootstrap fails with error 5 until the old job has gone.
    for _ in range(20):
        reply = call(["launchctl", "bootstrap", _domain(), path])
        if reply.code == 0:
            return
        time.sleep(0.25)
    remove(entry)
    raise Unusable(
        f"`launchctl bootstrap` failed ({reply.complaint})",
        'allow "matins" under Login Items in System Settings',
    )


def remove(entry: Entry) -> None:
    with suppress(FileNotFoundError):
        os.remove(_path(entry))
    with suppress(OSError):
        os.remove(_launcher(entry))
        os.rmdir(os.path.dirname(_launcher(entry)))
    _unload(entry)


def switch_off(entry: Entry) -> None:
    """Stop it for good, and keep its files: macOS announces a login item anew each time they are written."""
    if call(["launchctl", "disable", _target(entry)]).code:
        remove(entry)
    else:
        _unload(entry)


def _unload(entry: Entry) -> None:
    shown = call(["launchctl", "print", _target(entry)])
    if shown.code:
        return
    if f"pid = {os.getpid()}".encode() in map(bytes.strip, shown.out.splitlines()):
        # This is the tick itself. launchd sends it TERM, and KILL only 20 s later; `remove`,
        # unlike `bootout`, does not wait for it to end.
        signal.signal(signal.SIGTERM, lambda *_: None)
        call(["launchctl", "remove", _label(entry)])
    else:
        call(["launchctl", "bootout", _target(entry)])


def survives_logout() -> bool:
    return False


def plist(entry: Entry, *, named: bool = True) -> str:
    require_plain_paths(entry, "a launchd agent")
    escapes = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}
    arguments = "\n".join(f"    <string>{word.translate(escapes)}</string>" for word in entry.command)
    minutes = "\n".join(f"    <dict><key>Minute</key><integer>{n}</integer></dict>" for n in range(60))
    program = f"  <key>Program</key><string>{_launcher(entry).translate(escapes)}</string>\n" if named else ""
    return PLIST.format(label=_label(entry), program=program, arguments=arguments, minutes=minutes)


def _read(path: str) -> str | None:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read()
    return None


def _write(path: str, text: str, mode: int) -> None:
    try:
        if _read(path) != text:
            home.make(os.path.dirname(path))
            home.write(path, text)
        if os.stat(path).st_mode & mode != mode:
            os.chmod(path, mode)
    except OSError as error:
        raise Unusable(f"cannot write {quote(path)} ({error.strerror})", "make its folder writable") from None


def _is_loaded(entry: Entry) -> bool:
    return call(["launchctl", "print", _target(entry)]).code == 0


def _label(entry: Entry) -> str:
    return f"local.{entry.name}"


def _domain() -> str:
    return f"gui/{user_id()}"


def _target(entry: Entry) -> str:
    return f"{_domain()}/{_label(entry)}"


def _path(entry: Entry) -> str:
    return os.path.join(account_home(), "Library/LaunchAgents", f"{_label(entry)}.plist")


def _launcher(entry: Entry) -> str:
    """Outside the state folder, so that the entry can still remove itself once that is deleted."""
    return os.path.join(account_home(), "Library/Application Support", entry.name, "matins")
