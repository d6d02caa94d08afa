"""Filling a worktree's submodules, without a change to the person's own configuration."""

import os
from collections.abc import Collection, Iterator, Mapping

from matins.proposals import worktree
from matins.proposals.git import SUBMODULE_MODE, Git


def fill(tree: Git, base_commit: str) -> tuple[dict[str, str], list[str]]:
    """Returns the git folder of each submodule by its path, and a note for each that stays empty."""
    if not os.path.exists(os.path.join(tree.folder, ".gitmodules")):
        return {}, []
    notes, of_base = [], _declared(tree, base_commit)
    for name, (path, url) in _declared(tree, "HEAD").items():
        # An address that a run wrote must not be reached with the person's keys.
        if of_base.get(name) != (path, url):
            notes.append(f"the submodule {path} was not filled, because the base does not have its address")
            continue
        settings = ["-c", f"submodule.{name}.active=true", "-c", "submodule.active=."]
        if tree.maybe("config", f"submodule.{name}.url"):  # The person has cloned it themselves.
            settings += ["-c", "protocol.file.allow=always"]
        update = ("submodule", "--quiet", "update", "--checkout", "--force", "--recursive")
        done = tree._replace(git_dir=None).attempt(*settings, *update, "--", f":(literal){path}")
        if done.code:
            notes.append(f"the submodule {path} could not be filled: {done.complaint}")
    return filled_in(tree), notes


def filled_in(tree: Git) -> dict[str, str]:
    """The git folder of each submodule that is filled, by its path."""
    return dict(_filled(tree, "")) if os.path.exists(os.path.join(tree.folder, ".gitmodules")) else {}


def changed_since_parked(tree: Git) -> dict[str, tuple[Git, str | None]]:
    """The filled submodules that hold changes or unpublished commits, each with the commit that it was left at."""
    inner, changed = dict(each(tree, filled_in(tree))), {}
    for path, submodule in inner.items():
        left_at = recorded(tree, inner, path, worktree.parked_at(tree))
        if not worktree.status(submodule, ignored=False).is_clean or has_commits(submodule, left_at):
            changed[path] = (submodule, left_at)
    return changed


def has_commits(submodule: Git, since: str | None) -> bool:
    """Whether its HEAD has any that could not be fetched again."""
    return bool(submodule.unpublished("HEAD", [since or "", *submodule("rev-parse", "--tags").split()]))


def each(tree: Git, filled: Mapping[str, str]) -> Iterator[tuple[str, Git]]:
    """Parents come before the submodules inside them."""
    for path, git_dir in filled.items():
        folder = os.path.join(tree.folder, path)
        is_there = os.path.isdir(git_dir) and os.path.isdir(folder)
        if is_there and worktree.is_inside(tree.folder, os.path.join(folder, "")):
            yield path, tree._replace(folder=folder, git_dir=git_dir)


def unfilled_with_files(tree: Git, filled: Collection[str]) -> list[str]:
    if not os.path.exists(os.path.join(tree.folder, ".gitmodules")):
        return []
    folders = {path: os.path.join(tree.folder, path) for path in linked(tree) if path not in filled}
    return [
        path
        for path, folder in folders.items()
        if os.path.isdir(folder)
        and worktree.is_inside(tree.folder, os.path.join(folder, ""))
        and os.listdir(folder)
    ]


def written_in(tree: Git, filled: Mapping[str, str]) -> list[str]:
    """The changes inside submodules, which the worktree's own status does not list."""
    paths = [f"{path}/" for path in unfilled_with_files(tree, filled)]
    for path, inner in each(tree, filled):
        found = worktree.status(inner, ignored=False)
        paths += [f"{path}/{name}" for name in (*found.changed, *found.untracked)]
    return paths


def linked(tree: Git) -> list[str]:
    """The paths at which the index has a link to another repository's commit."""
    entries = (entry.split("\t", 1) for entry in tree.fields("ls-files", "--stage", "-z"))
    return [path for about, path in entries if about.startswith(SUBMODULE_MODE)]


def recorded(tree: Git, submodules: Mapping[str, Git], path: str, commit: str = "HEAD") -> str | None:
    """What a commit of the worktree has for a submodule, wherever the submodules around it have been moved."""
    around = max((each for each in submodules if path.startswith(f"{each}/")), key=len, default=None)
    inner = submodules[path]
    if around:
        commit = recorded(tree, submodules, around, commit) or "HEAD"
        tree, path = submodules[around], path.removeprefix(f"{around}/")
    link = tree.maybe("rev-parse", "--quiet", "--verify", f"{commit}:{path}")
    return link and inner.commit(link)  # It may be one that could not be fetched.


def _filled(tree: Git, prefix: str) -> Iterator[tuple[str, str]]:
    for name, (path, _) in _declared(tree, "HEAD").items():
        git_dir = os.path.join(tree.git_dir or "", "modules", name)
        folder = os.path.join(tree.folder, path)
        if ".." not in f"{name}/{path}".split("/") and os.path.exists(os.path.join(folder, ".git")):
            yield prefix + path, git_dir
            yield from _filled(tree._replace(folder=folder, git_dir=git_dir), f"{prefix}{path}/")


def _declared(tree: Git, commit: str) -> dict[str, tuple[str, str]]:
    """The path and address of each submodule, by name."""
    listing = tree.maybe("config", "-z", "--blob", f"{commit}:.gitmodules", "--list") or ""
    values = {key: value for key, _, value in (entry.partition("\n") for entry in listing.split("\0"))}
    names = (key[len("submodule.") : -len(".path")] for key in values if key.endswith(".path"))
    return {
        name: (values[f"submodule.{name}.path"], values.get(f"submodule.{name}.url", ""))
        for name in names
        if f"submodule.{name}.path" in values and values.get(f"submodule.{name}.update") != "none"
    }
