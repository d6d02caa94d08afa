"""The settings."""

from functools import partial

from rich.text import Text
from textual.binding import Binding

from matins.model.settings import SETTINGS
from matins.service import config
from matins.store import settings
from matins.tui.dialogs import Ask
from matins.tui.forms import fields
from matins.tui.page import SEARCH, Listing
from matins.tui.text import Prose, put
from matins.tui.widgets import Column, LineInput
lazy from matins.tui.app import Matins
lazy from matins.tui.pages.welcome import Welcome


class Settings(Listing[str]):
    BINDINGS = [
        Binding("enter", "open", "change"),
        Binding("ctrl+d", "unset", "unset"),
        Binding("w", "welcome", "first steps"),
        SEARCH,
    ]

    def heading(self) -> Text:
        return self.titled("Settings")

    def load(self) -> None:
        words = self.words.lower()
        self.show([name for name, each in SETTINGS.items() if words in f"{name} {each.help}".lower()])

    def columns(self, width: int) -> list[Column]:
        return [Column("SETTING", 18), Column("VALUE", max(16, width // 4)), Column("MEANING")]

    def cells(self, row: str) -> list[Text]:
        value = config.shown(self.store, row)
        style = "dim" if value == SETTINGS[row].default else "bold"
        return [put(row), put(value or "-", style), put(SETTINGS[row].help, "dim")]

    def choose(self, row: str | None) -> None:
        if row:
            default = f" (default: {SETTINGS[row].default})" if SETTINGS[row].default else ""
            value = config.shown(self.store, row) or "not set"
            self.preview(row, Prose(value), Prose(SETTINGS[row].help + default, "dim"))

    def offers(self, action: str) -> bool:
        return bool(self.rows) if action == "unset" else super().offers(action)

    def action_open(self) -> None:
        change(self.app, self.chosen or "")

    def action_unset(self) -> None:
        app, name = self.app, self.chosen or ""
        unset = partial(
            app.background.change,
            "Saving",
            lambda store: config.put(store, name, None),
            lambda _: app.say(f"Unset {name}."),
        )
        app.confirm(f"Put {name} back to its default?", unset)

    def action_welcome(self) -> None:
        self.app.push_screen(Welcome())


def change(app: Matins, name: str, offer: str = "") -> None:
    each, old = SETTINGS[name], settings.text(app.store, name)
    if each.secret:
        line = LineInput(hide=fields.hide_addresses if "URL" in each.help else fields.hide_all)
    else:
        line = LineInput(old or offer)
    app.push_screen(
        Ask(
            f"{name}: {each.help}" + ("; this replaces what is stored" if each.secret and old else ""),
            lambda store, text: config.put(store, name, text),
            lambda _: app.say(f"{name} is {config.shown(app.store, name)}."),
            line,
        )
    )
