"""The Windows Task Scheduler, as both Windows and WSL reach it: through the programs in System32."""

import os
import zlib
from collections.abc import Callable
from typing import NamedTuple

from matins.timers.entry import Unusable
from matins.timers.system import Reply

# An interactive token needs no administrator and no password, and can read the user's stored logins.
# Priority 7, the default, would starve runs of disk and memory.
TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.3" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo>
    <Description>Starts the matins jobs that are due. {mark}</Description>
  </RegistrationInfo>
  <Triggers>
    <TimeTrigger>
      <Enabled>true</Enabled>
      <StartBoundary>2020-01-01T00:00:00Z</StartBoundary>
      <Repetition>
        <Interval>PT1M</Interval>
      </Repetition>
    </TimeTrigger>
  </Triggers>
  <Principals>
    <Principal id="Author">
      <LogonType>InteractiveToken</LogonType>
      <RunLevel>LeastPrivilege</RunLevel>
    </Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>Parallel</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <StartWhenAvailable>true</StartWhenAvailable>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec>
      <Command>"{program}"</Command>
      <Arguments>{arguments}</Arguments>
    </Exec>
  </Actions>
</Task>
"""


NO_WINDOW = (r"%SystemRoot%\System32\conhost.exe", "--headless")
"""A program and its flag, to start a console program with no window."""

type Call = Callable[[list[str]], Reply]
"""Runs a program of System32, given by its file name."""


class Task(NamedTuple):
    name: str
    program: str
    arguments: str
    mark: str
    """Differs when anything else does. schtasks answers in some code page, so only this is compared."""

    @property
    def xml(self) -> str:
        escapes = {ord("&"): "&amp;", ord("<"): "&lt;", ord(">"): "&gt;"}
        program, arguments = self.program.translate(escapes), self.arguments.translate(escapes)
        return TASK.format(mark=self.mark, program=program, arguments=arguments)


def mark(text: str) -> str:
    return f"({zlib.crc32(os.fsencode(text)):08x})"


def literal(text: str) -> str:
    """A Python string that Task Scheduler and a Windows command line leave as it is."""
    plain = "".join(c if c.isalnum() or c in " :._-/" else ascii(c)[1:-1] for c in text)
    for risky in "%\"'":
        plain = plain.replace(risky, f"\\x{ord(risky):02x}")
    return f"'{plain}'"


def require_service(call: Call) -> None:
    # The state's name is translated on some systems; its number is not.
    if b": 4 " not in call(["sc.exe", "query", "Schedule"]).out:
        raise Unusable("the Task Scheduler service is not running", "start it in services.msc")


def has(call: Call, task: Task) -> bool:
    shown = call(["schtasks.exe", "/Query", "/TN", task.name, "/XML"]).out.replace(b"\0", b"")
    return task.mark.encode() in shown and b"<Enabled>false" not in shown


def create(call: Call, task: Task, folder: str, as_windows_sees: Callable[[str], str] = str) -> None:
    """`folder` holds the task's file for the moment in which it is read."""
    path = os.path.join(folder, "task.xml")
    with open(path, "w", encoding="utf-16") as file:
        file.write(task.xml)
    try:
        reply = call(["schtasks.exe", "/Create", "/F", "/TN", task.name, "/XML", as_windows_sees(path)])
    finally:
        os.remove(path)
    if reply.code:
        raise Unusable(f"`schtasks /Create` failed ({reply.complaint})", "ask for the right to create tasks")


def delete(call: Call, name: str) -> None:
    """Its running instances are left alone."""
    reply = call(["schtasks.exe", "/Delete", "/F", "/TN", name])
    if reply.code and call(["schtasks.exe", "/Query", "/TN", name]).code == 0:
        raise Unusable(f"`schtasks /Delete` failed ({reply.complaint})", f"delete {name} in Task Scheduler")
