"""A line of a transcript as events."""

from collections.abc import Sequence
from typing import Any, get_args

from matins import agents
from matins.agents.contract import Event
from matins.execute import jsonline

LONGEST_LINE = 5 * 1024 * 1024
_OURS: dict[str, Any] = {"matins." + kind: kind for kind in get_args(Event.__annotations__["kind"])}


def decode(line: bytes, agent: str | None) -> Sequence[Event]:
    """One line of a transcript. An imported one may have plain lines of standard error."""
    record = jsonline.decode(line)
    if record is None:
        return [Event("stderr", line[:2000].decode(errors="replace").rstrip("\n") + "\n")]
    kind = record.get("type")
    if isinstance(kind, str) and kind.startswith("matins."):
        return [Event(_OURS[kind], str(record.get("text")))] if kind in _OURS else ()
    return agents.stream(agent).view(record) if agent in agents.NAMES and agent else ()
