"""A call's arguments, held to its tool's schema."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from matins.errors import BadInput, quote, suggest
from matins.model import options
from matins.tools.definitions import OTHERS

_TYPES = {
    "text": {"type": "string"},
    "number": {"type": "integer"},
    "switch": {"type": "boolean"},
    "list": {"type": "array"},
    "variables": {"type": "object"},
}


def checked(schema: Mapping[str, Any], arguments: object) -> dict[str, Any]:
    """By their names in the schema. A job's options are left for `model.options` to read."""
    if not isinstance(arguments, Mapping | None):
        raise BadInput("the arguments must be an object of names and values")
    fields, pairs = schema["properties"], list((arguments or {}).items())
    if "options" in fields:
        # An option is understood inside `options` and beside it alike.
        fields = {**fields, **{field: _TYPES[option.shape] for field, option in OTHERS.items()}}
        del fields["options"]
        pairs = [
            pair for word, raw in pairs for pair in (_inner(raw) if word == "options" else [(word, raw)])
        ]
    spellings = {_bare(name): name for name in fields}
    given: dict[str, Any] = {}
    for word, raw in pairs:
        name = spellings.get(_bare(word))
        if name is None:
            hint = suggest(word, fields) or f"; this tool takes {', '.join(schema['properties'])}"
            raise BadInput(f"unknown argument {quote(word)}{hint}")
        if name in given:
            raise BadInput(f"{name} is given twice")
        # Some models send null for every argument that they do not mean to give.
        if raw is not None:
            try:
                given[name] = _value(fields[name], raw)
            except BadInput as error:
                raise BadInput(f"{name}: {error}") from None
    if missing := [name for name in schema["required"] if not given.get(name, "").strip()]:
        raise BadInput(f"{' and '.join(missing)} must be given")
    return given


def _inner(raw: object) -> list[tuple[str, Any]]:
    """Some models send an object as its JSON."""
    if isinstance(raw, str) and len(raw) < options.MAX_PROMPT:
        with suppress(ValueError, RecursionError):
            raw = json.loads(raw or "{}")
    if not isinstance(raw, Mapping | None):
        raise BadInput("options must be an object of names and values")
    return list((raw or {}).items())


def _bare(word: str) -> str:
    return word.lower().replace("_", "").replace("-", "")


def _value(field: Mapping[str, Any], raw: object) -> object:
    if field["type"] == "string":
        return options.text_of(raw, options.MAX_PROMPT)
    if field["type"] == "boolean":
        return options.switch(raw)
    if "minimum" in field:
        return options.number(raw, field["minimum"], field.get("maximum", 1_000_000))
    return raw
