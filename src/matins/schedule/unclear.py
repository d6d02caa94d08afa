"""A refusal that lists what the text could mean. Each spelling is tried before it is offered."""

from collections.abc import Callable, Iterable

from matins.errors import BadInput

EXAMPLES = 'schedules look like "30m", "every weekday at 9am", "tomorrow at 17:00" or "0 9 * * 1-5"'
_MOST_SPELLINGS = 6
_MOST_TRIES = 40


class Unclear(BadInput):
    """Each of `spellings` is the whole text, with only the unclear part written another way."""

    def __init__(self, cause: str, spellings: Iterable[str]) -> None:
        self.cause = cause
        self.spellings = tuple(spellings)
        offered = " or ".join(f'"{spelling}"' for spelling in self.spellings)
        advice = f"write {offered}" if offered else EXAMPLES
        super().__init__(
            f"{cause} {advice[0].upper()}{advice[1:]}" if cause[-1] == "?" else f"{cause}; {advice}"
        )


class UnknownWord(Unclear):
    """Its spellings, if it has any, correct a slip of the keyboard."""


def checked[Result](read: Callable[[str], Result], text: str) -> Result:
    """Read a text. If it is unclear, offer only spellings that `read` accepts, one for each meaning."""
    try:
        return read(text)
    except Unclear as refusal:
        waiting = list(refusal.spellings)
        accepted: dict[Result, str] = {}
        for _ in range(_MOST_TRIES):
            if not waiting or len(accepted) == _MOST_SPELLINGS:
                break
            spelling = waiting.pop(0)
            try:
                accepted.setdefault(read(spelling), spelling)
            except Unclear as further:
                waiting[:0] = further.spellings
            except BadInput:
                continue
        raise type(refusal)(refusal.cause, accepted.values()) from None
