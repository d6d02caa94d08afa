"""What git needs inside, and which of a repository's files name programs that it runs."""

import json
import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from matins.sandbox import paths

RUNNABLE = ("config", "config.worktree", "commondir", "hooks")
"""In a git folder. `commondir` says where the others are."""

_KEPT = r"user\.(name|email)|init\.defaultbranch|core\.(autocrlf|eol|hookspath|excludesfile)|filter\.lfs\.\w+"
_NAMES_A_PATH = ("core.hookspath", "core.excludesfile")
# All that `git init`, `git clone` and `git submodule` write, and an identity.
_HARMLESS = (
    r"core\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks"
    r"|worktree|autocrlf)|extensions\.(objectformat|refstorage)|user\.(name|email)|commit\.gpgsign"
    r"|remote\..+\.(url|fetch|tagopt)|branch\..+\.(remote|merge)|submodule\.(.+\.)?(url|active)"
)


class Setting(NamedTuple):
    scope: str
    file: str
    name: str
    value: str


class Checkout(NamedTuple):
    """What a checkout needs of a repository that is outside its folder."""

    readable: Sequence[str] = ()
    writable: Sequence[str] = ()
    read_only: Sequence[str] = ()


def settings(git: str | None, folder: str, env: Mapping[str, str], *options: str) -> list[Setting] | None:
    """Those in force in the folder. None if git cannot read them."""
    if git is None:
        return []
    args = [git, "-C", folder, "config", *options, "--list", "--null", "--show-scope", "--show-origin"]
    kept = {name: env[name] for name in ("HOME", "XDG_CONFIG_HOME") if name in env}
    try:
        done = subprocess.run(args, env=kept, input=b"", capture_output=True, timeout=10, check=True)
    except OSError, subprocess.SubprocessError:
        return None
    words = os.fsdecode(done.stdout).split("\0")
    return [
        Setting(scope, os.path.join(folder, origin.removeprefix("file:")), *line.partition("\n")[::2])
        for scope, origin, line in zip(words[0::3], words[1::3], words[2::3], strict=False)
    ]


def is_harmless(git: str | None, config: str) -> bool:
    found = settings(git, os.sep, {}, "--file", config) if git and os.path.isfile(config) else None
    return found is not None and all(
        re.fullmatch(_HARMLESS, each.name) and "::" not in each.value for each in found
    )


def global_config(found: Sequence[Setting]) -> str:
    """The person's own may hold tokens, and ask for a signing key that is out of reach."""
    lines = ["[gc]", "auto = 0", "[maintenance]", "auto = false"]
    for each in found:
        if each.scope == "global" and re.fullmatch(_KEPT, each.name):
            section, _, name = each.name.rpartition(".")
            lines += [f"[{section}]", f"{name} = {json.dumps(each.value, ensure_ascii=False)}"]
    return "\n".join(lines) + "\n"


def global_files(found: Sequence[Setting], home: str, env: Mapping[str, str]) -> list[str]:
    """The hooks and the list of ignored files that `global_config` names."""
    named = [
        _expand(each.value, home) for each in found if each.scope == "global" and each.name in _NAMES_A_PATH
    ]
    return [
        *named,
        os.path.join(paths.config_home(home, env), "git", "ignore"),
    ]


def runnable_in_tree(found: Sequence[Setting], folder: str, home: str) -> Iterator[str]:
    """Hooks and included settings that may be outside the git folder."""
    for each in found:
        yield each.file
        if each.name == "core.hookspath":
            yield (hooks := os.path.normpath(os.path.join(folder, _expand(each.value, home))))
            yield from filter(os.path.islink, paths.names_in(hooks))
        elif re.fullmatch(r"include(if\..+)?\.path", each.name):
            yield os.path.normpath(os.path.join(os.path.dirname(each.file), _expand(each.value, home)))


def checkout(folder: str, branch: str | None) -> Checkout:
    """Enough for a worktree or a submodule to commit. With a `branch`, only those beside it can be moved."""
    mark = os.path.join(folder, ".git")
    if not os.path.isfile(mark):
        return Checkout()
    own = follow(mark)
    # Any folder can claim to be a worktree. A real one is pointed back at.
    if follow(os.path.join(own, "gitdir")) != mark:
        parent, is_submodule, _ = own.partition("/.git/modules/")
        points_back = re.search(r"(?m)^\s*worktree = (.+)$", _read(os.path.join(own, "config")))
        is_real = (
            is_submodule and points_back and os.path.realpath(os.path.join(own, points_back[1])) == folder
        )
        return Checkout(writable=[own]) if is_real and paths.is_under(folder, [parent]) else Checkout()
    shared = os.path.dirname(os.path.dirname(own))
    objects = os.path.join(shared, "objects")
    writable = [own, objects, os.path.join(shared, "reftable"), os.path.join(shared, "lfs")]
    refs = os.path.dirname(f"refs/heads/{branch}") if branch else "refs"
    for each in (os.path.join(shared, refs), os.path.join(shared, "logs", refs)):
        # With reftable, refs/heads is a file.
        with suppress(NotADirectoryError):
            os.makedirs(each, exist_ok=True)
            writable.append(each)
    fixed = [os.path.join(objects, "info"), os.path.join(objects, "pack"), os.path.join(own, "gitdir")]
    return Checkout([shared], writable, fixed)


def is_git_folder(names: Sequence[str]) -> bool:
    """Also one that only a `commondir` points at, which needs no HEAD."""
    return ("HEAD" in names and "commondir" in names) or ("objects" in names and "refs" in names)


def follow(pointer: str) -> str:
    """Where a `.git`, `gitdir` or `commondir` file leads."""
    return os.path.realpath(named_by(pointer))


def named_by(pointer: str) -> str:
    target = _read(pointer).removeprefix("gitdir: ").rstrip("\r\n").partition("\0")[0]
    return os.path.join(os.path.dirname(pointer), target)


def _read(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8", errors="surrogateescape") as file:
            return file.read(65536)
    return ""


def _expand(value: str, home: str) -> str:
    return home + value[1:] if value.startswith("~/") else value
