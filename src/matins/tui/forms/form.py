"""A page of fields. The first group is open, and each of the others is one line until it is opened."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Collapsible, Label, Static

from matins.errors import Failure
from matins.store import Store
from matins.tui.forms import editors
from matins.tui.forms.fields import Field
from matins.tui.page import Page
from matins.tui.text import Prose, put

type Saver = Callable[[Store], Callable[[], object]]
"""Work for another thread, which gives what to do once it is saved."""


def require_unedited(changes: Mapping[str, object], known: dict[str, Any], stored: Mapping[str, Any]) -> None:
    """A clash is refused once, and is then `known`. Variables are merged by name, so they have none."""
    if clashes := [key for key in changes if key != "env" and known[key] != stored[key]]:
        known.update((key, stored[key]) for key in clashes)
        labels = ", ".join(key.replace("_", "-") for key in clashes)
        raise Failure(f"changed elsewhere since this form opened: {labels}. Ctrl-S again overwrites that")


class Fields(Widget):
    """Labels and editors, side by side."""


class _Scroller(VerticalScroll, can_focus=False, inherit_bindings=False):
    pass


class Group(Collapsible):
    """Its fields are mounted when it is first opened: all of a job's at once would take half a second."""

    BINDINGS = [Binding("space", "toggle_group", "open or close")]

    def __init__(self, heading: str, fields: Sequence[Field]) -> None:
        self.heading, self.fields, self.grid = heading, fields, Fields()
        super().__init__(self.grid)

    def summarise(self, is_set: Callable[[Field], bool]) -> None:
        """The options that are set come first."""
        named = sorted(self.fields, key=lambda field: not is_set(field)) if self.collapsed else []
        names = (put(f"{each.label}*", "green") if is_set(each) else put(each.label, "dim") for each in named)
        self.title = Content.from_rich_text(
            put(f"{self.heading:18}  ", "bold") + Text(" ").join(names)
        ).markup

    def scroll_visible(self, *args: Any, **how: Any) -> None:
        """Textual does this whenever it opens or closes, and a form that starts over stays at its top."""
        if self.has_focus_within:
            super().scroll_visible(*args, **how)

    def action_toggle_group(self) -> None:
        self.collapsed = not self.collapsed


class Form(Page, inherit_bindings=False):
    IS_FORM = True
    AUTO_FOCUS = ".editor"
    BINDINGS = [
        Binding("ctrl+s", "save", "save"),
        Binding("tab,down", "step(1)", "next"),
        Binding("shift+tab,up", "step(-1)", "previous"),
        Binding("pagedown", "step(10)", show=False),
        Binding("pageup", "step(-10)", show=False),
        Binding("escape", "cancel", "cancel"),
    ]

    def __init__(self, first: Sequence[Field], groups: Mapping[str, Sequence[Field]] = {}) -> None:
        super().__init__()
        self._first, self._groups = first, [Group(*group) for group in groups.items()]
        self._fields = {field.key: field for fields in (first, *groups.values()) for field in fields}
        self.editors: dict[str, editors.Editor] = {}
        self._untouched: dict[str, str] = {}
        """What each editor made of its field's text: a box of lines evens out their endings."""
        self._labels: dict[str, Label] = {}
        self._advice, self._is_saving = Static(id="advice"), False

    @property
    def is_free(self) -> bool:
        """Can it be refilled?"""
        return self.is_mounted and not self._is_saving and self not in self.app.opened

    def refill(self, first: Sequence[Field], groups: Mapping[str, Sequence[Field]]) -> None:
        """Start over with the widgets that it has. `first` has no option that it was not made with."""
        self._fields = {field.key: field for fields in (first, *groups.values()) for field in fields}
        self._loaded = None
        for key in (field.key for field in self._first):
            self.editors[key].display = self._labels[key].display = key in self._fields
        for field in first:
            editors.refill(self.editors[field.key], field, self._rows_if_tall)
            self._note_untouched(field)
        self.set_focus(self.editors[first[0].key])
        for group in self._groups:
            if self._is_filled(group):
                for field in group.fields:
                    del self.editors[field.key]
                group.grid.remove_children()
            group.fields, group.collapsed = groups[group.heading], True
            group.summarise(self._is_set)
        self.query_one(_Scroller).scroll_home(immediate=True)

    def saver(self, changes: dict[str, object]) -> Saver:
        raise NotImplementedError

    def under(self, field: Field) -> list[Widget]:
        return []

    def text_of(self, key: str) -> str:
        text = editors.text_in(self.editors[key]) if key in self.editors else None
        return self._fields[key].text if text is None or text == self._untouched[key] else text

    def body(self) -> ComposeResult:
        for group in self._groups:
            group.summarise(self._is_set)
        yield _Scroller(Fields(*self._rows(self._first)), *self._groups, id="fields")
        yield self._advice

    def is_unsaved(self) -> bool:
        return any(self.text_of(key) != field.text for key, field in self._fields.items())

    async def on_collapsible_expanded(self, event: Collapsible.Expanded) -> None:
        assert isinstance(event.collapsible, Group)
        await self._fill(event.collapsible)

    def on_collapsible_collapsed(self, event: Collapsible.Collapsed) -> None:
        assert isinstance(event.collapsible, Group)
        event.collapsible.summarise(self._is_set)

    def on_descendant_focus(self) -> None:
        advice = "Space or Enter opens and closes a group. A star marks an option that is set."
        for key, editor in self.editors.items():
            self._labels[key].set_class(editor.has_focus_within, "chosen")
            if editor.has_focus_within:
                choices = ", ".join(filter(None, self._fields[key].choices))
                advice = ": ".join(filter(None, (self._fields[key].help, choices)))
        self._advice.update(Prose(advice, "cyan"), layout=False)

    def on_input_submitted(self) -> None:
        self.action_step(1)

    def action_step(self, steps: int) -> None:
        chain = self.focus_chain
        at = next((at for at, widget in enumerate(chain) if widget is self.focused), 0)
        self.set_focus(chain[max(0, min(at + steps, len(chain) - 1))])

    def action_cancel(self) -> None:
        if self.app.error:
            self.app.clear_error()
        elif self.is_unsaved():
            self.app.confirm("Leave, and lose what you typed?", partial(self.app.close, self))
        else:
            self.app.close(self)

    def action_save(self) -> None:
        """Only what was changed is sent, so an edit made elsewhere meanwhile stands."""
        if self._is_saving:
            return
        typed = [
            (field, text) for key, field in self._fields.items() if (text := self.text_of(key)) != field.text
        ]
        try:
            save = self.saver({field.key: field.value(text) for field, text in typed})
        except Failure as error:
            self._refused(error)
            return
        self._is_saving = True
        self.app.background.change("Saving", save, self._saved, self._refused)

    async def go_to(self, key: str) -> None:
        for group in self._groups:
            if self._fields[key] in group.fields:
                group.collapsed = False
                await self._fill(group)
        self.set_focus(self.editors[key])

    @property
    def _rows_if_tall(self) -> int:
        return max(4, self.app.size.height // 5)

    def _note_untouched(self, field: Field) -> None:
        editor = self.editors[field.key]
        self._untouched[field.key] = editor.text if isinstance(editor, editors.PromptInput) else field.text

    def _is_filled(self, group: Group) -> bool:
        return group.fields[0].key in self.editors

    def _is_set(self, field: Field) -> bool:
        return self.text_of(field.key) != ""

    def _rows(self, fields: Sequence[Field]) -> list[Widget]:
        widgets: list[Widget] = []
        for field in fields:
            self.editors[field.key] = editor = editors.of_field(field, self._rows_if_tall)
            self._note_untouched(field)
            self._labels[field.key] = Label(field.label, markup=False)
            widgets += [self._labels[field.key], editor, *self.under(field)]
        return widgets

    async def _fill(self, group: Group) -> None:
        group.summarise(self._is_set)
        if not (group.collapsed or self._is_filled(group)):
            await group.grid.mount_all(self._rows(group.fields))

    def _saved(self, then: Callable[[], object]) -> None:
        self._is_saving = False
        self.app.close(self)
        then()

    def _refused(self, error: Exception) -> None:
        self._is_saving = False
        self.app.fail(error)
        for key, field in self._fields.items():
            if str(error).startswith(field.label + ":"):
                self.call_later(self.go_to, key)
