"""Notifications on this machine's screen. Text is always passed as data, never inside a script."""

import os
import sys
from collections.abc import Mapping
lazy import subprocess

from matins import plain
from matins.errors import Failure
from matins.model.message import Notice
from matins.store import Store
lazy from matins.programs import which
lazy from matins.store.sockets import current

MAX_BODY = 600

_APPLESCRIPT = """on run argv
display notification (item 3 of argv) with title (item 1 of argv) subtitle (item 2 of argv)
end run"""

# Windows shows a toast only for a registered application, and PowerShell's own id is always one.
_POWERSHELL = r"""$ErrorActionPreference = 'Stop'
$toasts = [Windows.UI.Notifications.ToastNotificationManager, Windows.UI.Notifications, ContentType = WindowsRuntime]
$xml = $toasts::GetTemplateContent([Windows.UI.Notifications.ToastTemplateType]::ToastText02)
$texts = $xml.GetElementsByTagName('text')
$null = $texts.Item(0).AppendChild($xml.CreateTextNode($env:MATINS_TITLE))
$null = $texts.Item(1).AppendChild($xml.CreateTextNode($env:MATINS_BODY))
$id = '{1AC14E77-02E7-4E5D-B744-2EB1AE5198B7}\WindowsPowerShell\v1.0\powershell.exe'
$toasts::CreateToastNotifier($id).Show([Windows.UI.Notifications.ToastNotification]::new($xml))"""


def variables(store: Store) -> dict[str, str]:
    return {"PATH": os.defpath, **os.environ, **current(store)}


def exists(store: Store) -> bool:
    return why_not(store) is None


def why_not(store: Store) -> str | None:
    if sys.platform in ("darwin", "win32"):
        return None
    found = variables(store)
    if not found.get("DBUS_SESSION_BUS_ADDRESS"):
        return "there is no session bus"
    return None if which("notify-send", found) else "notify-send is not installed (it comes with libnotify)"


def is_graphical(store: Store) -> bool:
    """A server has a session bus too, with nobody on it to show anything now or later."""
    found = variables(store)
    return sys.platform in ("darwin", "win32") or bool(found.get("DISPLAY") or found.get("WAYLAND_DISPLAY"))


def command(notice: Notice, platform: str) -> tuple[list[str], dict[str, str]]:
    """The command line, and the variables that it needs."""
    body = notice.text(MAX_BODY)
    if platform == "darwin":
        return ["/usr/bin/osascript", "-e", _APPLESCRIPT, "matins", notice.title, body], {}
    if platform == "win32":
        argv = ["powershell.exe", "-NoProfile", "-NonInteractive", "-Command", _POWERSHELL]
        return argv, {"MATINS_TITLE": notice.title, "MATINS_BODY": body}
    # The body is read as markup, and before that notify-send 0.8 expands its backslash escapes.
    body = body.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("\\", "\\\\")
    icon = {"failure": "dialog-error", "warning": "dialog-warning"}.get(notice.tone, "dialog-information")
    argv = ["notify-send", "--app-name=matins", f"--icon={icon}", "--", notice.title, body]
    # In cron's C locale it refuses any argument that is not ASCII.
    return argv, {"LC_ALL": "C.UTF-8"}


def show(notice: Notice, environment: Mapping[str, str]) -> None:
    argv, extra = command(notice, sys.platform)
    try:
        done = subprocess.run(
            argv,
            env={**environment, **extra},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except subprocess.TimeoutExpired:
        raise Failure(f"{argv[0]} did not end in 10 s") from None
    except OSError as error:
        raise Failure(f"cannot start {argv[0]}: {error.strerror}") from None
    if done.returncode:
        raise Failure(plain.line(done.stderr.decode(errors="replace")) or f"{argv[0]} failed")
