"""Choosing the proposal that a run works on, and the commit that it starts from."""

import os
from contextlib import suppress
from typing import NamedTuple

from matins.errors import Failure, quote
from matins.model.proposal import Proposal
from matins.proposals import base, closing, message, worktree
from matins.proposals.git import Git, listed
from matins.store import Store, proposals


class Request(NamedTuple):
    job_key: int
    job_id: str
    run_id: str
    now: int
    base: str | None = None
    goes_on: bool = True
    """It may go on in the job's open proposal."""
    stands_alone: bool = False
    """No later slot goes on in the proposal that it makes."""
    earlier: str | None = None
    """The id or branch of the proposal of the attempt that it follows, or of the run that it is a reply to."""
    is_reply: bool = False
    catches_up: bool = True
    """False for a run that only delivers what was checked before."""


class Start(NamedTuple):
    proposal: Proposal
    """As it will be once its branch is at `commit`."""
    commit: str
    base_commit: str
    """The newest, which `commit` may lack."""
    to_resolve: str | None
    """A commit whose merge conflicts, for the agent to resolve."""
    notes: list[str]


def open_proposals(store: Store, git: Git, request: Request) -> list[Proposal]:
    """The job's own for this folder, after those that were decided elsewhere have closed themselves."""
    return _survey(store, git, request).open


def choose(store: Store, git: Git, request: Request) -> Start:
    remote, candidates, notes = _survey(store, git, request)
    wanted = base.resolve(
        git, request.base, remote, proposals.first_branch(store, request.job_key, git.folder)
    )
    commit = _with_unpushed(store, git, wanted, request, notes)
    earlier = [each for each in candidates if request.earlier in (each.id, each.branch)]
    usual = [each for each in candidates if each.continued and each.base == wanted.name and request.goes_on]
    is_private = base.is_unpublished(git, wanted)
    branch = f"matins/{request.job_id.replace('.', '-')}/{request.run_id}"
    if not earlier and not usual:
        proposal = Proposal(
            id=request.run_id[-8:],
            job_key=request.job_key,
            job_id=request.job_id,
            folder=git.folder,
            branch=branch,
            state="draft",
            created_at=request.now,
            run_id=request.run_id,
            base=wanted.name,
            base_commit=commit,
            remote=remote,
            target=wanted.target,
            tip=commit,
            continued=not request.stands_alone,
            private=is_private,
        )
        return Start(proposal, commit, commit, None, notes)
    proposal = (earlier or usual)[-1]
    using = (*git.checked_out_in(proposal.branch), *git.rebased_in(proposal.branch))
    if folders := [each for each in using if not worktree.is_ours(store.home, each)]:
        notes.append(f"{proposal.branch} is checked out in {folders[0]}, so the proposal goes on in {branch}")
        proposal = proposal._replace(branch=branch)
    if not request.catches_up and proposal.tip:
        return Start(proposal, proposal.tip, commit, None, notes)
    if is_private and proposal.base == wanted.name:
        proposal = proposal._replace(private=True)
    return _caught_up(
        git, proposal, commit if proposal.base == wanted.name else proposal.base_commit, request, notes
    )


class _Survey(NamedTuple):
    remote: str | None
    open: list[Proposal]
    notes: list[str]


def _survey(store: Store, git: Git, request: Request) -> _Survey:
    remote, fetched, notes = base.main_remote(git, request.base), None, []
    found = [each for each in proposals.open_of_job(store, request.job_key) if _is_here(git, each)]
    if remote:
        pushed = [each.pushed_as or each.branch for each in found]
        fetched = base.fetch(git, remote, [*base.branches_to_fetch(remote, request.base), *pushed])
        if fetched.error:
            notes.append(
                f"{remote} could not be fetched, so the base is its last known head: {fetched.error}"
            )
    looked = []
    for old in found:
        new = closing.look(git, old._replace(folder=git.folder), fetched if old.remote == remote else None)
        looked.append(closing.record(store, git, old, new, request.now))
    return _Survey(remote, [each for each in looked if each.state == "open"], notes)


def _is_here(git: Git, proposal: Proposal) -> bool:
    """A repository that was moved takes its proposals along."""
    return proposal.folder == git.folder or (
        not os.path.isdir(proposal.folder) and bool(git.commit(proposal.ref))
    )


def _with_unpushed(store: Store, git: Git, wanted: base.Base, request: Request, notes: list[str]) -> str:
    """The base with the proposals that were merged here and not yet pushed, whose work must not be done again."""
    commit = wanted.commit
    if not wanted.target or wanted.name != f"{wanted.remote}/{wanted.target}":
        return commit
    for merged in proposals.unpushed(store, wanted.target):
        if not merged.tip or not _is_same_repository(git, merged.folder):
            continue
        places = (wanted.commit, f"refs/heads/{wanted.target}")
        is_there, is_here = (base.has_change(git, place, merged.base_commit, merged.tip) for place in places)
        if is_there or not is_here:
            proposals.swap(store, merged, merged._replace(unpushed=False))
        elif merged.private:
            notes.append(
                f"the base lacks the merged proposal {merged.id} until you push {wanted.target}, "
                "because it may hold commits of yours that no remote has"
            )
        else:
            text = message.with_trailer(f"Merge {merged.branch}", request.run_id)
            commit, conflicts = git.merge(commit, merged.tip, text)
            if conflicts:
                notes.append(
                    f"the base lacks the merged proposal {merged.id}, which conflicts with {wanted.name}"
                )
    return commit


def _is_same_repository(git: Git, folder: str) -> bool:
    with suppress(Failure):
        return folder == git.folder or git._replace(folder=folder).common_dir() == git.common_dir()
    return False


def _caught_up(git: Git, proposal: Proposal, base_commit: str, request: Request, notes: list[str]) -> Start:
    """With the commits that others pushed to it, and with the newest base."""
    tip = proposal.tip
    if tip is None:
        raise Failure(f"the branch {proposal.branch} is gone from {quote(git.folder)}")
    pushed = base.pushed_commit(git, proposal)
    if proposal.unvetted and not (pushed and git.is_ancestor(tip, pushed)):
        return Start(proposal, tip, base_commit, None, notes)
    proposal, unresolved = proposal._replace(unvetted=False), None
    if pushed and not git.is_ancestor(pushed, tip):
        name = f"{proposal.remote}/{proposal.pushed_as}"
        tip, conflicts = git.merge(tip, pushed, message.with_trailer(f"Merge {name}", request.run_id))
        proposal = proposal._replace(touched=True)
        if conflicts:
            unresolved = pushed
            notes.append(f"commits on {name} conflict with the proposal in {listed(conflicts)}")
    if base_commit != proposal.base_commit and git.tree(base_commit) != git.tree(proposal.base_commit):
        tip, conflicts = git.merge(
            tip, base_commit, message.with_trailer(f"Merge {proposal.base}", request.run_id)
        )
        if not conflicts:
            proposal = proposal._replace(base_commit=base_commit)
        elif not request.is_reply:
            notes.append(
                f"it keeps its old base, because {proposal.base} conflicts with it in {listed(conflicts)}"
            )
        unresolved = unresolved or (base_commit if conflicts else None)
    # The person's own branch comes last, since it may bring private commits with it.
    if not unresolved and (local := proposal.conflict and git.commit(proposal.conflict)):
        unresolved = local if git.merge_trees(tip, local).conflicts else None
    check = None if tip != proposal.tip and proposal.check == "passed" else proposal.check
    proposal = proposal._replace(tip=tip, conflict=unresolved, check=check)
    return Start(proposal, tip, base_commit, unresolved if request.is_reply else None, notes)
