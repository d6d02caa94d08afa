"""JSON with comments and trailing commas, as agents keep their settings."""

import json
import re
from typing import Any

_STRING = r'"(?:[^"\\]|\\.)*"'


def loads(text: str) -> Any:
    bare = _blank(_without_comments(text), r",(?=\s*[}\]])")
    return json.loads(bare) if bare.strip() else {}


def adding(text: str, path: tuple[str, ...], value: object) -> str:
    """The text with one more member, first in its object. Every other line stays as it is."""
    if not _without_comments(text).strip():
        text += "{\n}\n"
    bare = _without_comments(text)
    opening, depth, known = bare.index("{"), 1, loads(text)
    while depth < len(path) and path[depth - 1] in known:
        known, opening = known[path[depth - 1]], _member(bare, opening, path[depth - 1])[1]
        depth += 1
    if not isinstance(known, dict):
        raise ValueError(f'"{path[depth - 2]}" is not an object')
    for name in reversed(path[depth:]):
        value = {name: value}
    indent = ("\r\n" if "\r\n" in text else "\n") + "  " * depth
    member = f'\n"{path[depth - 1]}": {json.dumps(value, indent=2)}'.replace("\n", indent)
    return text[: opening + 1] + member + ("," if known else "") + text[opening + 1 :]


def without(text: str, *path: str) -> str:
    """The text less one member, which must be there. Every other line stays as it is."""
    bare = _without_comments(text)
    start = end = value = bare.index("{")
    for name in path:
        start, value, end = _member(bare, value, name)
    before = len(bare[:start].rstrip())
    if comma := re.match(r"\s*,", bare[end:]):
        text = _drop(text, end + comma.end() - 1)
    elif bare[before - 1] == ",":
        text, start, end = _drop(text, before - 1), start - 1, end - 1
    head = text[:start]
    # The line break before it goes too, unless a comment ends there and would swallow what follows.
    if not bare[: len(head.rstrip())].endswith(" ") or re.match(r"[ \t]*\r?\n", text[end:]):
        head = head.rstrip()
    return head + text[end:]


def _drop(text: str, index: int) -> str:
    return text[:index] + text[index + 1 :]


def _member(bare: str, opening: int, name: str) -> tuple[int, int, int]:
    """Where its name starts, and where its value starts and ends."""
    depth, start, value = 0, None, 0
    for token in re.compile(rf"({_STRING})(\s*:\s*)?|[{{}}\[\],]").finditer(bare, opening):
        if depth == 1 and start is not None and token[0] in (",", "}"):
            return start, value, len(bare[: token.start()].rstrip())
        if depth == 1 and token[2] and json.loads(token[1]) == name:
            start, value = token.span()
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
    raise KeyError(name)


def _without_comments(text: str) -> str:
    return _blank(text, r"//[^\r\n]*|/\*[\s\S]*?\*/|\ufeff")


def _blank(text: str, pattern: str) -> str:
    """With spaces for whatever matches outside a string, so that offsets hold."""
    return re.sub(f"({_STRING})|{pattern}", lambda found: found[1] or " " * len(found[0]), text)
