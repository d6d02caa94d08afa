"""The profiles."""

import shlex
from functools import partial

from rich.text import Text
from textual.binding import Binding

from matins.model.profiles import Profile, variable_names
from matins.service import config
from matins.store import settings
from matins.tui.forms.profile import ProfileForm
from matins.tui.page import Listing
from matins.tui.text import labelled, put
from matins.tui.widgets import Column


class Profiles(Listing[str]):
    EMPTY = (
        "No profiles. Press n to make one.\n\nA profile is a named way to start an agent: its model, access, "
        'variables, arguments and wrapper. The one named "default" applies to jobs that name none.'
    )
    BINDINGS = [
        Binding("enter,e", "open", "edit"),
        Binding("n", "new", "new profile"),
        Binding("ctrl+d", "delete", "delete"),
    ]

    def heading(self) -> Text:
        return self.titled("Profiles", str(len(self.rows) or ""))

    def load(self) -> None:
        self._every = settings.all_profiles(self.store)
        self.show(sorted(self._every))

    def columns(self, width: int) -> list[Column]:
        return [
            Column("NAME", 16),
            Column("AGENT", 8),
            Column("MODEL", 24),
            Column("ACCESS", 7),
            Column("ENV"),
        ]

    def cells(self, row: str) -> list[Text]:
        each = self._every[row]
        return [put(text or "") for text in (row, each.agent, each.model, each.access, _variables(each))]

    def choose(self, row: str | None) -> None:
        if row:
            each = self._every[row]
            said = {
                "env": _variables(each),
                "args": shlex.join(each.args),
                "wrapper": shlex.join(each.wrapper),
            }
            self.preview(row, labelled((label, text or "-") for label, text in said.items()))

    def offers(self, action: str) -> bool:
        return bool(self.rows) if action == "delete" else super().offers(action)

    def action_open(self) -> None:
        self.app.push_screen(ProfileForm(self.chosen, self._every[self.chosen or ""]))

    def action_new(self) -> None:
        self.app.push_screen(ProfileForm(None, Profile()))

    def action_delete(self) -> None:
        app, name = self.app, self.chosen or ""
        delete = partial(
            app.background.change,
            f"Deleting {name}",
            lambda store: config.delete_profile(store, name),
            lambda _: app.say(f"Deleted {name}."),
        )
        app.confirm(f"Delete the profile {name} for good?", delete)


def _variables(profile: Profile) -> str:
    return " ".join(variable_names(profile))
