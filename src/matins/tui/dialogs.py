"""Questions, asked at the foot of the page that they are about."""

from collections.abc import Callable

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalGroup
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from matins.store import Store
from matins.tui.header import Messages
from matins.tui.text import Prose
from matins.tui.widgets import Keys, LineInput
lazy from matins.tui.app import Matins


class Dialog(ModalScreen[None], inherit_bindings=False):
    app: Matins
    BINDINGS = [
        Binding("up", "move_page('up')", show=False),
        Binding("down", "move_page('down')", show=False),
        Binding("pageup", "move_page('pageup')", show=False),
        Binding("pagedown", "move_page('pagedown')", show=False),
    ]

    def __init__(self, question: str, line: LineInput | None = None) -> None:
        super().__init__()
        self.messages, self._question, self._line = Messages(), question, line

    def compose(self) -> ComposeResult:
        with VerticalGroup():
            yield Static(Prose(self._question, "bold"))
            if self._line:
                yield self._line
            yield self.messages
        yield Keys()

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = False

    def action_cancel(self) -> None:
        self.app.close(self)
        self.app.clear_error()

    async def action_move_page(self, key: str) -> None:
        if bound := self.app.page.active_bindings.get(key):
            await self.app.run_action(bound.binding.action, bound.node)


class Confirm(Dialog):
    BINDINGS = [Binding("y", "agree", "yes"), Binding("n,escape", "cancel", "no")]

    def __init__(self, question: str, do: Callable[[], object]) -> None:
        super().__init__(question)
        self._do = do

    def action_agree(self) -> None:
        self.app.close(self)
        self._do()


class Prompt(Dialog):
    """For a line of text. `typed` is told of each change, and is given an empty text on a cancel."""

    BINDINGS = [Binding("enter", "answer", "done", priority=True), Binding("escape", "cancel", "cancel")]

    def __init__(
        self,
        question: str,
        line: LineInput | None = None,
        *,
        typed: Callable[[str], object] = str,
        answered: Callable[[str], object] = str,
    ) -> None:
        self.line = line or LineInput()
        super().__init__(question, self.line)
        self._typed, self._answered = typed, answered

    def on_input_changed(self, event: Input.Changed) -> None:
        with self.app.reporting():
            self._typed(event.value)

    def action_answer(self) -> None:
        self.app.close(self)
        self._answered(self.line.value)

    def action_cancel(self) -> None:
        super().action_cancel()
        self._typed("")


class Ask[Result](Prompt):
    """For a line of text that a change needs. If the change fails, the question is still there with what was typed."""

    def __init__(
        self,
        question: str,
        work: Callable[[Store, str], Result],
        then: Callable[[Result], object],
        line: LineInput | None = None,
    ) -> None:
        super().__init__(question, line)
        self._work, self._then, self._is_working = work, then, False

    def action_answer(self) -> None:
        if not self._is_working:
            self._is_working, answer = True, self.line.value
            self.app.background.change(
                "Working", lambda store: self._work(store, answer), self._done, self._failed
            )

    def _done(self, result: Result) -> None:
        self.app.close(self)
        self._then(result)

    def _failed(self, error: Exception) -> None:
        self._is_working = False
        self.app.fail(error)
