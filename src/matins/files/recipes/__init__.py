"""Jobs that ship with matins, as Markdown files in this folder.

A recipe has a blank, such as {{test}}, for each thing that differs from project to project.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matins.errors import BadInput, quote, suggest
from matins.files import form, front
from matins.files.recipes import project

_FOLDER = os.path.dirname(__file__)
_BLANK = re.compile(r"\{\{([a-z]+)}}")


class Recipe(NamedTuple):
    name: str
    description: str
    when: str
    text: str

    @property
    def blanks(self) -> list[str]:
        return list(dict.fromkeys(_BLANK.findall(self.text)))

    def filled(self, values: Mapping[str, str]) -> str:
        """A blank that has no value stays."""
        return _BLANK.sub(lambda blank: values.get(blank[1], blank[0]), self.text)


def names() -> list[str]:
    return sorted(name.removesuffix(".md") for name in os.listdir(_FOLDER) if name.endswith(".md"))


def find(name: str) -> Recipe:
    if name not in (known := names()):
        hint = suggest(name, known) or f"; there are {', '.join(known)}"
        raise BadInput(f"there is no recipe {quote(name)}{hint}")
    text, _ = form.read(os.path.join(_FOLDER, f"{name}.md"))
    entries = {entry.key: entry for entry in front.split(text)[0]}
    return Recipe(name, entries["description"].rest, entries["when"].rest, text)


def values_for(recipe: Recipe, folder: str, given: Sequence[str]) -> dict[str, str]:
    """For its blanks: what was given as BLANK=VALUE, and otherwise what the project's files show."""
    values = project.guess(folder)
    for pair in given:
        blank, equals, value = pair.partition("=")
        if not equals or blank not in recipe.blanks:
            takes = ", ".join(f"{each}=..." for each in recipe.blanks) or "none"
            raise BadInput(
                f"--with {quote(pair)} fills no blank of the recipe {recipe.name}; it takes {takes}"
            )
        if not value.isprintable() or not (value.strip() or blank in project.MAY_BE_EMPTY):
            raise BadInput(f"--with {quote(pair)}: give one line of text after the =")
        values[blank] = value.strip()
    return {blank: values[blank] for blank in recipe.blanks if blank in values}


def changes(recipe: Recipe, values: Mapping[str, str], own: Mapping[str, object]) -> dict[str, object]:
    """A new job's options. The person's `own` replace the recipe's, and add to its lists."""
    if missing := [blank for blank in recipe.blanks if blank not in values]:
        raise BadInput(
            f"the recipe {recipe.name} needs this project's {missing[0]} command, and its files do not show it; "
            f"add --with {missing[0]}='COMMAND'"
        )
    found = dict(form.parse(recipe.filled(values), os.path.join(_FOLDER, "job.md"), {}).values)
    del found["cwd"]
    for switch, dependent in (("sandbox", ("net",)), ("worktree", ("setup", "while_open"))):
        if own.get(switch) is False:
            found = {key: value for key, value in found.items() if key not in dependent}
    for key, value in own.items():
        found[key] = [*found.get(key, ()), *value] if isinstance(value, list) else value
    return found
