"""Profiles, and the form for one."""

import shlex
from collections.abc import Callable
from functools import partial

from matins.errors import BadInput, quote
from matins.model import options
from matins.model.profiles import Profile
from matins.service import config
from matins.store import Store, settings
from matins.tui import fields, lines
from matins.tui.desk import Desk
from matins.tui.fields import Field
from matins.tui.form import Form
from matins.tui.lines import Column, Line, put
from matins.tui.page import Key, Listing


class Profiles(Listing[str]):
    EMPTY = (
        "No profiles. Press n to make one.\n\nA profile is a named way to start an agent: its model, access, "
        'variables, arguments and wrapper. The one named "default" applies to jobs that name none.'
    )

    def title(self) -> Line:
        return self.heading("Profiles", str(len(self.items) or ""))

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

    def cells(self, item: str, width: int) -> list[Line]:
        each = self._every[item]
        return [put(text or "") for text in (item, each.agent, each.model, each.access, " ".join(each.env))]

    def below(self, item: str, width: int, height: int) -> list[Line]:
        each = self._every[item]
        said = {"env": " ".join(each.env), "args": shlex.join(each.args), "wrapper": shlex.join(each.wrapper)}
        shown = [line for label, text in said.items() for line in lines.labelled(label, text or "-", width)]
        return [lines.rule(item, width), *lines.sized(shown, 4)]

    def keys(self) -> list[Key]:
        keys = [Key("n", "new", partial(self._edit, None))]
        if name := self.chosen:
            delete = partial(
                self.desk.confirm, f"Delete the profile {name} for good?", partial(self._delete, name)
            )
            keys += [Key(key, "edit", partial(self._edit, name), key == "enter") for key in ("enter", "e")]
            keys.append(Key("ctrl+d", "delete", delete))
        return keys

    def _edit(self, name: str | None) -> None:
        self.desk.open(ProfileForm(self.desk, name, self._every[name] if name else Profile()))

    def _delete(self, name: str) -> None:
        self.desk.act(
            f"Deleting {name}",
            lambda store: config.delete_profile(store, name),
            lambda _: self.desk.say(f"Deleted {name}."),
        )


class ProfileForm(Form):
    def __init__(self, desk: Desk, name: str | None, profile: Profile) -> None:
        self.name = name
        own = [] if name else [Field("name", 'the one named "default" applies to jobs that name none')]
        own += [fields.of_option(options.OPTIONS[key], getattr(profile, key)) for key in Profile._fields[:4]]
        own.append(Field("args", "more arguments for the agent", shlex.join(profile.args)))
        own.append(Field("wrapper", "start the agent through this: op run --", shlex.join(profile.wrapper)))
        super().__init__(desk, own)

    def title(self) -> Line:
        return put(f"Edit the profile {self.name}" if self.name else "New profile", "bold")

    def saver(self, changes: dict[str, object]) -> Callable[[Store], Callable[[], object]]:
        name = self.name or str(changes.pop("name", "")).strip()

        def save(store: Store) -> Callable[[], object]:
            if not self.name and name in settings.all_profiles(store):
                raise BadInput(
                    f"name: there is a profile {quote(name)} already; choose another, or edit that"
                )
            config.put_profile(store, name, changes)
            return partial(self.desk.say, f"Saved {name}.")

        return save
