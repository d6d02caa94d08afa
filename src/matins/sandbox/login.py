"""Keeps an agent's login and its copy in the sandbox in step.

A provider may accept each refresh token once, so a login renewed on one side must reach the other at once.
Only tokens and their dates are carried out: a login file can also name a command, which would run outside.
"""

import json
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
lazy import fcntl

from matins import clock, home

_EXPIRY = ("expiresAt", "expiry_date", "expires")
_RENEWED = (
    *_EXPIRY,
    *"accessToken refreshToken refreshTokenExpiresAt access_token refresh_token id_token last_refresh".split(),
    *("access", "refresh", "expires_at"),
)
_MOST_BYTES = 1024 * 1024
_LOOK_SECONDS = 0.2
_TURN_SECONDS = 15
_DUE_MS = 5 * clock.MINUTE


@contextmanager
def kept_in_step(real: str, copy: str, record: str) -> Iterator[None]:
    """`record` is for `after_death`, and must be out of the sandbox's reach."""
    if not os.path.isfile(real):
        yield
        return
    with ExitStack() as turn:
        if _is_due(_read(real)):
            _wait_for_turn(real, turn)
        pair, ended, mutex = _Pair(real, copy, record), threading.Event(), threading.Lock()

        def follow() -> None:
            began = time.monotonic()
            while True:
                with mutex:
                    if ended.is_set():
                        return
                    with suppress(OSError):  # The last try, below, reports it.
                        pair.exchange()
                    if not _is_due(pair.agreed) or time.monotonic() - began > _TURN_SECONDS:
                        turn.close()
                time.sleep(_LOOK_SECONDS)

        threading.Thread(target=follow, daemon=True).start()
        try:
            yield
        finally:
            with mutex:
                ended.set()
                try:
                    pair.exchange()
                finally:
                    os.close(pair.folder)
                with suppress(FileNotFoundError):
                    os.remove(record)


def after_death(record: str) -> None:
    """The agent may have renewed its login after the runner died."""
    real, copy, agreed = _read(record) or ("", "", None)
    if real and os.path.realpath(copy) == copy:
        os.close(_Pair(real, copy, record, agreed).folder)


def renewed(kept: Any, before: Any, after: Any, key: str = "") -> Any:
    """`kept`, with the tokens that changed from `before` to `after` and that it has not changed itself."""
    if isinstance(kept, dict) and isinstance(before, dict) and isinstance(after, dict):
        if any(kept.get(name) != before.get(name) for name in _RENEWED):
            return kept
        return {name: renewed(value, before.get(name), after.get(name), name) for name, value in kept.items()}
    is_token = isinstance(kept, str) and isinstance(after, str) and after[:1] not in ("", "!")
    is_date = isinstance(kept, int | float) and isinstance(after, int | float) and 0 < after < 1e15
    return after if key in _RENEWED and (is_token or is_date) else kept


class _Pair:
    def __init__(self, real: str, copy: str, record: str, agreed: Any = None) -> None:
        self.real, self.name = os.path.realpath(real), os.path.basename(copy)
        self.copy, self.record, self.agreed = copy, record, agreed
        # Held open, so that a link put in its place leads nowhere.
        self.folder = os.open(home.make(os.path.dirname(copy)), os.O_RDONLY)
        self.exchange()

    def exchange(self) -> None:
        outside, inside = _read(self.real), _read(self.name, self.folder)
        if outside is None:
            return
        if (merged := renewed(outside, self.agreed, inside)) != outside:
            home.write(self.real, json.dumps(merged, indent=2))
        if outside != self.agreed:
            draft = f"{self.name}.{os.urandom(8).hex()}"
            with open(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self.folder), "w"
            ) as file:
                json.dump(merged, file)
            os.replace(draft, self.name, src_dir_fd=self.folder, dst_dir_fd=self.folder)
        before, self.agreed = self.agreed, merged
        if merged != before:
            home.write(self.record, json.dumps([self.real, self.copy, merged]))


def _read(path: str, folder: int | None = None) -> Any:
    """None while it is absent or half written."""
    if sys.platform != "win32":
        flags = os.O_RDONLY if folder is None else os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        with (
            suppress(OSError, ValueError, RecursionError),
            open(os.open(path, flags, dir_fd=folder), "rb") as file,
        ):
            return json.loads(file.read(_MOST_BYTES) or b"")
    return None


def _is_due(login: Any) -> bool:
    if not isinstance(login, dict):
        return False
    dates = [value for name, value in login.items() if name in _EXPIRY and isinstance(value, int | float)]
    return any(0 < date < clock.now() + _DUE_MS for date in dates) or any(map(_is_due, login.values()))


def _wait_for_turn(real: str, turn: ExitStack) -> None:
    """Jobs that start together would each renew the login, and all but the first would be logged out."""
    if sys.platform != "win32":
        handle = os.open(os.path.dirname(real), os.O_RDONLY)
        turn.callback(os.close, handle)
        began = time.monotonic()
        while _is_due(_read(real)) and time.monotonic() - began < 2 * _TURN_SECONDS:
            with suppress(BlockingIOError):
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return
            time.sleep(_LOOK_SECONDS)
