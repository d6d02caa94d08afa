"""The two ways in which an operation fails. Each carries a message fit to show as it is."""

lazy import difflib
lazy from collections.abc import Iterable

TYPE_CHECKING = False


class Failure(Exception):
    """The request was sound and could not be carried out."""

    exit_status = 1


class BadInput(Failure):
    """The request itself was wrong, and nothing was changed."""

    exit_status = 2


def quote(value: str) -> str:
    """A user's value as it appears inside a message: quoted, on one line, never long."""
    shown = value if len(value) <= 120 else value[:117] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) + '"'


def suggest(value: str, known: Iterable[str]) -> str:
    """A clause that names the nearest known word, or nothing."""
    near = difflib.get_close_matches(value[:100].lower(), list(known), n=1)
    return f'; did you mean "{near[0]}"?' if near else ""
