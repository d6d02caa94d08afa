"""The widget that edits a field: a line, a box of lines, or a choice."""

from typing import Self

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import OptionList, Select, TextArea

from matins import plain
from matins.tui.forms.fields import Field
from matins.tui.text import put
from matins.tui.widgets import LineInput, harmless


class _FocusedAtOnce(Widget):
    def focus(self, scroll_visible: bool = True) -> Self:
        """Textual would do it after the keys that are waiting, which may have moved on to another field."""
        self.screen.set_focus(self, scroll_visible)
        return self


class PromptInput(TextArea, _FocusedAtOnce):
    def __init__(self, text: str, rows: int) -> None:
        super().__init__(text, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False
        self.styles.height = self.styles.min_height = rows

    def refill(self, text: str, rows: int) -> None:
        self.styles.height = self.styles.min_height = rows
        self.load_text(text)
        self.move_cursor(self.document.end)

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def render_line(self, y: int) -> Strip:
        strip = super().render_line(y)
        safe = Strip(Segment(harmless(part.text), part.style) for part in strip)
        return safe.adjust_cell_length(strip.cell_length)


class Choice(Select[str], _FocusedAtOnce, inherit_bindings=False):
    """The empty text leaves the option at its default."""

    BINDINGS = [Binding("space", "step", "next choice"), Binding("enter", "show_overlay", "list")]

    def __init__(self, field: Field) -> None:
        super().__init__(self._offer(field), value=field.text, allow_blank=False, compact=True)

    def refill(self, field: Field) -> None:
        self.set_options(self._offer(field))
        self.value = field.text
        # The same value may have another label now.
        self.mutate_reactive(Select.value)  # type: ignore[misc]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.expanded

    def on_mount(self, event: events.Mount) -> None:
        if not self.query("#label"):  # Textual mounts no more once the app is closing, and would look for it.
            event.prevent_default()

    def on_select_changed(self) -> None:
        self.set_class(not self.value, "unset")

    def action_show_overlay(self) -> None:
        super().action_show_overlay()
        self.screen.set_focus(self.query_one(OptionList))

    def action_step(self) -> None:
        self.value = self._choices[(self._choices.index(str(self.value)) + 1) % len(self._choices)]

    def _offer(self, field: Field) -> list[tuple[Text, str]]:
        self._choices = list(dict.fromkeys((*field.choices, field.text)))
        return [(put(choice or field.hint), choice) for choice in self._choices]


type Editor = LineInput | PromptInput | Choice


def of_field(field: Field, rows_if_tall: int) -> Editor:
    editor: Editor
    if field.choices:
        editor = Choice(field)
    elif field.tall:
        editor = PromptInput(field.text, rows_if_tall)
    else:
        editor = LineInput(field.text, field.hide, field.hint)
    return editor.add_class("editor")


def refill(editor: Editor, field: Field, rows_if_tall: int) -> None:
    """As if it were made anew, for a field of the same option."""
    if isinstance(editor, Choice):
        editor.refill(field)
    elif isinstance(editor, PromptInput):
        editor.refill(field.text, rows_if_tall)
    else:
        editor.value, editor.placeholder = field.text, plain.line(field.hint)
        editor.cursor_position = len(field.text)


def text_in(editor: Editor) -> str:
    return editor.text if isinstance(editor, PromptInput) else str(editor.value)
