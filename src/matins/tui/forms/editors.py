"""The widget that edits a field: a line, a box of lines, or a choice."""

from typing import Self

from rich.segment import Segment
from textual.binding import Binding
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import OptionList, Select, TextArea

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
        self._choices = list(dict.fromkeys((*field.choices, field.text)))
        labelled = [(put(choice or field.hint), choice) for choice in self._choices]
        super().__init__(labelled, value=field.text, allow_blank=False, compact=True)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not self.expanded

    def on_select_changed(self) -> None:
        self.set_class(not self.value, "unset")

    def action_show_overlay(self) -> None:
        super().action_show_overlay()
        self.screen.set_focus(self.query_one(OptionList))

    def action_step(self) -> None:
        self.value = self._choices[(self._choices.index(str(self.value)) + 1) % len(self._choices)]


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


def text_in(editor: Editor) -> str:
    return editor.text if isinstance(editor, PromptInput) else str(editor.value)
