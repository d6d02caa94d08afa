"""The runs of one session, read as one transcript."""

import io
import json
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO

lazy from _typeshed import WriteableBuffer

from matins import clock
from matins.model.run import Run
from matins.store import Store, lists, runs
from matins.tui import marks

MOST_EARLIER_TURNS = 20
type Part = str | bytes
"""The path of a transcript, or records to read in place of one."""


def path_of(store: Store, run: Run) -> str | None:
    return run.transcript and os.path.join(store.home, run.transcript)


def earlier_turns(store: Store, run: Run) -> list[Part]:
    """What was said in a run's session before it, each turn under its time."""
    ids = lists.turns_of_session(store, run, MOST_EARLIER_TURNS + 1)
    turns = [turn for run_id in reversed(ids[:MOST_EARLIER_TURNS]) if (turn := runs.get(store, run_id))]
    parts: list[Part] = []
    if len(ids) > MOST_EARLIER_TURNS:
        parts.append(_record("notice", "The session has earlier turns, which are in the job's list of runs."))
    for turn in turns:
        path = path_of(store, turn)
        parts.append(_heading(turn))
        parts.append(path if path and os.path.exists(path) else _record("said", turn.final_text or ""))
        if turn.status != "ok":
            parts.append(_record("notice", f"{turn.outcome}: {turn.error}"))
    return [*parts, _heading(run)] if parts else []


def opened(parts: Sequence[Part]) -> BinaryIO:
    return io.BufferedReader(_Joined(parts))


def _heading(run: Run) -> bytes:
    return _record("notice", f"{clock.local(marks.began(run))}, {run.trigger}")


def _record(kind: str, text: str) -> bytes:
    return json.dumps({"type": f"matins.{kind}", "text": text}).encode() + b"\n"


class _Joined(io.RawIOBase):
    """Several files, end to end. One that has gone counts as empty."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._open, self._at = ExitStack(), 0
        self._files: list[tuple[io.BufferedIOBase, int]] = []
        for part in parts:
            with suppress(FileNotFoundError):
                file = self._open.enter_context(
                    open(part, "rb") if isinstance(part, str) else io.BytesIO(part)
                )
                self._files.append((file, file.seek(0, os.SEEK_END)))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._at, os.SEEK_END: sum(size for _, size in self._files)}
        self._at = origin[whence] + offset
        return self._at

    def readinto(self, buffer: WriteableBuffer) -> int:
        room, at = memoryview(buffer), self._at
        for file, size in self._files:
            if at < size:
                file.seek(at)
                data = file.read(min(len(room), size - at))
                room[: len(data)] = data
                self._at += len(data)
                return len(data)
            at -= size
        return 0

    def close(self) -> None:
        self._open.close()
        super().close()
