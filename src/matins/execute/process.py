"""One child process of a run, watched from its start until nothing of it is left."""

import os
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple, Protocol

lazy import psutil
lazy from psutil import Process

from matins import clock
from matins.errors import Failure, quote
from matins.execute import tree
from matins.execute.watch import Stop, Watch
lazy from matins import programs

_BEAT = 0.05
_LAST_WORDS = 0.25
"""Seconds for which a child's leftovers may go on writing, as `tee` does."""
_CHUNK = 65536

type Child = subprocess.Popen[bytes]
type _News = queue.Queue[tuple[Callable[[bytes], None], bytes] | None]
type _Letters = queue.SimpleQueue[bytes | None]


class Listener(Protocol):
    outbox: list[bytes | None]
    """For standard input; None closes it."""

    def output(self, chunk: bytes) -> None:
        """An empty chunk is the end."""

    def errors(self, chunk: bytes) -> None: ...

    def beat(self) -> Stop | None:
        """Called many times a second. A stop ends the process."""


class Ended(NamedTuple):
    exit_code: int | None
    stop: Stop | None
    """Why we ended it, if we did."""
    left: Sequence[str] = ()
    """The names of the processes that were still there after it, and were ended too."""


def run(args: Sequence[str], cwd: str, env: Mapping[str, str], watch: Watch, listener: Listener) -> Ended:
    return see_through(start(args, cwd, env, watch), watch, listener)


def start(args: Sequence[str], cwd: str, env: Mapping[str, str], watch: Watch) -> Child:
    child = _start(args, cwd, env)
    watch.place.note_child(child.pid)
    return child


def see_through(child: Child, watch: Watch, listener: Listener) -> Ended:
    # Bounded, so that a child that writes faster than we read waits for us.
    news: _News = queue.Queue(8)
    letters: _Letters = queue.SimpleQueue()
    over = threading.Event()
    threads = [
        _thread(_write, child.stdin, letters),
        _thread(_read, child.stdout, listener.output, news),
        _thread(_read, child.stderr, listener.errors, news),
        _thread(_pulse, news, over),
    ]
    left: list[str] = []
    try:
        stop = _follow(child, news, letters, watch, listener, left)
    finally:
        over.set()
        letters.put(None)
        _sweep(child, watch, left)
    for thread in threads:
        thread.join(2 * _BEAT)
    return Ended(child.poll(), stop, list(dict.fromkeys(left)))


def _follow(
    child: Child, news: _News, letters: _Letters, watch: Watch, listener: Listener, left: list[str]
) -> Stop | None:
    listening: list[Callable[[bytes], None]] = [listener.output, listener.errors]
    stop = None
    sweeper: threading.Thread | None = None
    _post(listener, letters)
    watch.while_waiting()
    alive_at = beaten = time.monotonic()
    while listening or child.poll() is None:
        _post(listener, letters)
        if item := news.get():
            item[0](item[1])
            if not item[1]:
                listening.remove(item[0])
        now = time.monotonic()
        if now - beaten < _BEAT:
            continue
        beaten = now
        if sweeper:
            alive_at = now if sweeper.is_alive() else alive_at
            if now - alive_at > 2:
                break  # A process beyond our reach holds the pipe.
        elif child.poll() is None:
            tree.reap(but=child.pid)
            alive_at, stop = now, watch.beat() or listener.beat()
        # In a thread, because a process may need its output read before it can obey TERM.
        if not sweeper and (stop or now - alive_at > _LAST_WORDS):
            sweeper = _thread(_sweep, child, watch, left)
    if sweeper:
        sweeper.join()
    for hear in listening:
        hear(b"")
    return stop


def _post(listener: Listener, letters: _Letters) -> None:
    while listener.outbox:
        letters.put(listener.outbox.pop(0))


def _start(args: Sequence[str], cwd: str, env: Mapping[str, str]) -> Child:
    pipe, flags = subprocess.PIPE, 0
    if sys.platform == "win32":
        args, flags = programs.direct(args, env), subprocess.CREATE_NO_WINDOW
    try:
        return subprocess.Popen(
            args,
            cwd=cwd,
            env={**env, "PWD": cwd},
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            start_new_session=True,
            creationflags=flags,
        )
    except (OSError, ValueError) as error:
        raise Failure(f"cannot start {quote(args[0])}: {getattr(error, 'strerror', error)}") from None


def _sweep(child: Child, watch: Watch, left: list[str]) -> None:
    """Adds to `left` the name of each process that it ends."""
    watch.let_sleep()
    if not watch.adopts:
        _end(lambda: tree.descendants() + tree.left_by(watch.run_id, {}) + tree.in_session(child.pid), left)
    elif child.poll() is None or tree.reap(but=None):
        _end(tree.descendants, left)
        tree.reap(but=child.pid if child.poll() is None else None)


def _end(find: Callable[[], list[Process]], names: list[str]) -> None:
    def find_and_name() -> list[Process]:
        found = find()
        for process in found:
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.status() != psutil.STATUS_ZOMBIE:
                    names.append(process.name())
        return found

    tree.end(find_and_name)


def _thread(work: Callable[..., object], *args: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=args, daemon=True)
    thread.start()
    return thread


def _pulse(news: _News, over: threading.Event) -> None:
    """Wakes the reader of `news`. A wait with a timeout would too, but under faketime that never ends."""
    began = time.monotonic()
    while not over.is_set():
        with suppress(queue.Full):
            news.put_nowait(None)
        time.sleep(clock.poll_gap(began))


def _read(pipe: IO[bytes], hear: Callable[[bytes], None], news: _News) -> None:
    with pipe, suppress(OSError):
        while chunk := os.read(pipe.fileno(), _CHUNK):
            news.put((hear, chunk))
    news.put((hear, b""))


def _write(pipe: IO[bytes], letters: _Letters) -> None:
    # A child that exits without reading its input has its own story to tell.
    with suppress(OSError), pipe:
        while (letter := letters.get()) is not None:
            rest = memoryview(letter)
            while rest:
                rest = rest[pipe.write(rest) :]
