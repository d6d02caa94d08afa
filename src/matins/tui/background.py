"""Slow calls, made on other threads so that keys are answered meanwhile."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any

from matins.errors import Failure
from matins.store import Error, Store
lazy from matins.tui.app import Matins

FAULTS = (Failure, Error, OSError)
"""What is told to the user. Anything else is a bug."""


class Background:
    def __init__(self, app: Matins) -> None:
        self._app = app
        self.pending: list[str] = []
        """The changes that are under way, in words. One that is not worth a mention is empty."""
        self._is_exiting = False
        self._reading: Future[Any] | None = None
        # One thread makes the changes, so that they happen in the order of the keys.
        self._writer, self._reader, self._remote = (ThreadPoolExecutor(1) for _ in range(3))

    @property
    def doing(self) -> str:
        return next(filter(None, self.pending), "")

    def change[Result](
        self,
        doing: str,
        work: Callable[[Store], Result],
        then: Callable[[Result], object] = lambda _: None,
        failed: Callable[[Exception], object] | None = None,
    ) -> None:
        app = self._app

        async def finish(future: Future[Result]) -> None:
            try:
                result = await asyncio.wrap_future(future)
                app.reload()
                then(result)
            except FAULTS as error:
                (failed or app.fail)(error)
            self.pending.remove(doing)
            app.show_messages()
            if self._is_exiting and not self.pending:
                app.exit()

        self.pending.append(doing)
        if doing:
            app.clear_error()
        app.run_worker(finish(self._submit(self._writer, work)), description=doing)

    def read[Result](self, work: Callable[[Store], Result], then: Callable[[Result], object]) -> None:
        """It takes the place of a read that has not begun."""
        if self._reading:
            self._reading.cancel()
        self._reading = self._submit(self._reader, work)
        self._app.run_worker(self._pass_on(self._reading, then))

    def ask_remote[Result](self, work: Callable[[Store], Result], then: Callable[[Result], object]) -> None:
        """A read that may wait for the network, and so has a thread of its own."""
        self._app.run_worker(self._pass_on(self._submit(self._remote, work), then))

    def exit_when_done(self) -> None:
        """Once the changes that were asked for are made, unless one fails. Asked twice, it does not wait."""
        if self.pending and not self._is_exiting:
            self._is_exiting = True
        else:
            self._app.exit()

    def stay(self) -> None:
        self._is_exiting = False

    async def _pass_on[Result](self, future: Future[Result], then: Callable[[Result], object]) -> None:
        with self._app.reporting():
            then(await asyncio.wrap_future(future))

    def _submit[Result](self, thread: ThreadPoolExecutor, work: Callable[[Store], Result]) -> Future[Result]:
        def with_own_store() -> Result:
            with closing(Store(self._app.store.home)) as store:
                return work(store)

        return thread.submit(with_own_store)
