"""The settings."""

from functools import partial

from matins.model.settings import SETTINGS
from matins.service import config
from matins.store import settings
from matins.tui import fields, lines
from matins.tui.desk import Desk
from matins.tui.lines import Column, Line, put
from matins.tui.page import Key, Listing, Typing


class Settings(Listing[str]):
    def title(self) -> Line:
        return self.heading("Settings")

    def load(self) -> None:
        words = self.words.lower()
        self.show([name for name, each in SETTINGS.items() if words in f"{name} {each.help}".lower()])

    def columns(self, width: int) -> list[Column]:
        return [Column("SETTING", 18), Column("VALUE", max(16, width // 4)), Column("MEANING")]

    def cells(self, item: str, width: int) -> list[Line]:
        value = config.shown(self.store, item)
        style = "dim" if value == SETTINGS[item].default else "bold"
        return [put(item), put(value or "-", style), put(SETTINGS[item].help, "dim")]

    def below(self, item: str, width: int, height: int) -> list[Line]:
        default = f" (default: {SETTINGS[item].default})" if SETTINGS[item].default else ""
        said = [put(config.shown(self.store, item) or "not set"), put(SETTINGS[item].help + default, "dim")]
        return [lines.rule(item, width), *said]

    def keys(self) -> list[Key]:
        keys = []
        if name := self.chosen:
            unset = partial(self.desk.confirm, f"Put {name} back to its default?", partial(self._unset, name))
            keys = [Key("enter", "change", partial(change, self.desk, name)), Key("ctrl+d", "unset", unset)]
        return [*keys, Key("w", "first steps", self._welcome), *self.search_keys()]

    def _unset(self, name: str) -> None:
        self.desk.act(
            "Saving", lambda store: config.put(store, name, None), lambda _: self.desk.say(f"Unset {name}.")
        )

    def _welcome(self) -> None:
        from matins.tui.pages.welcome import Welcome

        self.desk.open(Welcome(self.desk))


def change(desk: Desk, name: str, offer: str = "") -> None:
    each, old = SETTINGS[name], settings.text(desk.store, name)
    typing = Typing(old or offer)
    if each.secret:
        typing = Typing("", fields.hide_addresses if "URL" in each.help else fields.hide_all)
    desk.ask(
        f"{name}: {each.help}" + "; this replaces what is stored" * bool(each.secret and old),
        lambda store, text: config.put(store, name, text),
        lambda _: desk.say(f"{name} is {config.shown(desk.store, name)}."),
        typing,
    )
