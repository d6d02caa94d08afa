"""The parts of a chat, as lines."""

import re

from matins.agents.contract import Event
from matins.tui.chat import lines, window
from matins.tui.chat.lines import Line, put, wrapped

_PROMPT_LINES = 12
_RESULT_LINES = 5


def of_event(event: Event, width: int, whole: bool) -> list[Line]:
    """With `whole`, nothing is cut short and Markdown is shown as it was written."""
    kind, text = event.kind, event.text
    if kind in window.RAW:
        return wrapped(text.removesuffix("\n"), width, "dim" if kind == "stderr" else "")
    if kind == "said":
        return [[], *lines.answer(text.strip(), width, as_written=whole)]
    if kind == "prompt":
        return _start(text, width, "cyan", put("> ", "cyan"), _PROMPT_LINES, whole)
    if kind == "result":
        return _start(text, width, "red" if event.failed else "dim", put("  │ ", "dim"), _RESULT_LINES, whole)
    if kind == "denied":
        return _start(f"refused {event.tool}: {text}", width, "yellow", put("  "), 2, whole)
    if kind == "call":
        first, *rest = _start(f"{event.tool} {text}", width, "", put("  "), 3, whole)
        tool, _, given = lines.text_of(first[1:]).partition(" ")
        return [[], put(f"● {tool} ", "bold") + put(given), *rest]
    return [
        [],
        *_start(text, width, "dim italic" if kind == "thought" else "dim", put("· ", "dim"), 3, whole),
    ]


def marked(line: Line, words: str) -> Line:
    if not words or words.lower() not in lines.text_of(line).lower():
        return line
    return [
        piece
        for part in line
        for at, text in enumerate(re.split(f"(?i)({re.escape(words)})", part.text))
        for piece in (put(text, "reverse yellow") if at % 2 else [part._replace(text=text)])
    ]


def _start(text: str, width: int, style: str, margin: Line, most: int, whole: bool) -> list[Line]:
    text = text.strip("\n")
    if whole:
        return wrapped(text, width, style, margin)
    shown = wrapped(text[: width * (most + 1)], width, style, margin)
    if len(shown) <= most + 1 and len(text) <= width * (most + 1):
        return shown
    rest = text.count("\n") + 1 - min(most, text[: width * most].count("\n") + 1)
    return [*shown[:most], margin + put(f"… {rest:,} more lines" if rest > 1 else "… more", "dim")]
