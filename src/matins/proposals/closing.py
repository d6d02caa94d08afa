"""How a proposal ends: by `discard`, or by itself once it was merged, closed or deleted by other means."""

import os
from collections.abc import Mapping
lazy from contextlib import suppress

from matins import clock
from matins.model.proposal import ARCHIVE_DAYS, Proposal
from matins.store import Store, proposals
lazy from matins.errors import Failure, quote
lazy from matins.proposals import base, pull_request, worktree
lazy from matins.proposals.git import Git


def look(git: Git, proposal: Proposal, fetched: base.Fetched | None = None) -> Proposal:
    """An open proposal as the repository now has it. Given a fetch, the forge is asked too."""
    if (tip := git.commit(proposal.ref)) is None:
        git.common_dir()  # A repository that is away must not pass for one whose branch was deleted.
    if proposal.tip is None:  # Store format 1 made it, and kept less.
        remote = base.main_remote(git)
        target = base.branch_holding(git, remote, proposal.base_commit)
        proposal = proposal._replace(remote=remote, target=target, title=git.subject(proposal.ref))
    if tip and tip != proposal.tip:
        proposal = _moved_by_hand(git, proposal, tip)
    last = tip or (proposal.tip and git.commit(proposal.tip))
    if last and (holders := _merged_into(git, proposal, last)):
        is_on_remote = any(ref.startswith("refs/remotes/") for ref in holders)
        return proposal._replace(state="merged", unpushed=bool(proposal.remote) and not is_on_remote)
    if tip is None:
        return _turned_down(proposal, "its branch was deleted")
    if proposal.remote and fetched and not fetched.error:
        return _on_remote(git, proposal, proposal.remote, tip, fetched)
    return proposal


def targets(proposal: Proposal) -> list[str]:
    """The refs of the branch that it is meant for, here and on the remote."""
    if not proposal.target:
        return []
    remote = [base.tracking(proposal.remote, proposal.target)] if proposal.remote else []
    return [*remote, f"refs/heads/{proposal.target}"]


def measured(git: Git, proposal: Proposal, tip: str) -> Proposal:
    base_commit = base.newest_held(git, proposal.base_commit, tip, targets(proposal)[:1])
    return proposal._replace(tip=tip, base_commit=base_commit, diffstat=git.diffstat(base_commit, tip))


def record(store: Store, git: Git, old: Proposal, new: Proposal, now: int) -> Proposal:
    """Store what `look` found, or a decision. Cut short at any point, it is finished by the next look."""
    if new.state == "open":
        _free_branch(store, git, new)
        return new if new == old or proposals.swap(store, old, new) else old
    deciding = new._replace(state="open", untold=False, unpushed=False)
    if not proposals.swap(store, old, deciding):
        return old
    tip = git.commit(new.ref) or (new.tip and git.commit(new.tip))
    if tip:
        git("update-ref", new.archive_ref, tip)
        if git.commit(new.ref) and not _free_branch(store, git, new):
            git("update-ref", "-d", new.ref, tip)
    closed = new._replace(closed_at=now, archived=bool(tip), working=None)
    return closed if proposals.swap(store, deciding, closed) else deciding


def decide(store: Store, git: Git, old: Proposal, new: Proposal, now: int) -> Proposal:
    recorded = record(store, git, old, new, now)
    if recorded.state == "open":
        raise Failure(f'a run or another command took up proposal {old.id} just now; see "matins review"')
    return recorded


def discard(store: Store, git: Git, proposal: Proposal, because: str | None, now: int) -> Proposal:
    discarded = proposal._replace(state="discarded", because=because, untold=True)
    if not os.path.isdir(git.folder):
        return proposals.put(store, discarded._replace(closed_at=now))
    if folders := _free_branch(store, git, proposal):
        raise Failure(
            f"the branch {proposal.branch} is checked out in {quote(folders[0])}; "
            "switch to another there, and discard it again"
        )
    return decide(store, git, proposal, discarded, now)


def expire_archives(store: Store, env: Mapping[str, str], now: int) -> None:
    for proposal in proposals.archived_before(store, now - ARCHIVE_DAYS * clock.DAY):
        with suppress(Failure):
            if os.path.isdir(proposal.folder):
                Git(proposal.folder, env)("update-ref", "-d", proposal.archive_ref)
            proposals.swap(store, proposal, proposal._replace(archived=False))


def _moved_by_hand(git: Git, proposal: Proposal, tip: str) -> Proposal:
    """What was known of the old commit says nothing of this one."""
    check = None if proposal.check == "passed" else proposal.check
    if proposal.tip and _took_in_private(git, proposal.tip, tip):
        proposal = proposal._replace(private=True)
    return measured(git, proposal, tip)._replace(touched=True, unvetted=False, conflict=None, check=check)


def _took_in_private(git: Git, old: str, new: str) -> bool:
    """Whether a merge or a rebase brought in unpublished commits that were made on another branch."""
    added = set(git.unpublished(new, [old], "--no-merges", "--invert-grep", "--grep=^Matins-Run: "))
    on_top = (git.maybe("rev-list", "--ancestry-path", f"{old}..{new}") or "").split()
    others = git("rev-parse", "--exclude=matins/*", "--branches").split()
    return bool(added.difference(on_top, git.unpublished(new, [old, *others])))


def _merged_into(git: Git, proposal: Proposal, commit: str) -> list[str]:
    return [ref for ref in targets(proposal) if base.has_change(git, ref, proposal.base_commit, commit)]


def _on_remote(git: Git, proposal: Proposal, remote: str, tip: str, fetched: base.Fetched) -> Proposal:
    name = proposal.pushed_as or proposal.branch
    pushed = base.pushed_commit(git, proposal)
    state = pull_request.state(git, proposal.pr) if proposal.pr else None
    is_gone = name not in fetched.branches and bool(pushed or proposal.pushed_as)
    if state == "MERGED" and (pushed is None or git.is_ancestor(tip, pushed)):
        return proposal._replace(state="merged")
    if state == "MERGED" or (is_gone and pushed and _merged_into(git, proposal, pushed)):
        # Only the part that had been pushed was merged. The rest needs a pull request of its own.
        git("update-ref", "-d", base.tracking(remote, name))
        return proposal._replace(pr=None, pushed_as=None)
    if state == "CLOSED":
        return _turned_down(proposal, f"its pull request {proposal.pr} was closed without a merge")
    if is_gone:
        return _turned_down(proposal, f"its branch was deleted on {remote}")
    return proposal._replace(pushed_as=name) if name in fetched.branches else proposal


def _turned_down(proposal: Proposal, how: str) -> Proposal:
    return proposal._replace(state="closed", because=proposal.because or how, untold=bool(proposal.tip))


def _free_branch(store: Store, git: Git, proposal: Proposal) -> list[str]:
    """Detach our own worktrees from the branch. Returns the person's folders that have it checked out."""
    folders = git.checked_out_in(proposal.branch)
    theirs = [folder for folder in folders if not worktree.is_ours(store.home, folder)]
    for folder in set(folders) - set(theirs):
        if tree := worktree.find(git, folder):
            worktree.detach(tree, proposal.ref)
    return theirs + [
        each for each in git.rebased_in(proposal.branch) if not worktree.is_ours(store.home, each)
    ]
