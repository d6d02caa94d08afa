"""An agent's answer: what we ask of it, and how it is read."""

import re
from collections.abc import Iterator, Sequence

from matins.model.run import SILENT

FAILED = "[FAILED]"
INSTRUCTIONS = (
    "This is an unattended run, started by the scheduler matins. Nobody can answer a question, so do what "
    "you can and say what is left. Whatever is still running when you finish is ended. "
    "Your last message is the result that the user will read. "
    f"If the task was not done, for whatever reason, begin that message with {FAILED} and say why. "
    f"If all is well and the task gives you nothing to report, answer exactly {SILENT}."
)
# A star or a backtick counts as emphasis only if it touches the marker. "[FAILED](…)" is a link.
_MARKER = r"(?i)(?:#{1,6} +)?[*_`]{0,6}\[FAILED\](?!\()[\s*_`:]*"
_FENCE = r"\s*(`{3,}(?=[^`]*$)|~{3,})"
_WHOLE_BLOCK = r"#{1,6} |[-=*_]{3,}\s*$"
"""A heading or a rule, after which a paragraph begins with no blank line."""


def joined(messages: Sequence[str]) -> str | None:
    """One answer out of a report and what the agent said when a hook had sent it back to work."""
    if len(messages) < 2:
        return messages[0] if messages else None
    split = [_without_notes(message.strip()) for message in messages]
    said = list(dict.fromkeys(words for words, _ in split if words))
    news = [words for words in said if words.strip(" *_`.") != SILENT]
    notes = [notes for _, notes in split if notes]
    return "\n\n".join([*(news or said[:1]), *notes[-1:]])


def failure(answer: str) -> str | None:
    """What follows the marker by which an agent says that it failed. None if no paragraph begins with it."""
    if FAILED not in answer.upper():
        return None
    text = _without_notes(answer.strip())[0].removeprefix(">").lstrip()
    for at in _paragraphs(text):
        if found := re.compile(_MARKER).match(text, at):
            return text[found.end() :]
    return None


def _without_notes(message: str) -> tuple[str, str]:
    """A message, and the block of `--memory` notes that ends it."""
    words, found, notes = message.rpartition("<memory>")
    return (words.rstrip(), found + notes) if found and notes.endswith("</memory>") else (message, "")


def _paragraphs(text: str) -> Iterator[int]:
    """Where the blocks of a Markdown text begin, outside its fenced code."""
    at, fence, may_begin = 0, "", True
    for line in text.splitlines(keepends=True):
        mark = re.match(_FENCE, line)
        if fence:
            fence = "" if mark and mark[1].startswith(fence) and mark[1] == line.strip() else fence
        elif mark:
            fence, may_begin = mark[1], True
        else:
            if may_begin or line.startswith("#"):
                yield at
            may_begin = line.isspace() or bool(re.match(_WHOLE_BLOCK, line))
        at += len(line)
