"""An option as a line of text to edit, and that text as a value for the core. No secret is in the text shown."""

import os
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from matins.errors import BadInput
from matins.model import options
from matins.model.mask import MARK, hide_address
from matins.model.options import Option

YES_OR_NO = ("yes", "no")
# A value runs to the end of its shell word, even while its quote is still open.
_VALUE = r"""(?<==)(?:'[^']*'?|"(?:\\.|[^"\\])*"?|\\.?|[^\s'"\\])+"""


class Field(NamedTuple):
    key: str
    help: str
    text: str = ""
    hint: str = ""
    """Shown while it is empty."""
    choices: Sequence[str] = ()
    read: Callable[[str], object] = str
    hide: Callable[[str], str] = str
    """The text as it may be shown, at the same length."""
    tall: bool = False

    @property
    def label(self) -> str:
        return self.key.replace("_", "-")

    def value(self, text: str) -> object:
        try:
            return self.read(text)
        except (BadInput, ValueError) as error:
            raise BadInput(f"{self.label}: {error}") from None


def of_option(option: Option, value: Any) -> Field:
    field = Field(option.key, option.help, hint=_default(option))
    if option.shape == "switch":
        text = "" if value == option.default else "yes" if value else "no"
        return field._replace(text=text, choices=("yes", "") if option.default is False else (*YES_OR_NO, ""))
    if option.shape == "variables":
        advice = "NAME=VALUE, with spaces between; a name alone keeps its stored value, or takes this shell's"
        return field._replace(
            help=advice,
            text=" ".join(value),
            read=partial(_variables, value),
            hide=partial(_hide_values, value),
        )
    if option.key == "notify":
        stored = {f"{hide_address(address)}{number}": address for number, address in enumerate(value, 1)}
        advice = "Apprise URLs to send results to, with spaces between"
        return field._replace(
            help=advice, text=" ".join(stored), read=partial(_addresses, stored), hide=hide_addresses
        )
    if option.shape == "list":
        return field._replace(text=shlex.join(value), read=shlex.split)
    return field._replace(
        text="" if value in (None, option.default) else str(value),
        choices=(*option.choices, "") if option.choices else (),
        tall=option.key == "prompt",
    )


def hide_addresses(text: str) -> str:
    def hidden(found: re.Match[str]) -> str:
        word = found[0]
        start = re.match(r"\w{1,16}://|\w{1,12}(:/?)?$|", word)
        is_stored = re.fullmatch(rf"\w+://([\w.:\[\]-]+/)?{re.escape(MARK)}[0-9]+", word)
        return word if is_stored else (start[0] if start else "").ljust(len(word), "•")

    return re.sub(r"\S+", hidden, text)


def hide_all(text: str) -> str:
    return "•" * len(text)


def _default(option: Option) -> str:
    """What holds while the option is not set, in the words of its help if that says."""
    if said := re.search(r"\(default: (.*)\)", option.help):
        return said[1]
    if option.key in ("prompt", "when"):
        return ""
    return "no" if option.default is False else str(option.default or "not set")


def _hide_values(stored: Mapping[str, str], text: str) -> str:
    """A word with no "=" may be a value that a space has parted from its name."""

    def hidden(found: re.Match[str]) -> str:
        word = found[0]
        is_name = word in stored or word in os.environ or re.fullmatch("[A-Z_]+", word)
        return word if is_name or "=" in word else hide_all(word)

    return re.sub(r"\S+", hidden, re.sub(_VALUE, lambda found: hide_all(found[0]), text))


def _variables(stored: Mapping[str, str], text: str) -> dict[str, str | None]:
    words = shlex.split(text)
    if any("=" not in word and word not in stored and word not in os.environ for word in words):
        raise BadInput(  # The core's message would quote the word.
            'a word with no "=" names no stored variable and none of this shell\'s; '
            "give NAME=VALUE, with quotes round a value that has spaces"
        )
    gone = dict.fromkeys(name for name in stored if name not in words)
    return {**gone, **options.pairs([word for word in words if word not in stored])}


def _addresses(stored: Mapping[str, str], text: str) -> list[str]:
    if any(MARK in word and word not in stored for word in text.split()):
        raise BadInput("a stored address can be kept or removed, but not changed; type the new one whole")
    return [stored.get(word, word) for word in text.split()]
