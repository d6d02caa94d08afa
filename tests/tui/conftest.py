import asyncio
import inspect
import time
from contextlib import asynccontextmanager

import pytest
from textual import events

from matins import clock
from matins.service import operations
from matins.tui.app import Matins
from scripts.screenshot import drawn

KEYS = {"\t": "tab", "\n": "enter", "\b": "backspace", " ": "space"}
KEYS |= {"/": "slash", "?": "question_mark", "!": "exclamation_mark"}
CHARACTERS = {"space": " "}


def pytest_pyfunc_call(pyfuncitem):
    if inspect.iscoroutinefunction(test := pyfuncitem.obj):
        asyncio.run(test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}))
        return True
    return None


class User:
    """Sees what Textual would send to the terminal."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return ["".join(each.text for each in line).rstrip() for line in drawn(self.app)]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def has(self, text):
        """Wherever the lines break."""
        return " ".join(text.split()) in " ".join(self.screen.split())

    async def until(self, condition, seconds=90):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, f"waited in vain\n{self.screen}"
            await asyncio.sleep(0.02)

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.has, filter(None, texts))))

    async def press(self, *keys, sees=""):
        """In one burst, as over a slow link."""
        for key in keys:
            self.app.post_message(
                events.Key(KEYS.get(key, key), CHARACTERS.get(key, key if len(key) == 1 else None))
            )
        await self.pilot.pause()
        await self.sees(sees)

    async def type(self, text, sees=""):
        await self.press(*text, sees=sees)

    async def fill(self, **texts):
        """Fields of the open form. A choice is stepped with spaces."""
        for key, text in texts.items():
            await self.app.page.go_to(key)
            await self.type("\b" * len(self.app.page.text_of(key)) + text)

    async def rests(self):
        await self.until(lambda: not self.app.background.pending)
        await self.pilot.pause()


@pytest.fixture
def ui(store):
    @asynccontextmanager
    async def opened(size=(80, 24)):
        async with Matins(store).run_test(size=size) as pilot:
            yield User(pilot)

    return opened


@pytest.fixture
def add(store):
    def made(name, prompt="true", *, enable=False, **changes):
        changes = {"agent": "shell", "when": "daily at 9am", "prompt": prompt} | changes
        return operations.create(store, name, changes, clock.now(), enable=enable).job

    return made
