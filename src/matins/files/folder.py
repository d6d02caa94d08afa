"""Which files are jobs."""

import os
import re
from collections.abc import Container
from typing import NamedTuple

from matins.errors import BadInput, quote
from matins.files import form, front
from matins.files.form import Form
from matins.model import options

SUFFIXES = (".md", ".markdown")


class Reading(NamedTuple):
    folder: str | None
    """None if one file was named."""
    forms: dict[str, Form]
    """By the job's name."""
    skipped: list[tuple[str, str]]
    """(File, why it is not a job)."""


def read(target: str | None, known: Container[str]) -> Reading:
    """`known` are files that held a job at the last apply. Every bad file is named in one refusal."""
    path = os.path.abspath(os.path.expanduser(target)) if target else form.nearest()
    if not os.path.exists(path):
        advice = "" if target else '; name a file or a folder, or make this one with "matins export"'
        raise BadInput(f"there is no {quote(path)}{advice}")
    folder = os.path.realpath(path) if os.path.isdir(path) else None
    if folder:
        folder, paths = _files(folder)
    else:
        paths = [os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))]
    reading = Reading(folder, {}, [])
    problems = []
    for path in paths:
        try:
            if folder and not path.lower().endswith(SUFFIXES):
                reading.skipped.append((path, 'its name does not end in ".md"'))
                continue
            text, stamps = form.read(path)
            if folder and not (path in known or _is_meant_as_job(text)):
                reading.skipped.append((path, "it has no front matter"))
                continue
            parsed = form.parse(text, path, stamps)
            name = parsed.name or _name(path)
            if reading.forms.setdefault(name, parsed) is not parsed:
                raise BadInput(f"{shown(reading.forms[name].path)} is the job {quote(name)} too; rename one")
        except BadInput as error:
            problems.append(f"{shown(path)}: {error}")
    if problems:
        raise refusal(problems)
    return reading


def refusal(problems: list[str]) -> BadInput:
    more = [f"and {len(problems) - 20} more"] if len(problems) > 20 else []
    return BadInput("\n".join(problems[:20] + more))


def shown(path: str) -> str:
    """Short for a file below the current folder."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))


def _files(folder: str) -> tuple[str, list[str]]:
    # A project's own Markdown files are not jobs.
    if os.path.isdir(inner := os.path.join(folder, form.FOLDER)):
        folder = os.path.realpath(inner)
    try:
        names = sorted(name for name in os.listdir(folder) if not form.is_ignored(name))
    except OSError as error:
        raise BadInput(f"cannot read {quote(folder)} ({error.strerror})") from None
    # Notepad adds ".txt", and Explorer hides it.
    paths = [os.path.join(folder, name) for name in names if name.lower().endswith((*SUFFIXES, ".md.txt"))]
    return folder, [path for path in paths if not os.path.isdir(path)]


def _is_meant_as_job(text: str) -> bool:
    return front.has_front_matter(text) or bool(re.search(r"(?im)^[ \t]*when[ \t]*[:=]", text[:2000]))


def _name(path: str) -> str:
    stem = re.sub(r"(?i)\.(md|markdown|md\.txt|txt)$", "", os.path.basename(path))
    try:
        return options.name(stem)
    except BadInput as error:
        raise BadInput(f'{error}; rename the file, or give it a line "name: ..."') from None
