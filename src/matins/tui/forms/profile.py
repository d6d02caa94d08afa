"""Making and changing a profile."""

import shlex
from collections.abc import Callable
from functools import partial

from rich.text import Text

from matins.errors import BadInput, Failure, quote
from matins.model import options
from matins.model.profiles import Profile
from matins.service import config
from matins.store import Store, settings
from matins.tui.forms import fields
from matins.tui.forms.fields import Field
from matins.tui.forms.form import Form, Saver, require_unedited
from matins.tui.text import put


class ProfileForm(Form):
    def __init__(self, name: str | None, profile: Profile) -> None:
        self._profile_name, self._known = name, profile._asdict()
        own = [] if name else [Field("name", 'the one named "default" applies to jobs that name none')]
        shared = [key for key in Profile._fields if key in options.OPTIONS]
        own += [fields.of_option(options.OPTIONS[key], getattr(profile, key)) for key in shared]
        own.append(Field("args", "more arguments for the agent", shlex.join(profile.args)))
        own.append(Field("wrapper", "start the agent through this: op run --", shlex.join(profile.wrapper)))
        super().__init__(own)

    def heading(self) -> Text:
        return put(f"Edit the profile {self._profile_name}" if self._profile_name else "New profile", "bold")

    def saver(self, changes: dict[str, object]) -> Saver:
        app, is_new = self.app, not self._profile_name
        name = self._profile_name or str(changes.pop("name", "")).strip()

        def save(store: Store) -> Callable[[], object]:
            stored = settings.all_profiles(store)
            if is_new and name in stored:
                raise BadInput(
                    f"name: there is a profile {quote(name)} already; choose another, or edit that"
                )
            if not is_new:
                if name not in stored:
                    raise Failure(f"the profile {quote(name)} was deleted since this form opened")
                require_unedited(changes, self._known, stored[name]._asdict())
            config.put_profile(store, name, changes)
            return partial(app.say, f"Saved {name}.")

        return save
