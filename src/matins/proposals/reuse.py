"""Taking a kept worktree into use and leaving it clean again, without losing what was written in it."""

import os
from collections.abc import Sequence

from matins import home
from matins.proposals import journal, kept, saving, staging, submodules, worktree
from matins.proposals.git import Git, listed
from matins.proposals.journal import Journal


def take(
    repository: Git, path: str, branch: str, commit: str, secrets: Sequence[str]
) -> tuple[Git, list[str], list[str]]:
    """The worktree with that commit checked out, made if need be; its ignored files; and notes on what was found."""
    tree, noted, notes = worktree.find(repository, path), journal.read(path), []
    is_disposable, found = noted is not None and noted.began_ns is None, None
    if tree is None and is_disposable:
        worktree.remove(path)
    elif tree is None and os.path.lexists(path):
        os.rename(path, aside := worktree.unused_name(f"{path}-old"))
        notes.append(f"the repository no longer knows the job's worktree, which is now {aside}")
    elif tree:
        worktree.repair(tree)
        worktree.quit_operations(tree)
        if not is_disposable:
            notes = _set_submodules_aside(tree)
            found = worktree.status(tree)
            notes += _set_aside(tree, noted, found, branch, secrets)
        worktree.remove_included(tree, noted.included if noted else ())
    journal.mark_disposable(path)
    tree = tree or worktree.create(repository, path, commit)
    if found and found.is_clean and tree.commit("HEAD") == commit:
        return tree, found.ignored, notes
    worktree.check_out(tree, commit)
    return tree, worktree.ignored(tree), notes


def leave(tree: Git, noted: Journal, keeper: kept.Keeper, found: worktree.Status | None) -> list[str]:
    """Take it off its branch. If its work was saved, keep what no commit holds and clean it. Returns notes.

    `found` is its status, if that is known and nothing has run in it since it was saved.
    """
    worktree.repair(tree)
    tip, notes = tree.commit(f"refs/heads/{noted.branch}") or noted.start, []
    if noted.began_ns is not None and found is None and (stray := worktree.stray_head(tree)):
        notes.append(f"commits that were on no branch are on {saving.side_branch(tree, noted.branch, stray)}")
    worktree.park(tree, tip)
    # It is cleaned after a failed set-up too, or a person's changes could not be told from what that left.
    if not (noted.is_filled if noted.began_ns is None else noted.saved):
        return notes
    found, inner = found or worktree.status(tree), dict(submodules.each(tree, noted.submodules))
    recorded = {path: submodules.recorded(tree, inner, path) for path in inner}
    # git sees nothing that is written in the folder of a submodule that is not filled.
    unfilled = submodules.unfilled_with_files(tree, inner)
    if noted.began_ns is not None:
        changed = [path for path in found.changed if path not in inner]
        keeper.keep(found._replace(changed=changed + [f"{path}/" for path in unfilled]), noted)
        for path, submodule in inner.items():
            keeper.keep_submodule(path, submodule, recorded[path], noted)
    if keeper.names:
        notes.append(f"not in the commit, and kept in {keeper.folder}: {listed(keeper.names)}")
    if keeper.left:
        notes.append(f"too large to keep with the run, and left in {tree.folder}: {listed(keeper.left)}")
    left = tuple(keeper.left)
    worktree.remove_included(tree, (path for path in noted.included if not path.startswith(left)))
    journal.mark_disposable(tree.folder)
    for path, submodule in inner.items():
        worktree.repair(submodule)
        worktree.check_out(submodule, recorded[path] or "HEAD")
    _empty(tree, unfilled)
    if not found.is_clean:
        worktree.quit_operations(tree)
        worktree.check_out(tree, tip)
    journal.remove(tree.folder)
    return notes


def _empty(tree: Git, folders: Sequence[str]) -> None:
    for path in folders:
        worktree.remove(os.path.join(tree.folder, path))
        home.make(tree.folder, path)


def _set_submodules_aside(tree: Git) -> list[str]:
    """No branch can hold what was done in them, so it is copied to a folder beside the worktree."""
    filled, changed = submodules.filled_in(tree), submodules.changed_since_parked(tree)
    unfilled = submodules.unfilled_with_files(tree, filled)
    if not changed and not unfilled:
        return []
    keeper = kept.Keeper(tree, worktree.unused_name(f"{tree.folder}-found"), 0, ())
    noted = Journal(tree.folder, submodules=filled)
    keeper.keep(worktree.Status([f"{path}/" for path in unfilled], [], []), noted)
    _empty(tree, unfilled)
    for path, (submodule, left_at) in changed.items():
        keeper.keep_submodule(path, submodule, left_at, noted)
    for submodule, left_at in changed.values():
        worktree.repair(submodule)
        worktree.check_out(submodule, left_at or "HEAD")
    said = f"work that was found in a submodule is in {keeper.folder}: {listed(keeper.names)}"
    return [said] if keeper.names else []


def _set_aside(
    tree: Git, noted: Journal | None, found: worktree.Status, branch: str, secrets: Sequence[str]
) -> list[str]:
    """What a person did here between runs, or a run that could not be saved, goes on a branch of its own."""
    notes, commit = [], worktree.stray_head(tree)
    for path in (path.rstrip("/") for path in found.untracked if path.endswith("/")):
        clone = worktree.unused_name(f"{tree.folder}-{os.path.basename(path)}")
        os.rename(os.path.join(tree.folder, path), clone)
        notes.append(f"a clone was found in the worktree, and is now {clone}")
    if not found.is_clean and (head := tree.commit("HEAD")):
        about = (noted or Journal(tree.folder))._replace(start=head)
        files, with_secrets, _ = staging.stage(tree, about, found, secrets)
        for path in with_secrets:
            copy = worktree.unused_name(
                os.path.join(home.make(f"{tree.folder}-found"), os.path.basename(path))
            )
            os.rename(os.path.join(tree.folder, path), copy)
            notes.append(f"a file with a stored secret was found in the worktree, and is now {copy}")
        if files != tree.tree(head):
            commit = tree.make_commit(files, [head], "Save the changes that were left in a worktree\n")
    if commit:
        notes.append(f"work that was found in the worktree is on {saving.side_branch(tree, branch, commit)}")
    return notes
