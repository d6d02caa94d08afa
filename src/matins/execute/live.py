"""Live text: what a run's model is writing or its command is printing, before the transcript has it.

The runner keeps the latest of it in one small file beside the run's lock. Nothing of it outlasts the run.
"""

import os
import time
from contextlib import suppress
from typing import Literal, NamedTuple

from matins import home
from matins.model.run import Run
from matins.store import Store
lazy from matins.execute import transcript
lazy from matins.model.mask import Mask

MOST_CHARACTERS = 16384
CUT = "…"
"""Begins a text that has lost its start."""
_GAP_SECONDS = 0.1


class Live(NamedTuple):
    kind: Literal["said", "output"]
    text: str
    """All of the message or the output so far, or its end. Masked, but not yet made plain."""
    after_bytes: int
    """How long the transcript was. A reader that has read more may have the finished text already."""


class Writer:
    """A fault in writing costs the live text, and never the run."""

    def __init__(self, store: Store, run: Run, mask: Mask) -> None:
        self._store, self._run, self._mask = store, run, mask
        self._path = _path(store, run)
        self._written: tuple[str, str, int] | None = None
        self._next_at = 0.0

    def update(self, draft: str, printing: str) -> None:
        """Call it at each beat, with the transcript flushed. A draft comes before a command's output."""
        kind, text = ("said", draft) if draft else ("output", printing)
        if not text:
            self.clear()
            return
        if time.monotonic() < self._next_at:
            return
        self._next_at = time.monotonic() + _GAP_SECONDS
        size = transcript.size(self._store, self._run)
        if (kind, text, size) != self._written:
            with suppress(OSError):
                whole = self._masked(text).encode(errors="replace").decode()
                home.write(self._path, f"{kind} {size}\n{whole}")
                self._written = kind, text, size

    def clear(self) -> None:
        if self._written:
            with suppress(OSError):
                os.remove(self._path)
                self._written = None

    def _masked(self, text: str) -> str:
        """Either end may hold part of a secret: one that is still being written, or one that was cut."""
        shown, _ = self._mask.split(text)
        if text.startswith(CUT):
            shown = CUT + shown[1 + max(map(len, self._mask.secrets), default=0) :]
        return shown if len(shown) <= MOST_CHARACTERS else CUT + shown[1 - MOST_CHARACTERS :]


def read(store: Store, run: Run) -> Live | None:
    try:
        with open(_path(store, run), encoding="utf-8", errors="replace", newline="") as file:
            head, _, text = file.read().partition("\n")
    except OSError:
        return None
    kind, _, size = head.partition(" ")
    return Live("said" if kind == "said" else "output", text, int(size)) if text else None


def _path(store: Store, run: Run) -> str:
    # Not in the scratch folder, which the agent may write in.
    return store.run_lock(run.id).removesuffix(".lock") + ".live"
