"""Keeping the person's stash as it was. git has one for all the worktrees of a repository."""

import re

from matins.errors import quote
from matins.proposals.git import Git
from matins.proposals.journal import Journal


def entries(tree: Git) -> dict[str, str]:
    """The message of each by its commit, newest first."""
    listing = tree.maybe(
        "log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", "refs/stash", "--"
    )
    lines = (line.partition(" ") for line in (listing or "").split("\n") if line)
    return {commit: said for commit, _, said in lines}


def applied(tree: Git, journal: Journal, tip: str) -> list[str]:
    """The person's entries whose changes seem to be in the run's work.

    `git stash; ...; git stash pop` takes the person's newest entry if the run had nothing to stash.
    """
    if not journal.stash or tip == journal.start:
        return []
    now, changed, found = entries(tree), _paths(tree, journal.start, tip), []
    for commit in journal.stash:
        if (commit in now and commit != next(iter(now))) or not tree.commit(commit):
            continue
        changes = [(old, new) for old, new in _changes(tree, commit) if changed & _paths(tree, old, new)]
        # One that is gone may have been edited since. One that stayed is known only by its whole change.
        files = tree.tree(tip)
        if any(commit not in now or tree.transplant(*change, files) == (files, []) for change in changes):
            found.append(commit)
    return found


def put_right(tree: Git, journal: Journal, taken: list[str]) -> list[str]:
    """Move the run's entries out, and put back those that it took. Returns notes."""
    now, notes = entries(tree), []
    for commit, said in reversed(now.items()):
        if commit not in journal.stash and _branch(said) == journal.branch:
            # Not a branch, since it may hold a secret and `git push --all` would publish it.
            ref = f"refs/matins/stash/{commit[:12]}"
            tree("update-ref", ref, commit)
            _drop(tree, commit)
            notes.append(f"what the run stashed is not in the proposal; to get it: git stash apply {ref}")
    for commit, said in reversed(list(journal.stash.items())):
        if commit in taken:
            if commit not in now:
                _store(tree, commit, said)
            notes.append(
                f"the run seems to have applied your stash {quote(said)}, so the proposal is pushed only "
                "if you ask; the entry is in your stash"
            )
        # The person may have dropped it themselves, and another job's run its own.
        elif commit not in now and not _branch(said).startswith("matins/"):
            notes.append(
                f"your stash {quote(said)} went while the run worked; "
                f"if you did not remove it, this puts it back: git stash store {commit}"
            )
    return notes


def _branch(said: str) -> str:
    found = re.match(r"(?:WIP on|On) ([^:]+):", said)
    return found[1] if found else ""


def _changes(tree: Git, commit: str) -> list[tuple[str, str]]:
    """As pairs of trees: to the tracked files, and the untracked ones if it has any."""
    changes = [(tree.tree(f"{commit}^"), tree.tree(commit))]
    if untracked := tree.commit(f"{commit}^3"):
        changes.append((tree("mktree"), tree.tree(untracked)))
    return changes


def _paths(tree: Git, old: str, new: str) -> set[str]:
    return set(tree.fields("diff-tree", "-r", "--name-only", "-z", old, new))


def _drop(tree: Git, commit: str) -> None:
    """git drops by position alone, and another job may shift the entries at that instant."""
    before = entries(tree)
    if commit not in before:
        return
    said = tree.attempt("stash", "drop", f"refs/stash@{{{list(before).index(commit)}}}").out
    dropped = re.search("[0-9a-f]{40,64}", said)
    if dropped and dropped[0] != commit:
        _store(tree, dropped[0], before.get(dropped[0], "put back by matins"))


def _store(tree: Git, commit: str, said: str) -> None:
    tree.with_identity()("stash", "store", "--quiet", f"--message={said}", commit)
