"""Which files a command sees, and which of them it may change."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from matins.sandbox import paths

# On Linux every other folder in / is hidden.
_SYSTEM = "bin dev etc gnu lib lib32 lib64 libx32 nix opt proc sbin snap sys usr"
_SYSTEM_DATA = ("/var/lib/dpkg", "/var/lib/ca-certificates", "/var/cache/fontconfig", "/home/linuxbrew")
_HIDDEN_ON_MACOS = ("/Users", "/Volumes", "/private/tmp", "/private/var/tmp", "/private/var/root")
_SECRETS_OF_ROOT = ("shadow", "shadow-", "gshadow", "gshadow-", "ssh", "ssl/private", "pki/tls/private")
# Empty and writable inside, on Linux.
_TEMPORARY = ("/tmp", "/var/tmp")


class View(NamedTuple):
    """Real paths. Of those that hold a file, the deepest decides."""

    hidden: list[str]
    readable: list[str]
    writable: list[str]
    links: dict[str, str]
    """Hidden links on the way to what is not hidden."""

    def shows(self, path: str) -> bool:
        return _depth(path, self.readable + self.writable) >= _depth(path, self.hidden)

    def sealed(self, home: str) -> list[str]:
        """The hidden folders that exist inside, and in which nothing should seem to be written."""
        inner = [*self.readable, *self.writable, *self.links]
        folders = {home, *filter(os.path.isdir, self.hidden), *(up for path in inner for up in _above(path))}
        return sorted(path for path in folders if not self.shows(path) and path not in _TEMPORARY)


def hidden_places(home: str) -> list[str]:
    if sys.platform == "darwin":
        places = list(_HIDDEN_ON_MACOS)
    else:
        tops = [path for path in paths.names_in("/") if not os.path.islink(path)]
        places = [path for path in tops if path[1:] not in _SYSTEM.split()]
        places += [*_TEMPORARY, *(f"/etc/{name}" for name in _SECRETS_OF_ROOT)]
    return sorted({os.path.realpath(path) for path in (*places, home) if os.path.exists(path)} - {"/"})


def build(home: str, closed: list[str], readable: Iterable[str], writable: Iterable[str]) -> View:
    """The `closed` folders stay hidden even inside one that is shown."""
    named = [path for path in dict.fromkeys((*writable, *readable, *_SYSTEM_DATA)) if os.path.exists(path)]
    real = {path: os.path.realpath(path) for path in named}
    write = sorted({real[path] for path in writable if path in real})
    view = View([*hidden_places(home), *closed], [], write, {})
    # Outer folders first, so that none is listed that an outer one already shows.
    for path in sorted(set(real.values()), key=len):
        if not view.shows(path):
            view.readable.append(path)
    view.hidden[:] = [
        path for path in view.hidden if path in closed or not paths.is_under(path, real.values())
    ]
    for path in (home, *named):
        view.links.update((at, to) for at, to in paths.links_on_the_way(path).items() if not view.shows(at))
    return view


def _depth(path: str, folders: list[str]) -> int:
    while path not in folders and path != os.sep:
        path = path.rpartition(os.sep)[0] or os.sep
    return len(path) if path in folders else 0


def _above(path: str) -> Iterator[str]:
    while (path := os.path.dirname(path)) != os.sep:
        yield path
