"""The git commands that the rest of the package is written in. None runs a hook unless it is asked to."""

import os
import re
from collections.abc import Iterable, Mapping
from typing import IO, NamedTuple
lazy import glob

from matins import plain
from matins.proposals import command
from matins.proposals.command import Done, ShouldStop
lazy from matins.errors import Failure, quote

OLDEST_VERSION = (2, 38)
"""The first that merges without a working tree."""
SUBMODULE_MODE = "160000"

# These would point a command at whichever repository matins was started from.
_LOCATING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES)|\w+_PATHSPECS)"
)
_SETTINGS = ("gc.auto=0", "maintenance.auto=false", "core.fsmonitor=false", "submodule.recurse=false")
_NOBODY = {"NAME": "matins", "EMAIL": "matins@localhost"}
_SIGNING_SECONDS = 30


class Merged(NamedTuple):
    tree: str
    """With conflict markers, if there are conflicts."""
    conflicts: list[str]


class Git(NamedTuple):
    folder: str
    env: Mapping[str, str]
    should_stop: ShouldStop | None = None
    git_dir: str | None = None
    """Given for a folder that a run could write to, whose `.git` may lead anywhere."""

    def attempt(
        self,
        *args: str,
        feed: str = "",
        limit_seconds: float = 3600,
        hooks: bool = False,
        into: IO[bytes] | None = None,
    ) -> Done:
        settings = _SETTINGS if hooks else (*_SETTINGS, f"core.hooksPath={os.devnull}")
        words = ["git", *(word for setting in settings for word in ("-c", setting))]
        if self.git_dir:
            words += [f"--git-dir={self.git_dir}", f"--work-tree={self.folder}"]
        env = {name: value for name, value in self.env.items() if not _LOCATING.fullmatch(name)}
        env |= {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        return command.run(
            [*words, *args],
            self.folder,
            env,
            feed=feed,
            limit_seconds=limit_seconds,
            should_stop=self.should_stop,
            into=into,
        )

    def __call__(self, *args: str, feed: str = "") -> str:
        done = self.attempt(*args, feed=feed)
        if done.code:
            verb = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
            raise Failure(f"git {verb} in {quote(self.folder)} failed: {done.complaint}")
        return done.out.removesuffix("\n")

    def maybe(self, *args: str) -> str | None:
        done = self.attempt(*args)
        return None if done.code else done.out.removesuffix("\n")

    def fields(self, *args: str, feed: str = "") -> list[str]:
        """The output of a command that was given `-z`."""
        return self(*args, feed=feed).split("\0")[:-1]

    def commit(self, name: str) -> str | None:
        return self.maybe("rev-parse", "--quiet", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def commits(self, *refs: str) -> list[str | None]:
        """`commit` for several refs, in one call."""
        found = self(
            "cat-file", "--batch-check=%(objectname)", feed="".join(f"{ref}^{{commit}}\n" for ref in refs)
        )
        return [None if " " in line else line for line in found.split("\n")]

    def tree(self, commit: str) -> str:
        return self("rev-parse", f"{commit}^{{tree}}")

    def subject(self, commit: str) -> str:
        return plain.line(
            self.maybe("log", "-1", "--no-show-signature", "--format=%s", commit, "--") or "", 120
        )

    def current_branch(self) -> str | None:
        ref = self.maybe("symbolic-ref", "--quiet", "HEAD")
        return ref and ref.removeprefix("refs/heads/")

    def common_dir(self) -> str:
        return os.path.realpath(os.path.join(self.folder, self("rev-parse", "--git-common-dir")))

    def is_ancestor(self, old: str, new: str) -> bool:
        return old == new or self.maybe("merge-base", "--is-ancestor", old, new) is not None

    def unpublished(self, commit: str, known: Iterable[str], *options: str) -> list[str]:
        """What `rev-list` finds under a commit that is neither on a remote nor under a known commit."""
        feed = "".join(f"{name}\n" for name in (commit, *(f"^{each}" for each in known if each)))
        found = self("rev-list", "--ignore-missing", *options, "--stdin", "--not", "--remotes", feed=feed)
        return found.split("\n") if found else []

    def checked_out_in(self, branch: str) -> list[str]:
        """The folders that have the branch checked out."""
        found, folder = [], ""
        for field in self.fields("worktree", "list", "--porcelain", "-z"):
            if field.startswith("worktree "):
                folder = os.path.normpath(field.removeprefix("worktree "))
            elif field == f"branch refs/heads/{branch}" and os.path.isdir(folder):
                found.append(folder)
        # With --separate-git-dir, git 2.39 lists the git folder in place of the checkout.
        if found and not os.path.lexists(os.path.join(found[0], ".git")) and self.current_branch() == branch:
            found[0] = os.path.normpath(self.maybe("rev-parse", "--show-toplevel") or found[0])
        return found

    def rebased_in(self, branch: str) -> list[str]:
        """The folders in the middle of rebasing the branch. git lists them as detached."""
        common, found = self.common_dir(), []
        for git_dir in (common, *glob.glob(os.path.join(glob.escape(common), "worktrees", "*"))):
            names = (_line(git_dir, state, "head-name") for state in ("rebase-merge", "rebase-apply"))
            if f"refs/heads/{branch}" in names:
                marker = os.path.join(git_dir, _line(git_dir, "gitdir")) if git_dir != common else common
                found.append(os.path.normpath(marker.removesuffix(f"{os.sep}.git").removesuffix("/.git")))
        return [folder for folder in found if os.path.isdir(folder)]

    def merge_trees(self, ours: str, theirs: str) -> Merged:
        done = self.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs)
        if done.code not in (0, 1) or not done.out:
            require_version(self)
            raise Failure(f"git cannot merge in {quote(self.folder)}: {done.complaint}")
        tree, *conflicts = done.out.split("\0")[:-1]
        # A conflict between folders' new names belongs to no one file.
        return Merged(tree, conflicts or (["a renamed folder"] if done.code else []))

    def merge(self, ours: str, theirs: str, message: str) -> tuple[str, list[str]]:
        """A commit that holds both, or `ours` and the files that conflict. No ref or file changes."""
        if self.is_ancestor(theirs, ours):
            return ours, []
        if self.is_ancestor(ours, theirs):
            return theirs, []
        tree, conflicts = self.merge_trees(ours, theirs)
        return (ours, conflicts) if conflicts else (self.make_commit(tree, [ours, theirs], message), [])

    def transplant(self, old: str, new: str, onto: str) -> Merged:
        """The change from one tree to another, made to a third."""
        root = self.make_commit(old, [], "old", sign=False)
        ours, theirs = (self.make_commit(tree, [root], "new", sign=False) for tree in (onto, new))
        return self.merge_trees(ours, theirs)

    def make_commit(self, tree: str, parents: Iterable[str], message: str, *, sign: bool = True) -> str:
        """As the person, and signed if they sign and their key needs nobody present."""
        git = self.with_identity()
        args = ["commit-tree", tree, *(word for parent in dict.fromkeys(parents) for word in ("-p", parent))]
        if sign and self.maybe("config", "--type=bool", "commit.gpgsign") == "true":
            signed = git.attempt(*args, "-S", feed=message, limit_seconds=_SIGNING_SECONDS)
            if signed.code == 0:
                return signed.out.strip()
        return git(*args, feed=message)

    def with_identity(self) -> Git:
        """Work must be saved even where git was never told who the person is."""
        if self.maybe("var", "GIT_COMMITTER_IDENT") is not None:
            return self
        names = {f"GIT_{role}_{key}": _NOBODY[key] for role in ("AUTHOR", "COMMITTER") for key in _NOBODY}
        return self._replace(env={**self.env, **names})

    def diffstat(self, old: str, new: str) -> str:
        english = self._replace(env={**self.env, "LC_ALL": "C"})
        return english("diff-tree", "-r", "-M", "--shortstat", old, new).strip()


def _line(*path: str) -> str:
    try:
        with open(os.path.join(*path), "rb") as file:
            return os.fsdecode(file.read()).removesuffix("\n")
    except OSError:
        return ""


def require_version(git: Git) -> None:
    said = git("version")
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_VERSION:
        oldest = ".".join(map(str, OLDEST_VERSION))
        raise Failure(f"--worktree needs git {oldest} or newer, and this is {said}; upgrade git")


def listed(names: Iterable[str], most: int = 5) -> str:
    """Names for a message."""
    every = list(names)
    more = f" and {len(every) - most} more" if len(every) > most else ""
    return ", ".join(os.fsencode(name).decode(errors="replace") for name in every[:most]) + more
