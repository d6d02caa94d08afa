"""`--each CMD`: each line that a command prints."""

import json

from matins.model.intake import digest
from matins.model.item import Event, Finds
from matins.sources import Look


def look(given: Look) -> Finds:
    printed = given.run(given.job.spec.each or "").removeprefix("\ufeff")
    return Finds([Event(key := _key(line), line, digest("each", key)) for line in _lines(printed)])


def _lines(printed: str) -> list[str]:
    """A JSON list of objects, as `gh --json` prints, counts as one object to a line."""
    if printed.lstrip().startswith("["):
        listed = _decoded(printed)
        if isinstance(listed, list) and all(isinstance(each, dict) for each in listed):
            return [json.dumps(each, ensure_ascii=False) for each in listed]
    return [line.removesuffix("\r") for line in printed.split("\n") if line.strip()]


def _key(line: str) -> str:
    fields = _decoded(line) if line.lstrip().startswith("{") else None
    own = fields.get("id") if isinstance(fields, dict) else None
    return str(own) if isinstance(own, str | int) else line.strip()


def _decoded(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError, RecursionError:
        return None
