"""Questions about paths, where a link may have been planted by a command in the sandbox."""

import os
from collections.abc import Iterable, Mapping

_MOST_LINKS = 40


def is_under(path: str, folders: Iterable[str]) -> bool:
    """Is it one of them, or inside one?"""
    return (path + os.sep).startswith(tuple([folder.rstrip(os.sep) + os.sep for folder in folders]))


def links_on_the_way(path: str) -> dict[str, str]:
    """Each link that is followed to reach the path, by where it really is, with its text."""
    links: dict[str, str] = {}
    reached, ahead = os.sep, path.split(os.sep)
    for _ in range(_MOST_LINKS):
        while ahead and not os.path.islink(step := os.path.normpath(os.path.join(reached, ahead[0]))):
            reached, ahead = step, ahead[1:]
        if not ahead:
            break
        target = links[step] = os.readlink(step)
        reached, ahead = os.sep if os.path.isabs(target) else reached, target.split(os.sep) + ahead[1:]
    return links


def names_in(folder: str) -> list[str]:
    """The paths of its entries; none if it cannot be listed."""
    try:
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    except OSError:
        return []


def search_path(env: Mapping[str, str]) -> list[str]:
    folders = env.get("PATH", "").split(os.pathsep)
    return list(dict.fromkeys(os.path.normpath(folder) for folder in folders if os.path.isabs(folder)))


def config_home(home: str, env: Mapping[str, str]) -> str:
    return env.get("XDG_CONFIG_HOME") or os.path.join(home, ".config")


def passes_through(path: str, folders: Iterable[str]) -> bool:
    """Does the path end in one of those folders, or follow a link that is in one?"""
    return any(is_under(each, folders) for each in (os.path.realpath(path), *links_on_the_way(path)))


def remove_all_but_files(folder: str, keep: Iterable[str] = ()) -> None:
    """Remove links, pipes and the like, so that the runner can read and write there without being led astray."""
    os.chmod(folder, 0o700)
    for parent, folders, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in folders + files):
            if os.path.islink(path) or not (os.path.isfile(path) or os.path.isdir(path)):
                if path not in keep:
                    os.unlink(path)
            elif os.path.isdir(path):
                os.chmod(path, 0o700)  # One that cannot be listed could hide a link.
