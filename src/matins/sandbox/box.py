"""What a job offers to the commands of one run."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from matins import home
from matins.agents import text
from matins.errors import Failure, quote
from matins.sandbox import paths

PRIVATE = "sandbox"
"""In a run's scratch folder."""


class Box(NamedTuple):
    folder: str
    """The job's folder, or the top of its worktree."""
    store: str
    cache: str
    """The job's own, which lasts."""
    scratch: str
    """The run's own. It is read-only inside."""
    env: Mapping[str, str]
    """The job's, with none of the variables that point an agent at its stand-in."""
    net: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    read_only: Sequence[str] = ()
    """Files that the runner reads outside, such as the job's env file."""
    branch: str | None = None
    """Of a worktree that matins made."""

    @property
    def users_home(self) -> str:
        return os.path.realpath(text.home(self.env))

    @property
    def offered(self) -> list[str]:
        """The person's own paths that are writable inside."""
        return [os.path.realpath(path) for path in (self.folder, *self.write)]

    @property
    def private(self) -> str:
        """Hidden inside, but for the part that is the command's own."""
        return os.path.realpath(home.make(self.scratch, PRIVATE))

    def new_private_folder(self) -> str:
        """One for each command, so that the runner never writes where an earlier one may have left a link."""
        return home.make(self.private, os.urandom(4).hex())


def records(scratch: str, ending: str) -> list[str]:
    """What a runner that died had yet to carry out. They lie beside the commands' folders, so none can write them."""
    return [path for path in paths.names_in(os.path.join(scratch, PRIVATE)) if path.endswith(ending)]


class Extra(NamedTuple):
    """What one command needs besides."""

    addresses: Sequence[str] = ()
    programs: Sequence[str] = ()
    read: Sequence[str] = ()
    write: Sequence[str] = ()
    links: Mapping[str, str] = {}
    """To make inside, by name."""
    may_edit: bool = True
    """False makes the folder read-only."""


def check_paths(
    folder: str | None, read: Sequence[str], write: Sequence[str], store: str, users_home: str
) -> None:
    """Raises `Failure` for a path that is not there, or that would make the sandbox pointless."""
    store, users_home = os.path.realpath(store), os.path.realpath(users_home)
    if folder and paths.is_under(users_home, [os.path.realpath(folder)]):
        raise Failure(
            f"a sandbox cannot have {quote(folder)} as its folder, as all your files would be open to it;"
            " give a project's folder with --cwd"
        )
    writable = [os.path.realpath(path) for path in (folder, *write) if path]
    for flag, path in [*(("--read", path) for path in read), *(("--write", path) for path in write)]:
        real = os.path.realpath(path)
        if not os.path.exists(path):
            raise Failure(f"{flag} {quote(path)} does not exist; create it, or leave the flag out")
        if paths.is_under(real, [store]):
            raise Failure(f"{flag} {quote(path)} is in matins' own folder, which a sandbox never sees")
        if flag == "--write" and paths.is_under(users_home, [real]):
            raise Failure(f"--write {quote(path)} would open all your files; give a folder inside it")
        if link := next(
            (each for each in paths.links_on_the_way(path) if paths.is_under(each, writable)), None
        ):
            raise Failure(
                f"{flag} {quote(path)} goes through the link {quote(link)}, which the job could point elsewhere;"
                f" if you mean {quote(real)}, give that"
            )
