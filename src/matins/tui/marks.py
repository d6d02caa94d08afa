"""How states, times and amounts look on every page. No state is told by colour alone."""

from collections.abc import Sequence

from rich.console import RenderableType
from rich.text import Text

from matins import clock, plain
from matins.model.budgets import Spent
from matins.model.run import OPEN, Run
from matins.tui.text import Prose, put

_BARS = "▁▂▃▄▅▆▇█"
_LOOKS = {
    "ok": ("✓", "green"),
    "failed": ("✗", "bold red"),
    "running": ("▸", "cyan"),
    "waiting": ("…", "yellow"),
    "enabled": ("", "green"),
    "paused": ("", "yellow"),
    "review": ("", "bold yellow"),
}
_OTHER = ("·", "dim")


def state(word: str) -> Text:
    return put(word, _LOOKS.get(word, _OTHER)[1])


def outcome(run: Run) -> Text:
    mark, style = _LOOKS.get(run.status, _OTHER)
    return put(f"{mark} {run.outcome}" + (f" x{run.slots}" if run.slots > 1 else ""), style)


def outcomes(statuses: Sequence[str]) -> Text:
    return Text.assemble(*(_LOOKS.get(status, _OTHER) for status in statuses))


def sparkline(amounts: Sequence[float | None]) -> Text:
    """From zero, so that a steady job looks steady, and short of the top, so that rows stay apart."""
    most = max((amount or 0 for amount in amounts), default=0)
    return put("".join(_BARS[round(5 * each / most)] if each else " " for each in amounts), "blue")


def chart(amounts: Sequence[int], height: int, thickness: int) -> list[Text]:
    most = max(amounts, default=0) or 1
    eighths = [max(1, round(8 * height * each / most)) if each else 0 for each in amounts]
    return [
        put("".join((" " + _BARS)[min(8, max(0, n - 8 * level))] * thickness + " " for n in eighths), "blue")
        for level in reversed(range(height))
    ]


def moment(instant: int, now: int) -> str:
    if abs(instant - now) < 6 * clock.DAY:
        return clock.local(instant, "%a %H:%M")
    return clock.local(instant, "%Y-%m-%d")


def distance(instant: int, now: int) -> str:
    """To the minute, so that a screen left open has little to draw."""
    minutes = abs(instant - now) // clock.MINUTE
    if not minutes:
        return "in <1m" if instant > now else "just now"
    length = f"{minutes}m" if minutes < 60 else plain.span(minutes * clock.MINUTE)
    return f"in {length}" if instant > now else f"{length} ago"


def began(run: Run) -> int:
    return run.started_at or run.finished_at or run.created_at


def took(run: Run, now: int) -> str:
    started = None if run.status == "skipped" else run.started_at
    return "" if started is None else plain.span((run.finished_at or now) - started)


def spent(amount: Spent) -> str:
    return f"{plain.amount(amount.tokens)} tokens" + (
        f", {plain.dollars(amount.cost)}" if amount.cost else ""
    )


def meter(share: float, width: int, style: str) -> Text:
    full = round(width * min(1, max(0, share)))
    return put("━" * full, style) + put("┄" * (width - full), "dim")


def facts(run: Run, now: int) -> Text:
    found = [took(run, now)]
    if run.tokens is not None:
        got = run.output_tokens or 0
        cached = f" ({plain.amount(run.cache_read_tokens)} cached)" if run.cache_read_tokens else ""
        found.append(f"↑{plain.amount(run.tokens - got)}{cached} ↓{plain.amount(got)}")
    if run.cost is not None:
        found.append(plain.dollars(run.cost, run.estimated))
    return outcome(run) + put("".join(f"  {each}" for each in found if each))


def remarks(run: Run) -> list[Prose]:
    """What the record has to say beyond the transcript."""
    said = [Prose(run.error, "red" if run.status == "failed" else "")] if run.error else []
    notes = [f"refused: {', '.join(run.denied)}"] if run.denied else []
    if run.blocked:
        notes.append(f"the sandbox blocked: {', '.join(run.blocked)}")
    if run.unusual:
        notes.append(f"it used {run.unusual:g} times its usual tokens")
    if run.worktree and (summary := run.worktree.summary()):
        notes.append(summary)
    if run.status in OPEN and run.status != "running":
        notes.append("it has not started yet")
    return said + [Prose(note, "yellow") for note in (*notes, *run.notes)]


def result(run: Run, most_characters: int | None = None) -> list[RenderableType]:
    answer = (run.final_text or "")[:most_characters].strip()
    return [*remarks(run), *([Prose(answer, is_markdown=run.agent != "shell")] if answer else [])]
