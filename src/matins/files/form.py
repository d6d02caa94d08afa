"""A job as Markdown: its options in the front matter, and its prompt as the body."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from matins.errors import BadInput, quote, suggest
from matins.files import digest, front, stamp
from matins.model import options
from matins.model.job import Job, Spec
from matins.model.mask import MARK, hide_address
from matins.model.synonyms import SYNONYMS
lazy from matins.schedule.parse import from_flags

FOLDER = ".matins"
# A prompt of 1 MiB, were every character of it written as an escape.
LARGEST = 5 * options.MAX_PROMPT

_PI_TICK = ("kind", "time", "days", "at", "minutes", "seconds")
_OWN = ("name", "description", "enabled", "verbatim", "prompt_file", *_PI_TICK)
_SPELLINGS = {key.replace("_", ""): key for key in (*options.OPTIONS, *_OWN)}
_SPELLINGS |= {"id": "name", "enable": "enabled"}
_ELSEWHERE = {word.replace("-", ""): flag for word, flag in SYNONYMS.items()}
_LISTS_OF_PATHS = [o.key for o in options.OPTIONS.values() if o.shape == "list" and o.read is options.path]
_OF_TIDE = ("_id", "_createdAt", "timeoutSeconds", "resultRetentionDays")

type Stamps = dict[str, tuple[str, str]]


class Form(NamedTuple):
    """What a file says."""

    path: str
    name: str | None
    enabled: bool | None
    values: Mapping[str, Any]
    """Checked options by key. In `env`, a name without a value has None."""
    dropped: Sequence[str]
    """Variables that it sets to null."""
    stamps: Stamps


def read(path: str) -> tuple[str, Stamps]:
    """A file's text, with its line ends made plain."""
    try:
        status = os.stat(path)
        if not os.path.isfile(path):
            raise BadInput("it is not a plain file")
        with open(path, "rb") as file:
            content = file.read(LARGEST + 1)
        if len(content) > LARGEST:
            raise BadInput(f"it is over the limit of {LARGEST >> 20} MiB")
        text = content.decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"cannot read it ({error.strerror})") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"line {line} is not UTF-8; save the file as UTF-8") from None
    if "\0" in text:
        raise BadInput("it is not UTF-8 text; save the file as UTF-8")
    return re.sub("\r+\n?", _line_end, text), {path: (stamp(status), digest(content))}


def parse(text: str, path: str, stamps: Stamps) -> Form:
    """Relative paths count from the folder of `path`."""
    entries, body = front.split(text)
    if _is_of_tide(path, [entry.key for entry in entries]):
        raise BadInput('it is a task file of Tide\'s; "matins import tide" moves it in, with its history')
    values: dict[str, Any] = {}
    lines: dict[str, int] = {}
    for entry in entries:
        try:
            key = _key(entry.key)
            if key in lines:
                raise BadInput(f"{quote(entry.key)} is given twice, first on line {lines[key]}; remove one")
        except BadInput as error:
            raise BadInput(f"line {entry.line}: {error}") from None
        lines[key] = entry.line
        try:
            values[key] = _value(key, entry, os.path.dirname(path))
        except BadInput as error:
            raise BadInput(f"line {entry.line}: {entry.key}: {error}") from None
    own = {key: values.pop(key, None) for key in _OWN}
    if any(own[key] for key in _PI_TICK):
        if values.get("when"):
            raise BadInput('it has both "when" and the keys that stand in for it; keep "when"')
        values["when"] = from_flags(*(own[key] for key in _PI_TICK))
    if sum(map(bool, (body.strip(), values.get("prompt"), own["prompt_file"]))) > 1:
        raise BadInput('it gives more than one prompt; keep one of the body, "prompt" and "prompt-file"')
    if own["prompt_file"]:
        try:
            body, more = read(own["prompt_file"])
        except BadInput as error:
            raise BadInput(f"prompt-file: {quote(own['prompt_file'])}: {error}") from None
        stamps = stamps | more
    prompt = values.get("prompt") or (body if own["verbatim"] else trimmed(body))
    values["prompt"] = options.revise(Spec(), {"prompt": prompt}).prompt
    if not values["prompt"]:
        raise BadInput('it has no prompt; write one below the second "---"')
    if not values.get("when"):
        raise BadInput('it does not say when; add a line such as "when: every day at 9am" or "when: manual"')
    values["cwd"] = values.get("cwd") or project(os.path.dirname(path))
    named = values.pop("env", {})
    if kept := {name: value for name, value in named.items() if value is not False}:
        values["env"] = kept
    dropped = [name for name in named if name not in kept]
    return Form(path, own["name"], own["enabled"], values, dropped, stamps)


def write(job: Job, *, folder: str | None = None, named: bool = False) -> str:
    """The job without its secret values, as a file in `folder` would have it."""
    spec = job.spec._replace(notify=tuple(map(hide_address, job.spec.notify)))
    if folder:
        spec = spec._replace(
            cwd=_near(spec.cwd, folder), env_file=spec.env_file and _near(spec.env_file, folder)
        )
    lines = [f"name: {front.show(job.id)}"] if named else []
    for option in options.OPTIONS.values():
        value = getattr(spec, option.key)
        if option.key == "prompt" or value == option.default:
            continue
        if folder and option.key in _LISTS_OF_PATHS:
            value = [_near(path, folder) for path in value]
        if option.shape in ("list", "variables"):
            lines += [f"{option.flag}:", *(f"  - {front.show(each)}" for each in value)]
        else:
            lines.append(
                f"{option.flag}: {str(value).lower() if option.shape == 'switch' else front.show(str(value))}"
            )
    lines.append(f"enabled: {'true' if job.state == 'enabled' else 'false'}")
    if "\r" in spec.prompt:
        lines.append(f"prompt: {front.show(spec.prompt)}")
        body = ""
    elif trimmed(spec.prompt) != spec.prompt:
        lines.append("verbatim: true")
        body = spec.prompt
    else:
        body = f"\n{spec.prompt}\n"
    return "\n".join(["---", *lines, "---", body])


def trimmed(body: str) -> str:
    """Without the blank lines around it. The first line keeps its indent."""
    start = body.rfind("\n", 0, len(body) - len(body.lstrip())) + 1
    return body[start:].rstrip()


def project(folder: str) -> str:
    """The folder that the files in this one work in, unless they name another."""
    return os.path.dirname(folder) if os.path.basename(folder) == FOLDER else folder


def nearest(name: str = FOLDER) -> str:
    """This repository's folder of that name, whether or not it exists. Outside a repository, the one here."""
    here = folder = os.getcwd()
    found = None
    while True:
        found = found or (folder if os.path.isdir(os.path.join(folder, name)) else None)
        if os.path.exists(os.path.join(folder, ".git")):
            return os.path.join(found or folder, name)
        if folder == os.path.dirname(folder):
            return os.path.join(here, name)
        folder = os.path.dirname(folder)


def is_ignored(filename: str) -> bool:
    """A README, or what an editor or a file manager keeps beside a file."""
    return filename.startswith((".", "~")) or filename.lower().startswith("readme.")


def said(form: Form) -> dict[str, str]:
    """A digest of each key, to tell at the next apply which of them have changed."""
    values = {key: value for key, value in form.values.items() if key != "env"}
    values |= {f"env {name}": value for name, value in form.values.get("env", {}).items()}
    values |= {f"env {name}": False for name in form.dropped} | {"enabled": form.enabled}
    return {key: digest(repr(value).encode()) for key, value in values.items()}


def with_secrets(form: Form, stored: Spec) -> dict[str, Any]:
    """Its options, with a stored or inherited value for each secret that it only names."""
    values = dict(form.values)
    if "env" in values:
        inherited = {**os.environ, **stored.env}
        values["env"] = {n: inherited.get(n) if v is None else v for n, v in values["env"].items()}
        if missing := [name for name, value in values["env"].items() if value is None]:
            raise BadInput(
                f"env: {', '.join(missing)}: there is no value in the file, the job or this shell; "
                "set it in this shell, and it is stored from then on"
            )
    if "notify" in values:
        values["notify"] = _addresses(values["notify"], stored.notify)
    return values


def _addresses(written: Sequence[str], stored: Sequence[str]) -> tuple[str, ...]:
    behind = {
        hidden: [url for url in stored if hide_address(url) == hidden and url not in written]
        for hidden in written
        if hidden.endswith(MARK)
    }
    for hidden, urls in behind.items():
        if len(urls) != written.count(hidden):
            raise BadInput(
                f"notify: {quote(hidden)} hides an address, and the job has {len(urls) or 'none'} like it; "
                "write the ones that you mean whole"
            )
    return tuple(behind[each].pop(0) if each in behind else each for each in written)


def _line_end(found: re.Match[str]) -> str:
    # Converting a file to CRLF twice leaves two carriage returns before each newline.
    return "\n" if found[0][-1] == "\n" else "\n" * len(found[0])


def _is_of_tide(path: str, keys: Sequence[str]) -> bool:
    has_its_marks = os.path.basename(os.path.dirname(path)) == ".tide" or any(key in _OF_TIDE for key in keys)
    return has_its_marks and "when" not in map(str.lower, keys)


def _key(word: str) -> str:
    bare = re.sub("[-_ ]", "", word.lower())
    if bare in _SPELLINGS:
        return _SPELLINGS[bare]
    known = (key.replace("_", "-") for key in _SPELLINGS.values())
    hint = f'; write "{_ELSEWHERE[bare]}"' if bare in _ELSEWHERE else suggest(word, known)
    raise BadInput(f"unknown key {quote(word)}{hint or '; the keys are the flags of `matins add`'}")


def _value(key: str, entry: front.Entry, folder: str) -> Any:
    if key == "env":
        return _variables(front.pairs(entry))
    if key == "description":  # For those who read the file. It is no part of the job.
        return None
    if key in ("cwd", "env_file", "prompt_file"):
        path = front.scalar(entry, nulls=("null",))
        return path and _absolute(path, folder)
    if key in _LISTS_OF_PATHS:
        return tuple(_absolute(path, folder) for path in front.items(entry, nulls=("null",)))
    if option := options.OPTIONS.get(key):
        return options.value(option, front.items(entry) if option.shape == "list" else front.scalar(entry))
    text = front.scalar(entry)
    if text and key == "name":
        return options.name(text)
    return options.switch(text) if text and key in ("enabled", "verbatim") else text or None


def _absolute(path: str, folder: str) -> str:
    return os.path.abspath(os.path.join(folder, os.path.expanduser(options.text_of(path))))


def _variables(pairs: Sequence[tuple[str, str | None | bool]]) -> dict[str, str | None | bool]:
    named: dict[str, str | None | bool] = {}
    for name, value in pairs:
        if name in named:
            raise BadInput(f"{quote(name)} is given twice; remove one")
        options.variables({name: value or ""}, {})
        named[name] = value
    return named


def _near(path: str, folder: str) -> str:
    """Relative for a path inside the project, so that the file works in every clone."""
    root = project(folder)
    if root == folder or not (path == root or path.startswith(os.path.join(root, ""))):
        return path
    near = os.path.relpath(path, folder).replace(os.sep, "/")
    return near if near.startswith(".") else f"./{near}"
