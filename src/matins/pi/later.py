"""/later."""

from matins.errors import BadInput
from matins.pi.session import Session
lazy from matins.service import later


def command(session: Session, text: str, now: int) -> str:
    if not text:
        raise BadInput("say what to do, as in /later fix the flaky login test")
    changes = {"prompt": text, "cwd": session.cwd, "agent": "pi"}
    change = later.add(session.store, changes, now, actor=session.actor())
    name = change.job.id
    undo = f"It starts a new session, which knows nothing of this one. /tick delete {name} takes it back."
    return "\n".join([f"{name} is in the backlog.", *change.notes, undo])
