"""What jobs owe, and why it waits."""

from collections.abc import Callable
from functools import partial

from rich.console import RenderableType
from rich.text import Text
from textual.binding import Binding

from matins import clock, plain
from matins.errors import Failure
from matins.model.item import Item
from matins.model.job import Job
from matins.model.run import Run
from matins.service import manual, owed
from matins.store import Store, items, lists
from matins.tui import actions
from matins.tui.actions import RUN_KEYS, JobPage, in_footer
from matins.tui.page import SEARCH, Listing
from matins.tui.text import Prose, brief, put
from matins.tui.widgets import PREVIEW_CHARACTERS, Column


class Queue(Listing[str], JobPage):
    EMPTY = "Nothing is owed."
    BINDINGS = [
        Binding("enter", "open", "its job"),
        Binding("t", "try_now", "try now", tooltip="Run what was set aside, or waits to be tried again"),
        Binding("ctrl+d", "drop", "drop"),
        *in_footer(tuple(key for key in RUN_KEYS if key.action in ("list_runs", "show_job"))),
        SEARCH,
    ]
    _item: Item | None = None

    def heading(self) -> Text:
        return self.titled("Queue", f"{len(self.rows):,} owed")

    def load(self) -> None:
        self._longest = lists.longest_name(self.store)
        self._on_queues = {item.id: item for item in self.app.pull.owed}
        words = self.words.lower()
        remote = [
            each.id for each in self._on_queues.values() if words in f"{each.job_id} {each.key}".lower()
        ]
        self.show(lists.owed_ids(self.store, self.words) + remote)

    def columns(self, width: int) -> list[Column]:
        return [
            Column("JOB", max(3, min(self._longest, width // 5))),
            Column("ITEM", max(17, width // 5)),
            Column("OWED FOR", 8, right=True),
            Column("WAITS FOR", 9),
            Column("WHY"),
        ]

    def cells(self, row: str) -> list[Text]:
        if not (item := self._get(row)):
            return []
        return [
            put(item.job_id),
            brief(_name(item)),
            put(plain.span(self.app.now - item.since)),
            put(item.wait, "bold red" if item.state == "aside" else "yellow"),
            brief(self._why(item)),
        ]

    def choose(self, row: str | None) -> None:
        self._item = item = self._get(row or "")
        self.view(item.job_key if item else None)
        if item:
            said: list[RenderableType] = [Prose(self._why(item), "yellow")]
            for data in item.data[:5]:
                said += ["", put(data.source, "dim"), Prose(data.text[:PREVIEW_CHARACTERS].strip())]
            self.preview(f"{item.job_id}: {_name(item)}", *said)

    def offers(self, action: str) -> bool:
        if action not in ("try_now", "drop"):
            return super().offers(action)
        item = self._item
        return bool(self.job and item and (action == "drop" or item.state == "aside" or item.attempt > 1))

    def action_open(self) -> None:
        if self.job:
            self.action_show_job()

    def action_try_now(self) -> None:
        job, item = self._job, self._item
        assert item
        if item.state == "owed":
            self._launch(job, lambda store: manual.retry(store, job, item.run_id, clock.now()))
            return
        # What was set aside has no run to name, and is all tried together.
        shown = self._alike(item, lambda each: each.state == "aside")

        def retry(store: Store) -> Run:
            _require_unchanged(store, job, shown, lambda each: each.state == "aside")
            return manual.retry(store, job, None, clock.now())

        launch = partial(self._launch, job, retry)
        if len(shown) > 1:
            self.app.confirm(f"Run all {len(shown):,} items of {job.id} that were set aside?", launch)
        else:
            launch()

    def action_drop(self) -> None:
        job, item = self._job, self._item
        assert item
        # The core drops by key, which a file's new change shares with an earlier one that is tried again.
        shown = self._alike(item, lambda each: each.key == item.key)

        def drop(store: Store) -> None:
            _require_unchanged(store, job, shown, lambda each: each.key == item.key)
            owed.drop(store, actions.name_of(store, job), item.key, clock.now())

        def dropped(_: None) -> None:
            self.app.say(f"Dropped {_name(item)} of {job.id}. t on its record, under Runs, tries it again.")

        others = f" All {len(shown):,} items with its key go." if len(shown) > 1 else ""
        self.app.confirm(
            f"Drop {_name(item)} of {job.id}?{others}",
            partial(self.app.background.change, "Dropping", drop, dropped),
        )

    def _alike(self, item: Item, is_meant: Callable[[Item], bool]) -> set[str]:
        every = items.of_job(self.store, item.job_key, "owed", "aside")
        return {item.id, *(each.id for each in every if is_meant(each))}

    def _get(self, item_id: str) -> Item | None:
        return self._on_queues.get(item_id) or items.get(self.store, item_id)

    def _why(self, item: Item) -> str:
        why = item.why or "it is about to start"
        if item.wait in ("retry", "network") and item.not_before > self.app.now:
            return f"{why}; the next try is at {clock.local(item.not_before, '%H:%M:%S')}"
        return why


def _require_unchanged(store: Store, job: Job, shown: set[str], is_meant: Callable[[Item], bool]) -> None:
    if {each.id for each in owed.listed(store, actions.name_of(store, job)) if is_meant(each)} != shown:
        raise Failure(f"what {job.id} owes has changed since it was shown; look at it again")


def _name(item: Item) -> str:
    is_slot = item.kind == "slot" and item.due_at
    name = f"slot of {clock.local(item.due_at or 0, '%a %H:%M')}" if is_slot else plain.line(item.key, 80)
    return f"{name} in {item.folder}" if item.folder else name
