"""Front matter: YAML as people write it.

YAML gives `*`, `@`, `!`, `[` and ": " meanings that an unquoted schedule or shell command does not intend,
and drops the `!` of `! git diff --quiet` without a word. So the lines are split into keys here, an unquoted
value is taken as it stands, and only quotes, blocks and brackets go to the YAML library.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

lazy import yaml

from matins.errors import BadInput, quote

LONGEST = 5000
"""Lines."""

_OPENS = re.compile(r"[\s\ufeff\u200b]*---+[^\S\n]*(?:yaml[^\S\n]*)?\n")
_CLOSES = re.compile(r"^(?:---+|\.\.\.)[^\S\n]*(?:\n|\Z)", re.MULTILINE)
_KEY = re.compile(r"""(["']?)([\w -]{1,200})\1\s{0,200}:(.*)""")
_IN_DOUBLE_QUOTES = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_QUOTED = re.compile(_IN_DOUBLE_QUOTES + r"|'[^']*(?:''[^']*)*'(?!')", re.DOTALL)
_QUOTES_OR_COMMENT = re.compile(_IN_DOUBLE_QUOTES + r"|'[^']*'|(?P<comment>\s#)")
_NULLS = ("null", "Null", "NULL", "~")


class Entry(NamedTuple):
    """A key with its value, or an item of a list."""

    line: int
    key: str
    rest: str
    """What follows the colon or the dash."""
    more: list[str]
    """The lines below that belong to it."""

    @property
    def is_blank(self) -> bool:
        return not any(_has_content(line) for line in (self.rest, *self.more))


def has_front_matter(text: str) -> bool:
    return _OPENS.match(text) is not None


def split(text: str) -> tuple[list[Entry], str]:
    """The keys and the body."""
    if not (opening := _OPENS.match(text)):
        raise BadInput('it has no front matter; start it with a line "---", then the keys, then "---" again')
    if not (closing := _CLOSES.search(text, opening.end())):
        raise BadInput('its front matter never ends; put a line "---" between the keys and the prompt')
    lines = text[opening.end() : closing.start()].split("\n")[:-1]
    if len(lines) > LONGEST:
        raise BadInput(f"its front matter is over the limit of {LONGEST} lines")
    return list(_entries(lines, opening[0].count("\n") + 1)), text[closing.end() :]


def scalar(entry: Entry, *, nulls: Sequence[str] = _NULLS) -> str | None:
    """None if it is empty or null."""
    lines = [entry.rest, *entry.more]
    while lines and not _has_content(lines[0]):
        lines.pop(0)
    if not lines:
        return None
    text = "\n".join(lines).strip()
    if re.fullmatch(r"[|>][-+1-9]{0,2}(\s+#.*)?", lines[0].strip()):
        return str(_yaml("\n".join(lines).lstrip() + "\n"))
    if text[0] in "\"'":
        if not (quoted := _QUOTED.match(text)):
            raise BadInput(f"the quote {text[0]} is never closed")
        if not any(map(_has_content, text[quoted.end() :].split("\n"))):
            return str(_yaml(quoted[0]))
    for line in lines[1 if _has_content(entry.rest) else 0 :]:
        if re.match(r"\s*(?:[\w-]+:(?!//)|-\s)", line):
            raise BadInput(f"it takes one value, and the line {quote(line.strip())} is indented under it")
    plain = " ".join(_uncommented(line) for line in lines if _has_content(line))
    if curly := re.fullmatch("[“„]([^“”„]*)[”“]|‘([^‘’]*)’", plain):
        return curly[1] or curly[2] or ""
    return None if plain in nulls else plain


def items(entry: Entry, *, nulls: Sequence[str] = _NULLS) -> list[str]:
    """A list, or one value that stands for a list of one."""
    if (below := _below(entry)) is not None and not any(each.key for each in below):
        values: list[Any] = [scalar(each, nulls=nulls) for each in below]
    elif _first(entry) == "[":
        values = _yaml("\n".join([entry.rest, *entry.more]))
    else:
        values = [scalar(entry, nulls=nulls)]
        if _first(entry) not in "\"'" and re.search(r",\s|[,\s]\w+(=|://)", values[0] or ""):
            raise BadInput(
                'it could be one value or several; put each on a line after "- ", or the one in quotes'
            )
    if not isinstance(values, list) or not all(isinstance(each, str | None) for each in values):
        raise BadInput("expected a list of plain values; put each in quotes")
    return [each for each in values if each]


def pairs(entry: Entry) -> list[tuple[str, str | None | bool]]:
    """Names with their values: None where a name has no value, and False where its value is null."""
    if _first(entry) == "{":
        node = _yaml("\n".join([entry.rest, *entry.more]), nodes=True)
        if not all(isinstance(part.value, str) for pair in node.value for part in pair):
            raise BadInput("expected names with plain values; put each value in quotes")
        return [
            (name.value, value.value if value.style else value.value not in _NULLS and (value.value or None))
            for name, value in node.value
        ]
    below = _below(entry)
    if below is None:
        return [_assignment(word) for word in items(entry)]
    found: list[tuple[str, str | None | bool]] = []
    for each in below:
        if not each.key and (named := _KEY.fullmatch(each.rest)):
            each = Entry(each.line, named[2].strip(), named[3].strip(), each.more)
        value = scalar(each)
        if each.key:
            found.append((each.key, value if value is not None or each.is_blank else False))
        elif value:
            found.append(_assignment(value))
    return found


def show(value: str) -> str:
    """A value as both this reader and any YAML reader take it back."""
    simple = re.fullmatch(r"[\w/.][\w/.,:=@+*$ -]*", value, re.ASCII)
    if simple and value not in _NULLS and not re.search(r": |[: ]$", value):
        return value
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    escaped = (c if c.isprintable() and c != "\\" else ascii(c)[1:-1] for c in value)
    return '"' + "".join(escaped).replace('"', '\\"') + '"'


def _entries(lines: Sequence[str], first: int, *, nested: bool = False) -> Iterator[Entry]:
    entry, margin = None, 0
    for number, line in enumerate(lines, first):
        bare = line.lstrip()
        indent = len(line) - len(bare)
        is_item = re.match(r"-(\s|$)" if not nested else r"[-*](\s|$)", bare)
        if entry and (indent > margin or not _has_content(bare) or (is_item and entry.key and not nested)):
            # An editor may indent with tabs or no-break spaces, which YAML forbids.
            inside_block = entry.rest[:1] in ("|", ">") and line[:1] == " "
            entry.more.append(line if inside_block else " " * indent + bare)
        elif _has_content(bare):
            if entry:
                yield entry
            margin = indent
            if nested and is_item:
                entry = Entry(number, "", bare[1:].strip(), [])
            elif found := _KEY.fullmatch(bare):
                entry = Entry(number, found[2].strip(), found[3].strip(), [])
            elif nested:
                entry = Entry(number, "", bare.strip(), [])
            else:
                raise BadInput(f'line {number}: expected "key: value", or "---" before the prompt')
    if entry:
        yield entry


def _below(entry: Entry) -> list[Entry] | None:
    if _has_content(entry.rest) or _first(entry) in ("[", "{"):
        return None
    return list(_entries(entry.more, entry.line + 1, nested=True))


def _first(entry: Entry) -> str:
    return next((line.strip()[0] for line in (entry.rest, *entry.more) if _has_content(line)), "")


def _assignment(word: str) -> tuple[str, str | None]:
    name, equals, value = word.partition("=")
    if re.fullmatch(r""""[^"]*"|'[^']*'""", value):
        value = value[1:-1]
    return name.strip(), value if equals else None


def _has_content(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def _uncommented(line: str) -> str:
    comments = (found.start() for found in _QUOTES_OR_COMMENT.finditer(line) if found["comment"])
    return line[: next(comments, None)].strip()


def _yaml(text: str, *, nodes: bool = False) -> Any:
    try:
        read: Any = (yaml.compose if nodes else yaml.load)(f"key: {text}", yaml.BaseLoader)
        return read.value[0][1] if nodes else read["key"]
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        problem = getattr(error, "problem", None) or "it is not YAML"
        advice = "; in single quotes a backslash stays as it is" if "escape" in problem else ""
        raise BadInput(f"cannot read its value ({problem}){advice}") from None
