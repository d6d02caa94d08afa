"""Open proposals, each with its diff beside the answer of the run that made it."""

from functools import partial

from rich.console import Group, RenderableType
from rich.highlighter import Highlighter
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal
from textual.widgets import Log, Static

from matins import clock, plain
from matins.errors import Failure
from matins.model.proposal import Proposal
from matins.service import proposals as deciding
from matins.store import Store, proposals, runs
from matins.tui import marks
from matins.tui.actions import RUN_KEYS, JobPage, in_footer
from matins.tui.dialogs import Ask
from matins.tui.page import SEARCH, Listing
from matins.tui.text import Prose, brief, put
from matins.tui.widgets import SCROLLING, Column, Pane, harmless

_MOST_DIFF_LINES = 20_000
_MOST_LINE_CHARACTERS = 2000
_ASK_REMOTES_MILLISECONDS = 5 * clock.MINUTE
_CHECKS = {"passed": ("✓ passed", "green"), "failed": ("✗ failed", "bold red"), None: ("none", "dim")}
_DIFF_STYLES = {
    "diff --git": "bold",
    "--- a/": "dim",
    "+++ b/": "dim",
    "@@": "cyan",
    "+": "green",
    "-": "red",
}


class _DiffColours(Highlighter):
    def highlight(self, text: Text) -> None:
        text.stylize(
            next((style for start, style in _DIFF_STYLES.items() if text.plain.startswith(start)), "")
        )


class Diff(Log, inherit_bindings=False):
    BINDINGS = [
        *SCROLLING,
        Binding("left", "scroll_left", "left", show=False),
        Binding("right", "scroll_right", "right", show=False),
    ]

    def __init__(self) -> None:
        super().__init__(highlight=True, auto_scroll=False)
        self.highlighter = _DiffColours()


class Review(Listing[str], JobPage):
    EMPTY = "No proposal waits. A job with the option worktree leaves one when its run changes something."
    BINDINGS = [
        Binding("m", "merge", "merge", tooltip="Merge the proposal into its base here. Nothing is pushed"),
        Binding("p", "pull_request", "pr", tooltip="Push the proposal, and open a draft pull request"),
        Binding("ctrl+d", "discard", "discard", tooltip="Delete the proposal's branch"),
        *in_footer(RUN_KEYS, "reply"),
        Binding("space", "page_diff(1)", "scroll"),
        Binding("b", "page_diff(-1)", "scroll back", show=False),
        Binding("d", "whole_diff", "diff", tooltip="Give the diff the whole page"),
        Binding("enter", "open", "chat"),
        Binding("tab", "app.focus_next", "the next pane", show=False),
        Binding("shift+tab", "app.focus_previous", "the pane before", show=False),
        *in_footer((SEARCH,)),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._answer, self._diff = Static(), Diff()
        self._answer_pane = Pane(self._answer, id="answer")
        self._panes = Horizontal(self._answer_pane, self._diff, id="panes")
        self._open: dict[str, Proposal] = {}
        self._problems: dict[str, str | None] = {}
        self._diff_of: tuple[str, str | None, str] | None = None
        self._asked_at = 0

    def below(self) -> ComposeResult:
        yield self._panes

    def heading(self) -> Text:
        return self.titled("Review", f"{len(self._open):,} open")

    def load(self) -> None:
        self._open = {each.id: each for each in proposals.all_open(self.store)}
        words = self.words.lower()
        self.show([each.id for each in self._open.values() if words in " ".join(_searched(each)).lower()])
        if self._open and self.app.now - self._asked_at > _ASK_REMOTES_MILLISECONDS:
            self._asked_at = self.app.now
            self.app.background.ask_remote(lambda store: deciding.review(store, clock.now()), self._reviewed)

    def columns(self, width: int) -> list[Column]:
        longest = max((len(each.job_id) for each in self._open.values()), default=0)
        return [
            Column("JOB", max(3, min(longest, width // 5))),
            Column("CHANGE"),
            Column("CHECK", 8),
            Column("PR", 4),
            Column("FOLDER", width // 6, needs=100),
            Column("ID", 8),
        ]

    def cells(self, row: str) -> list[Text]:
        each = self._open[row]
        return [
            put(each.job_id),
            brief(each.title),
            put(*_CHECKS[each.check]),
            put("open" if each.pr else ""),
            put(plain.folder(each.folder), "dim"),
            put(each.id, "dim"),
        ]

    def choose(self, row: str | None) -> None:
        self._panes.display = row is not None
        if row is None:
            self.view(None)
            self.remove_class("whole-diff")
            return
        proposal = self._open[row]
        self.view(proposal.job_key, runs.get(self.store, proposal.run_id))
        self._answer_pane.border_title = put(f" {proposal.job_id} ")
        self._answer.update(Group(*self._about(proposal)))
        self._diff.border_title = put(f" {proposal.diffstat} ")
        if self._diff_of != (version := _version(proposal)):
            self._diff_of = version
            self._diff.clear().scroll_to(0, 0)
            self._answer_pane.scroll_home()
            self.app.background.read(partial(_diff_lines, proposal), partial(self._show_diff, version))

    def offers(self, action: str) -> bool:
        if action in ("merge", "pull_request", "discard", "page_diff", "whole_diff"):
            return bool(self.rows)
        return super().offers(action) or (action == "back" and self.has_class("whole-diff"))

    def action_open(self) -> None:
        self.app.show_run(self.run)

    def action_back(self) -> None:
        if self.has_class("whole-diff") and not self.app.error:
            self.action_whole_diff()
        else:
            super().action_back()

    def action_page_diff(self, pages: int) -> None:
        self._diff.scroll_relative(y=pages * (self._diff.size.height - 1))

    def action_whole_diff(self) -> None:
        self.toggle_class("whole-diff")
        self.set_focus(self._diff if self.has_class("whole-diff") else self.table)

    def action_merge(self) -> None:
        shown = self._proposal
        is_forced = shown.check == "failed"

        def merge(store: Store) -> Proposal:
            _require_unchanged(store, shown)
            return deciding.merge(store, shown.id, clock.now(), force=is_forced)

        def merged(proposal: Proposal) -> None:
            self.app.say(
                f"Merged {proposal.id} of {proposal.job_id} into {proposal.target}. Nothing was pushed."
            )

        question = f'Merge "{shown.title}" into {shown.target} in {plain.folder(shown.folder)}'
        question += ", though its check failed?" if is_forced else "?"
        if is_forced and shown.remote:  # The core has one `force` for all three.
            question += (
                " That forces it, so it is merged without any commits that a reviewer has pushed,"
                f" and even if it conflicts with {shown.remote}/{shown.target}."
            )
        self.app.confirm(
            question,
            partial(self.app.background.change, f"Merging {shown.id}", merge, merged),
        )

    def action_pull_request(self) -> None:
        shown = self._proposal

        def push(store: Store) -> Proposal:
            _require_unchanged(store, shown)
            return deciding.open_pull_request(store, shown.id, clock.now())

        what = "update its pull request" if shown.pr else "open a draft pull request"
        private = " It may hold commits of yours that you have not published." if shown.private else ""
        self.app.confirm(
            f'Push "{shown.title}" and {what}?{private}',
            partial(
                self.app.background.change, f"Pushing {shown.id}", push, lambda new: self.app.say(f"{new.pr}")
            ),
        )

    def action_discard(self) -> None:
        shown = self._proposal

        def discard(store: Store, because: str) -> deciding.Reviewed:
            _require_unchanged(store, shown)
            return deciding.discard(store, shown.id, because, clock.now())

        def discarded(found: deciding.Reviewed) -> None:
            said = f"Discarded {shown.id} of {shown.job_id}"
            if found.problem:
                raise Failure(f"{said}, but {found.problem}")
            self.app.say(f"{said}.")

        question = f'Discard "{shown.title}"? Give a reason for the job\'s next run, or none'
        self.app.push_screen(Ask(question, discard, discarded))

    @property
    def _proposal(self) -> Proposal:
        return self._open[self.chosen or ""]

    def _about(self, proposal: Proposal) -> list[RenderableType]:
        notes = [Prose(problem, "yellow")] if (problem := self._problems.get(proposal.id)) else []
        where = Prose(
            f"{plain.folder(proposal.folder)}, from {proposal.base}\n{proposal.pr or ''}".strip(), "dim"
        )
        if not self.run:
            return [*notes, where]
        answer = marks.result(self.run._replace(worktree=None))
        return [*notes, marks.facts(self.run, self.app.now), *answer, "", where]

    def _show_diff(self, version: tuple[str, str | None, str], lines: list[str]) -> None:
        if version == self._diff_of:
            self._diff.clear().write_lines(lines)

    def _reviewed(self, found: list[deciding.Reviewed]) -> None:
        self._problems = {each.proposal.id: each.problem for each in found}
        self.app.reload()


def _searched(proposal: Proposal) -> tuple[str, ...]:
    return proposal.id, proposal.job_id, proposal.title, proposal.folder


def _version(proposal: Proposal) -> tuple[str, str | None, str]:
    return proposal.id, proposal.tip, proposal.base_commit


def _require_unchanged(store: Store, shown: Proposal) -> None:
    """A decision is about the diff that was on the screen."""
    if deciding.find(store, shown.id, clock.now()).tip != shown.tip:
        raise Failure(f"proposal {shown.id} has changed since it was shown; look at it again")


def _diff_lines(proposal: Proposal, store: Store) -> list[str]:
    try:
        lines = deciding.patch(store, proposal).split("\n")
    except Failure as error:
        lines = f"The diff cannot be read: {error}".split("\n")
    shown = [
        harmless(line.removesuffix("\r")[:_MOST_LINE_CHARACTERS])
        + ("…" if len(line) > _MOST_LINE_CHARACTERS else "")
        for line in lines[:_MOST_DIFF_LINES]
    ]
    if len(lines) > _MOST_DIFF_LINES:
        shown.append(f'… {len(lines) - _MOST_DIFF_LINES:,} more lines; "matins diff {proposal.id}" shows all')
    return shown
