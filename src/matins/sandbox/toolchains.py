"""What must be readable for the programs on PATH to run."""

import os
from collections.abc import Iterable, Iterator, Mapping

from matins.sandbox import paths

# Version managers, whose programs on PATH are shims that pick from here.
_MANAGERS = (
    ".pyenv .nvm .volta .asdf .rbenv .nodenv .goenv .rustup .sdkman/candidates .tool-versions .python-version "
    ".local/share/uv/python .local/share/mise .local/share/fnm .local/lib"
)
_MANAGER_VARIABLES = ("PYENV_ROOT", "NVM_DIR", "RUSTUP_HOME", "UV_PYTHON_INSTALL_DIR", "JAVA_HOME", "GOROOT")
_PROGRAM_FOLDERS = ("bin", "sbin", "condabin")
_MARKS_OF_INSTALLATION = ("lib", "libexec", "pyvenv.cfg")


def of_managers(home: str, env: Mapping[str, str]) -> list[str]:
    named = [env[name] for name in _MANAGER_VARIABLES if os.path.isabs(env.get(name, ""))]
    return [*named, *(os.path.join(home, name) for name in _MANAGERS.split())]


def of_folders(folders: Iterable[str], home: str) -> Iterator[str]:
    """Folders on PATH, the installations that they belong to, and what their links lead to."""
    for folder in folders:
        yield folder
        real = os.path.realpath(folder)
        yield (whole := _installation(real, home) or real)
        for link in filter(os.path.islink, paths.names_in(real)):
            target = os.path.normpath(os.path.join(real, os.readlink(link)))
            leads_out = not paths.is_under(target, [whole]) or os.path.islink(target)
            if leads_out and os.access(link, os.X_OK):
                yield from of_file(link, home)


def of_file(path: str, home: str) -> Iterator[str]:
    """A program or a script, and the package that it is part of."""
    if not os.path.isfile(path):
        return
    yield path
    # A virtual environment's Python is a link, and needs both its own folder and that of its target.
    for each in (path, os.path.realpath(path)):
        if whole := _installation(os.path.realpath(os.path.dirname(each)), home):
            yield whole


def _installation(folder: str, home: str) -> str | None:
    before, modules, _ = (folder + os.sep).partition(f"{os.sep}node_modules{os.sep}")
    if modules:
        return os.path.normpath(before + modules)
    prefix, name = os.path.split(folder)
    if name not in _PROGRAM_FOLDERS or prefix in (home, os.path.join(home, ".local")):
        return None
    # A checkout may have bin and lib too, and its secrets beside them.
    if os.path.exists(os.path.join(prefix, ".git")):
        return None
    return (
        prefix if any(os.path.exists(os.path.join(prefix, mark)) for mark in _MARKS_OF_INSTALLATION) else None
    )
