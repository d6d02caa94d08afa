"""A run as a row, and as JSON for a queue. Fields at their defaults are left out of the JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from matins.model.run import Run
lazy from matins.model.worktree import Worktree

type Json = dict[str, Any]

RUN_COLUMNS = Run._fields[: Run._fields.index("answered")]
REMOTE = "remote "
"""Goes before the stored status of a queue's open run, so that this machine's engine never sees it."""

_DETAILS = {name: Run._field_defaults[name] for name in Run._fields[len(RUN_COLUMNS) :]}
# The fields of a run's parts are stored side by side, so their names must differ.
_PARTS: dict[str, Any] = {name: usual for name, usual in _DETAILS.items() if hasattr(usual, "_fields")}
_PART_OF = {field: name for name, usual in _PARTS.items() for field in usual._fields}


def details_of(run: Run) -> Json:
    details: Json = {}
    for (name, usual), value in zip(_DETAILS.items(), run[len(RUN_COLUMNS) :], strict=True):
        if value != usual:
            details |= _changed(value, usual) if name in _PARTS else {name: value}
    return details | {"worktree": run.worktree._asdict()} if run.worktree else details


def with_details(run: Run, details: Mapping[str, Any]) -> Run:
    """A name that this version does not know is passed over, as a newer worker may send one."""
    fields: Json = {}
    for name, value in details.items():
        if part := _PART_OF.get(name):
            fields[part] = fields.get(part, _PARTS[part])._replace(**{name: _frozen(value)})
        elif name in _DETAILS:
            fields[name] = _frozen(value)
    if worktree := fields.get("worktree"):
        fields["worktree"] = Worktree(**{k: _frozen(v) for k, v in worktree.items() if k in Worktree._fields})
    return run._replace(**fields)


def run_row(run: Run) -> tuple[object, ...]:
    details = details_of(run)
    return *run[: len(RUN_COLUMNS)], json.dumps(details) if details else None


def run_of(row: Sequence[Any]) -> Run:
    """After the columns come the details, and what format 1 kept of the same beside them."""
    run = Run(*row[:-2])
    if row[5].startswith(REMOTE):
        run = run._replace(status=row[5].removeprefix(REMOTE))
    for text in filter(None, row[-2:]):
        run = with_details(run, {k: v for k, v in json.loads(text).items() if k not in _PARTS})
    return run


def _changed(part: Any, usual: Any) -> Json:
    return {
        name: value
        for name, value, default in zip(part._fields, part, usual, strict=True)
        if value != default
    }


def _frozen(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) else value
