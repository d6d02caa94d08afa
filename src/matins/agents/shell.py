"""A script under `sh`. Its output is plain text, and its exit code decides."""

from collections.abc import Mapping, Sequence

from matins.agents import text
from matins.agents.contract import Event, Launch, Presence, Record, Request
from matins.agents.fact_sheet import Facts
from matins.errors import BadInput

FACTS = Facts()


class _Script(Launch):
    structured = False


def refuse(access: str, allow: Sequence[str]) -> str | None:
    return "a script can do whatever its user can"


def start(request: Request) -> Launch:
    launch = _Script()
    # To sh, the carriage return of a script saved on Windows is part of each line's last word.
    script = text.scratch_file(request, "script.sh", request.prompt.replace("\r\n", "\n"))
    launch.args = [request.program, *request.args, script]
    launch.env["MATINS_INPUT"] = text.scratch_file(
        request, "input", "\n".join(data for _, data in request.data)
    )
    launch.outbox.append(None)
    return launch


def view(record: Record) -> Sequence[Event]:
    return ()


def reopen(program: str, session: str, session_file: str | None) -> list[str]:
    raise BadInput("a shell job has no session")


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    return True, ""


def presence(session: str, session_file: str | None, env: Mapping[str, str]) -> Presence:
    return "closed"
