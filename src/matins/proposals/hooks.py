"""Asking the repository's commit hooks about a commit that is already safe on its branch."""

import os
from collections.abc import Callable, Sequence

from matins import home
from matins.proposals import staging, worktree
from matins.proposals.git import Git
from matins.proposals.journal import Journal

type RunHook = Callable[[str, Sequence[str]], bool]
"""Runs a hook, given its name and a command for the top of the worktree. True if it accepts."""

_NAMES = ("pre-commit", "prepare-commit-msg", "commit-msg")


def installed(tree: Git) -> list[str]:
    folder = tree.attempt("rev-parse", "--git-path", "hooks", hooks=True).out.removesuffix("\n")
    return [name for name in _NAMES if os.access(os.path.join(tree.folder, folder, name), os.X_OK)]


def vet(tree: Git, journal: Journal, tip: str, secrets: Sequence[str], run_hook: RunHook) -> str | None:
    """The commit as the hooks want it, which takes the place of `tip`. None if one of them objects."""
    ref, parents = f"refs/heads/{journal.branch}", tree("rev-parse", f"{tip}^@").split()
    message = tree("cat-file", "commit", tip).partition("\n\n")[2] + "\n"
    message_file = os.path.join(journal.git_dir, "COMMIT_EDITMSG")
    home.write(message_file, message)
    arguments = {"prepare-commit-msg": [message_file, "message"], "commit-msg": [message_file]}
    # A hook expects the change in the index, on top of HEAD.
    worktree.detach(tree, parents[0])
    try:
        for name in installed(tree):
            if not run_hook(name, ["git", "hook", "run", name, "--", *arguments.get(name, ())]):
                return None
    finally:
        worktree.repair(tree)
        tree("symbolic-ref", "HEAD", ref)
    files = staging.withhold(tree, journal, secrets).tree
    if os.path.islink(message_file):
        return tip
    with open(message_file, encoding="utf-8", errors="replace") as file:
        edited = file.read()
    if (files, edited) == (tree.tree(tip), message):
        return tip
    vetted = tree.make_commit(files, parents, edited)
    tree("update-ref", ref, vetted, tip)
    return vetted
