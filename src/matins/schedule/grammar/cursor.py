"""A place among the words of a phrase."""

from matins.schedule.source import Source
from matins.schedule.words import Word

_NONE = Word("", 0, "")


class Cursor:
    def __init__(self, source: Source, words: list[Word]) -> None:
        self.source = source
        self.words = words
        self.at = 0

    def word(self, ahead: int = 0) -> Word:
        index = self.at + ahead
        return self.words[index] if 0 <= index < len(self.words) else _NONE

    def peek(self, ahead: int = 0) -> str:
        """A word's kind, which is empty past either end."""
        return self.word(ahead).kind

    def is_unit(self, size: int, ahead: int = 0) -> bool:
        return self.word(ahead)[:2] == ("unit", size)

    def take(self, *kinds: str) -> Word | None:
        """The next word, if it is of one of these kinds."""
        if self.peek() not in kinds:
            return None
        self.at += 1
        return self.word(-1)

    def take_run(self, *kinds: str) -> bool:
        """The next words, if they are of these kinds in this order."""
        if any(self.peek(ahead) != kind for ahead, kind in enumerate(kinds)):
            return False
        self.at += len(kinds)
        return True

    def take_text(self, text: str) -> bool:
        wanted = text.split()
        if any(self.word(ahead).text != word for ahead, word in enumerate(wanted)):
            return False
        self.at += len(wanted)
        return True

    def take_unit(self, size: int) -> bool:
        return self.is_unit(size) and bool(self.take("unit"))

    def skip(self, *kinds: str) -> None:
        while self.take(*kinds):
            pass

    def has(self, *kinds: str) -> bool:
        return any(word.kind in kinds for word in self.words)

    def since(self, start: int) -> str:
        return " ".join(word.text for word in self.words[start : self.at])

    def naming(self, part: str) -> str:
        return self.source.naming(part)

    def respelled(self, start: int, new: str) -> str:
        """The text with the words that were taken since `start` replaced."""
        return self.source.respelled(self.words[start].start, self.word(-1).end, new)
