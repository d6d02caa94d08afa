"""Putting a run's work on its branch, wherever the run left HEAD. No other branch is ever moved."""

import os
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from matins.proposals import staging, worktree
from matins.proposals.git import Git, listed
from matins.proposals.journal import Conflict, Journal

type Describe = Callable[[list[str]], str]
"""Gives the message for a commit that changes these paths."""


class Saved(NamedTuple):
    tip: str
    is_ours: bool
    """matins made the last commit, and no hook has seen it."""
    has_private: bool
    """The run brought in commits from the person's branches that no remote has."""
    is_clean: bool
    """The commit holds all that git does not ignore."""
    notes: list[str]


def save(
    tree: Git, journal: Journal, found: worktree.Status, secrets: Sequence[str], describe: Describe, ok: bool
) -> Saved:
    """Leaves the branch checked out. It can be called again if it was cut short."""
    ref, start = f"refs/heads/{journal.branch}", journal.start
    on = tree.current_branch()
    left_behind = [name for name in _left_behind(tree) if name not in (on, journal.branch)]
    at, old_tip, merging = tree.commits("HEAD", ref, "MERGE_HEAD")
    head = at or start
    if (on, head, merging) == (journal.branch, start, None) and found.is_clean and not left_behind:
        return Saved(start, journal.replaces_start, False, True, [])
    saver = _Saver(tree, journal, secrets, describe)
    files, with_secrets, is_whole = staging.stage(tree, journal, found, secrets)
    if with_secrets:
        saver.notes.append(f"not committed, for holding a stored secret: {listed(with_secrets)}")
    if journal.conflict and merging and (unresolved := _unresolved(tree, journal.conflict, ok)):
        saver.notes.append(f"the conflict in {listed(unresolved)} was not resolved, so the old base stays")
        tip = saver.carry_over(journal.conflict.tree, files, start, start)
    elif on == journal.branch or saver.only_adds_to(old_tip or start, head):
        tip = saver.commit(files, [head, *filter(None, [merging])])
    else:
        fork = saver.fork_of(head)
        onto = saver.commit(tree.tree(old_tip), [old_tip]) if old_tip else start
        tip = saver.carry_over(tree.tree(fork), files, onto, fork)
    if on and on != journal.branch:
        did = (
            "made commits of its own there" if saver.fork_of(head) != head else "nothing was committed there"
        )
        saver.notes.append(f"the run switched to the branch {on}, and {did}")
    for name in left_behind:
        if there := tree.commit(f"refs/heads/{name}"):
            if tree.unpublished(there, [tip, head, *journal.known]):
                saver.notes.append(
                    f"the run made commits on the branch {name}, which are not in the proposal"
                )
        elif re.fullmatch("[0-9a-f]{40,64}", name):
            if tree.unpublished(name, [tip, head, *tree("rev-parse", "--branches").split()]):
                tip = saver.rescue(name, tip)
    tree("update-ref", "-m", f"matins: run {journal.run_id}", ref, tip, old_tip or "")
    worktree.quit_operations(tree)
    if on != journal.branch:
        tree("symbolic-ref", "HEAD", ref)
    is_as_staged = tree.tree(tip) == files
    if not is_as_staged and tree.attempt("read-tree", "-m", "-u", files, tip).code:
        tree("read-tree", tip)
    is_ours = tip in saver.made or (tip == start and journal.replaces_start)
    has_private = (head, merging, old_tip) != (start, None, start) and saver.has_private(tip)
    return Saved(tip, is_ours, has_private, is_whole and is_as_staged, saver.notes)


def side_branch(tree: Git, branch: str, commit: str) -> str:
    """A new branch for work that does not belong in the proposal and must not be lost."""
    number = 1
    while (there := tree.commit(f"refs/heads/{branch}-aside-{number}")) and there != commit:
        number += 1
    tree("update-ref", f"refs/heads/{branch}-aside-{number}", commit)
    return f"{branch}-aside-{number}"


class _Saver:
    def __init__(self, tree: Git, journal: Journal, secrets: Sequence[str], describe: Describe) -> None:
        self.tree, self.journal, self.secrets, self.describe = tree, journal, secrets, describe
        self.notes: list[str] = []
        self.made: set[str] = set()

    def commit(self, files: str, parents: list[str]) -> str:
        """A commit with these files that holds the start, and the run's own commits if they are fit to keep."""
        tree, journal, start = self.tree, self.journal, self.journal.start
        if parents == [start] and files == tree.tree(start):
            return start
        if parents == [start] and not journal.replaces_start:
            return self._make(files, parents)
        if not all(staging.is_fit(tree, journal, parent, self.secrets) for parent in parents):
            self.notes.append(
                "the run's own commits were made into one, without the stored secrets, included files "
                "or files of set-up that they held"
            )
            parents = [self.fork_of(parent) for parent in parents]
        if journal.replaces_start:
            others = [fork for fork in map(self.fork_of, parents) if fork != start]
            parents = [*tree("rev-parse", f"{start}^@").split(), *others]
        elif not any(tree.is_ancestor(start, parent) for parent in parents):
            parents = [start, *(parent for parent in parents if not tree.is_ancestor(parent, start))]
        if len(set(parents)) == 1 and files == tree.tree(parents[0]):
            return parents[0]
        return self._make(files, parents)

    def carry_over(self, old: str, new: str, onto: str, parent_aside: str) -> str:
        """The commit `onto` with the change between two trees, or without it if the change does not fit."""
        files, conflicts = self.tree.transplant(old, new, self.tree.tree(onto))
        if not conflicts:
            return self.commit(files, [onto])
        aside = side_branch(self.tree, self.journal.branch, self._make(new, [parent_aside]))
        self.notes.append(f"the run's changes conflict with the proposal, and are on the branch {aside}")
        return onto

    def rescue(self, stray: str, tip: str) -> str:
        """Commits that the run left on no branch are the proposal if there is no other work."""
        tree, journal = self.tree, self.journal
        if not staging.is_fit(tree, journal, stray, self.secrets):
            index = tree("write-tree")
            tree("read-tree", stray)
            stray = self._make(staging.withhold(tree, journal, self.secrets).tree, [self.fork_of(stray)])
            tree("read-tree", "--reset", index)
            tree.attempt("update-index", "-q", "--refresh")
        if tip == journal.start and self.only_adds_to(tip, stray):
            return self.commit(tree.tree(stray), [stray])
        aside = side_branch(tree, journal.branch, stray)
        self.notes.append(f"commits that the run left on no branch are on the branch {aside}")
        return tip

    def fork_of(self, commit: str) -> str:
        """The newest commit on the way down from this one that the run did not make."""
        own = self.tree.unpublished(commit, [self.journal.start, *self.journal.known], "--first-parent")
        return (self.tree.commit(f"{own[-1]}^") or self.journal.start) if own else commit

    def only_adds_to(self, old: str, new: str) -> bool:
        return self.tree.is_ancestor(old, new) and not self.has_private(new)

    def has_private(self, commit: str) -> bool:
        offered = [self.journal.start, self.journal.base]
        added = self.tree.unpublished(commit, offered)
        return bool(added) and added != self.tree.unpublished(commit, [*offered, *self.journal.known])

    def _make(self, files: str, parents: list[str]) -> str:
        paths = self.tree.fields("diff-tree", "-r", "--name-only", "-z", parents[0], files)
        made = self.tree.make_commit(files, parents, self.describe(paths))
        self.made.add(made)
        return made


def _left_behind(tree: Git) -> list[str]:
    """Where HEAD was each time that it was switched away, newest first. git reads `@{-1}` from the same words."""
    entries = (tree.maybe("reflog", "show", "--no-show-signature", "--format=%gs", "HEAD", "--") or "").split(
        "\n"
    )
    moves = (re.match(r"checkout: moving from (\S+) to ", entry) for entry in entries)
    return list(dict.fromkeys(move[1] for move in moves if move))


def _unresolved(tree: Git, conflict: Conflict, ok: bool) -> list[str]:
    """Some conflicts have no markers, so only a run that ended well is taken to have resolved them."""

    def has_markers(path: str) -> bool:
        whole = os.path.join(tree.folder, path)
        if not os.path.isfile(whole):
            return False
        with open(whole, "rb") as file:
            return any(line.startswith((b"<<<<<<< ", b">>>>>>> ")) for line in file)

    return [path for path in conflict.paths if not ok or has_markers(path)]
