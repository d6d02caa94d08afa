"""Where a proposal starts, and what the remote has."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from matins.model.proposal import Proposal
from matins.proposals.command import TIMED_OUT
from matins.proposals.git import Git
lazy from matins.errors import Failure, quote

FETCH_SECONDS = 120
WAITED_FOR_SECONDS = 15
"""For a fetch that a person is waiting for."""
_COMMITS_TO_SEARCH = 20


class Base(NamedTuple):
    name: str
    commit: str
    remote: str | None
    """Where a proposal is pushed to."""
    target: str | None
    """The branch that a proposal is merged into."""


class Fetched(NamedTuple):
    branches: frozenset[str] = frozenset()
    """Those of the branches asked for that the remote has."""
    error: str | None = None


def main_remote(git: Git, base: str | None = None) -> str | None:
    """The one that the base names, or else `origin`, or else the first."""
    remotes = git("remote").split()
    named = [remote for remote in remotes if base and base.startswith(f"{remote}/")]
    return next(iter(named or (["origin"] if "origin" in remotes else remotes)), None)


def fetch(git: Git, remote: str, branches: Iterable[str], limit_seconds: float = FETCH_SECONDS) -> Fetched:
    """Bring the remote-tracking refs of those branches, and of the default branch, up to date."""
    wanted = {f"refs/heads/{branch}" for branch in branches}
    done = git.attempt("ls-remote", "--symref", "--", remote, "HEAD", *wanted, limit_seconds=limit_seconds)
    if done.code:
        return Fetched(error=done.complaint)
    there = {ref: commit for commit, ref in re.findall(r"(?m)^([0-9a-f]+)\t(.+)$", done.out)}
    heads = {ref.removeprefix("refs/heads/"): there[ref] for ref in wanted & there.keys()}
    default = re.search(r"(?m)^ref: refs/heads/(.+)\tHEAD$", done.out) if "HEAD" in there else None
    if default:
        heads[default[1]] = there["HEAD"]
    # Two jobs that fetch at once contend for the same ref, so a failure gets a second try.
    for is_last_try in (False, True):
        moved = [name for name, commit in heads.items() if git.commit(tracking(remote, name)) != commit]
        if not moved:
            break
        options = ("--quiet", "--no-tags", "--no-prune", "--no-recurse-submodules", "--no-write-fetch-head")
        refspecs = (f"+refs/heads/{name}:{tracking(remote, name)}" for name in moved)
        done = git.attempt("fetch", *options, "--", remote, *refspecs, limit_seconds=limit_seconds)
        if done.code == 0:
            break
        if is_last_try or done.code == TIMED_OUT:
            return Fetched(error=done.complaint)
    if default and _remote_head(git, remote) != default[1]:
        git.attempt("symbolic-ref", tracking(remote, "HEAD"), tracking(remote, default[1]))
    return Fetched(frozenset(heads))


def branches_to_fetch(remote: str, given: str | None) -> list[str]:
    """Those that `--base` could mean. A remote whose HEAD leads nowhere has one of the usual two."""
    return [given.removeprefix(f"{remote}/")] if given else ["main", "master"]


def resolve(git: Git, given: str | None, remote: str | None, first_branch: str | None) -> Base:
    """From what is known here: fetch first."""
    if given is None:
        return _default(git, remote, first_branch)
    commit = git.commit(given)
    if commit is None and remote and (commit := git.commit(tracking(remote, given))):
        return Base(f"{remote}/{given}", commit, remote, given)
    if commit is None:
        raise Failure(
            f"the base {quote(given)} is no branch, tag or commit in {quote(git.folder)}; give another with --base"
        )
    ref = git("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", given)
    if ref.startswith("refs/heads/"):
        branch = ref.removeprefix("refs/heads/")
        return Base(branch, commit, remote, branch)
    if remote and ref.startswith(tracking(remote, "")):
        branch = ref.removeprefix(tracking(remote, ""))
        return Base(f"{remote}/{branch}", commit, remote, branch)
    return Base(given, commit, remote, branch_holding(git, remote, commit))


def is_unpublished(git: Git, base: Base) -> bool:
    """Whether it is the person's own, with commits that no remote has. Which tags a remote has is not known here."""
    if not base.remote or base.name == f"{base.remote}/{base.target}" or git.commit(f"refs/tags/{base.name}"):
        return False
    return bool(git.unpublished(base.commit, [], "--max-count=1"))


def branch_holding(git: Git, remote: str | None, commit: str) -> str | None:
    """The person's branch that a bare commit most likely belongs to."""
    default = remote and _remote_head(git, remote)
    if remote and default and git.is_ancestor(commit, tracking(remote, default)):
        return default
    listing = (
        git.maybe("for-each-ref", "--format=%(refname:lstrip=2)", "--contains", commit, "refs/heads") or ""
    )
    holding = [name for name in listing.split() if not name.startswith("matins/")]
    likely = [name for name in (default, "main", "master", git.current_branch()) if name and name in holding]
    return next(iter(likely or holding), None)


def _default(git: Git, remote: str | None, first_branch: str | None) -> Base:
    if remote:
        for name in filter(None, (_remote_head(git, remote), "main", "master", first_branch)):
            if commit := git.commit(tracking(remote, name)):
                return Base(f"{remote}/{name}", commit, remote, name)
    for name in filter(
        None, (first_branch, "main", "master", None if first_branch else git.current_branch())
    ):
        if commit := git.commit(f"refs/heads/{name}"):
            return Base(name, commit, remote, name)
    raise Failure(f"{quote(git.folder)} has no default branch to start from; name one with --base")


def tracking(remote: str, branch: str) -> str:
    return f"refs/remotes/{remote}/{branch}"


def pushed_commit(git: Git, proposal: Proposal) -> str | None:
    """The proposal's branch on the remote, as last fetched or pushed."""
    return proposal.remote and git.commit(tracking(proposal.remote, proposal.pushed_as or proposal.branch))


def _remote_head(git: Git, remote: str) -> str | None:
    ref = git.maybe("symbolic-ref", "--quiet", tracking(remote, "HEAD"))
    return ref and ref.removeprefix(tracking(remote, ""))


def has_change(git: Git, branch: str, since: str, tip: str) -> bool:
    """Whether a branch has the change from `since` to `tip`: merged, rebased or squashed."""
    head = git.commit(branch)
    if head is None or git.is_ancestor(head, since):
        return False
    if git.is_ancestor(tip, head):
        return True
    if git.maybe("merge-base", head, tip) is None:
        return False
    # Later commits may have changed the same lines again, so the branch is also tried as it was earlier.
    paths = git.fields("diff-tree", "-r", "--name-only", "-z", since, tip)[:50]
    pathspecs = (f":(top,literal){path}" for path in paths)
    touching = git("rev-list", "--first-parent", "--reverse", head, f"^{since}", "--", *pathspecs).split()
    candidates = dict.fromkeys([head, *touching[:_COMMITS_TO_SEARCH]]) if touching else ()
    return any(git.merge_trees(commit, tip) == (git.tree(commit), []) for commit in candidates)


def newest_held(git: Git, known: str, tip: str, branches: Iterable[str]) -> str:
    """The newest commit of the base under `tip`, since anyone may have merged the base in or rebased."""
    for branch in branches:
        shared = git.maybe("merge-base", branch, tip)
        if shared and shared != tip and (git.is_ancestor(known, shared) or not git.is_ancestor(known, tip)):
            known = shared
    return known
