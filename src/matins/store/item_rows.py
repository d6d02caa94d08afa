"""An item as a row, and as JSON for a queue. Fields at their defaults are left out of the JSON."""

from collections.abc import Mapping, Sequence
from typing import Any
lazy import json

from matins.model.item import Continuation, Data, Event, Finds, Item

type Json = dict[str, Any]

ITEM_COLUMNS = Item._fields[: Item._fields.index("trigger")]


_BODY = {name: Item._field_defaults[name] for name in Item._fields[len(ITEM_COLUMNS) :]}


def item_json(item: Item) -> Json:
    return dict(zip(ITEM_COLUMNS, item, strict=False)) | _body(item)


def item_from(fields: Mapping[str, Any]) -> Item:
    item = Item(**{name: value for name, value in fields.items() if name in Item._fields})
    going_on = fields.get("continuation")
    return item._replace(
        asked=bool(item.asked),
        listed=bool(item.listed),
        data=_data(item.data),
        siblings=tuple(item.siblings),
        finds=item.finds and _finds(*item.finds),
        continuation=going_on and Continuation._make((*going_on[:3], _data(going_on[3]))),
    )


def item_row(item: Item) -> tuple[object, ...]:
    return *item[: len(ITEM_COLUMNS)], json.dumps(_body(item))


def item_of(row: Sequence[Any]) -> Item:
    return item_from(dict(zip(ITEM_COLUMNS, row, strict=False)) | json.loads(row[-1]))


def _body(item: Item) -> Json:
    return {name: value for name, usual in _BODY.items() if (value := getattr(item, name)) != usual}


def _data(pieces: Sequence[Sequence[Any]]) -> tuple[Data, ...]:
    return tuple(Data(*piece) for piece in pieces)


def _finds(events: Sequence[Sequence[Any]] | None, state: Mapping[str, str], of: str = "") -> Finds:
    return Finds(None if events is None else tuple(Event(*each) for each in events), state, of)
