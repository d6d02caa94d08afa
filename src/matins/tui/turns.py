"""The parts of a chat, as lines."""

import re

from matins import plain
from matins.agents.contract import Event
from matins.model.run import OPEN, Run
from matins.tui import lines, marks, window
from matins.tui.lines import Line, put, wrapped

_PROMPT_LINES = 12
_RESULT_LINES = 5


def of_event(event: Event, width: int, whole: bool) -> list[Line]:
    """With `whole`, nothing is cut short and Markdown is shown as it was written."""
    kind, text = event.kind, event.text
    if kind in window.RAW:
        return wrapped(text.removesuffix("\n"), width, "dim" if kind == "stderr" else "")
    if kind == "said":
        return [[], *answer(text.strip(), width, whole)]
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


def answer(text: str, width: int, as_written: bool) -> list[Line]:
    if as_written:
        return wrapped(text, width)
    from matins.tui import markdown

    return markdown.rendered(text, width)


def facts(run: Run, now: int) -> Line:
    found = [marks.took(run, now)]
    if run.tokens is not None:
        got = run.output_tokens or 0
        cached = f" ({plain.amount(run.cache_read_tokens)} cached)" if run.cache_read_tokens else ""
        found.append(f"↑{plain.amount(run.tokens - got)}{cached} ↓{plain.amount(got)}")
    if run.cost is not None:
        found.append(plain.dollars(run.cost, run.estimated))
    return marks.outcome(run) + put("".join(f"  {each}" for each in found if each))


def remarks(run: Run, width: int) -> list[Line]:
    """What the record has to say beyond the transcript."""
    said = wrapped(run.error, width, "red" if run.status == "failed" else "") if run.error else []
    notes = [f"refused: {', '.join(run.denied)}"] if run.denied else []
    if unusual := run.unusual:
        notes.append(f"it used {unusual:g} times its usual tokens")
    if (worktree := run.worktree) and worktree.diffstat:
        notes.append(f"branch {worktree.branch}: {worktree.diffstat}")
    if run.status in OPEN and run.status != "running":
        notes.append("it has not started yet")
    for note in (*notes, *run.notes):
        said += wrapped(note, width, "yellow")
    return said


def glimpse(run: Run, width: int, height: int) -> list[Line]:
    """The start of what came of a run."""
    said = remarks(run, width)
    if run.final_text and len(said) < height:
        said += answer(run.final_text[: min(width * height, 1500)].strip(), width, run.agent == "shell")
    return lines.sized([line for line in said if height > 4 or lines.text_of(line).strip()], height)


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
