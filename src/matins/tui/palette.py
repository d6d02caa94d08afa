"""What the command palette offers: every key of the open page, and every job by its name."""

from collections.abc import Iterator
from functools import partial
from typing import cast

from textual.app import SystemCommand
from textual.command import Hit, Hits, Provider
from textual.screen import Screen

from matins.store import lists
from matins.tui.header import TABS
lazy from matins.tui.app import Matins


def commands(app: Matins, screen: Screen[object]) -> Iterator[SystemCommand]:
    named = set()
    for node, binding, _, tooltip in screen.active_bindings.values():
        name = (
            f"Go to {binding.description}"
            if binding.description in TABS
            else binding.description.capitalize()
        )
        if (
            node in (screen, app)
            and name
            and name not in named
            and binding.action not in ("command_palette", "quit")
        ):
            named.add(name)
            advice = ": ".join(filter(None, (app.get_key_display(binding), tooltip)))
            yield SystemCommand(name, advice, partial(app.run_action, binding.action, node))


class JobFinder(Provider):
    async def search(self, query: str) -> Hits:
        app, matcher = cast("Matins", self.app), self.matcher(query)
        for key, name in lists.job_names(app.store):
            if score := matcher.match(name):
                yield Hit(score, matcher.highlight(name), partial(app.show_job, key), help="Open this job")
