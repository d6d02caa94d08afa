"""Merging a proposal into the person's local branch. The merge is made aside, and the branch only moves on."""

from typing import NoReturn

from matins.errors import Failure, quote
from matins.model.proposal import Proposal
from matins.proposals import base, closing
from matins.proposals.git import Git, listed
from matins.store import Store, proposals


def merge(store: Store, git: Git, proposal: Proposal, now: int, *, force: bool, can_reply: bool) -> Proposal:
    target, tip = proposal.target, proposal.tip
    if not target or not tip:
        raise Failure(
            f"proposal {proposal.id} started from {proposal.base}, which is on no branch; "
            f'merge it where you want it with "git merge {proposal.branch}"'
        )
    old = git.commit(f"refs/heads/{target}")
    start = old or (proposal.remote and git.commit(base.tracking(proposal.remote, target)))
    if not start:
        raise Failure(
            f"the branch {target} is gone from {quote(git.folder)}; "
            f'merge the proposal where you want it with "git merge {proposal.branch}"'
        )
    merged, conflicts = git.merge(start, tip, f"Merge {proposal.branch}\n\n{proposal.title}".strip() + "\n")
    if conflicts:
        _refuse(store, proposal, start, target, conflicts, can_reply)
    # A local branch that is behind would take the merge, and leave the conflict to the person's next pull.
    newest = proposal.remote and git.commit(base.tracking(proposal.remote, target))
    if newest and not force and not git.is_ancestor(newest, merged):
        if git.merge_trees(merged, newest).conflicts and (
            conflicts := git.merge_trees(tip, newest).conflicts
        ):
            _refuse(store, proposal, newest, f"{proposal.remote}/{target}", conflicts, can_reply)
    if not force and _lacks_pushed(git, proposal, [merged, newest or merged]):
        pushed = f"{proposal.remote}/{proposal.pushed_as or proposal.branch}"
        raise Failure(
            f"{pushed} has commits that proposal {proposal.id} lacks, so nothing was changed. "
            "--force merges it without them. To take them in first:\n"
            f"  git switch {proposal.branch} && git merge --no-edit {pushed} && git switch -"
        )
    _move_on(git, target, merged)
    if old is None and proposal.remote:
        git.attempt("branch", f"--set-upstream-to={base.tracking(proposal.remote, target)}", target)
    done = proposal._replace(state="merged", unpushed=bool(proposal.remote))
    return closing.decide(store, git, proposal, done, now)


def _lacks_pushed(git: Git, proposal: Proposal, held: list[str]) -> bool:
    """Whether someone else has pushed to it. What its branch once had here was amended or rebased away."""
    if not (pushed := base.pushed_commit(git, proposal)):
        return False
    earlier = (git.maybe("rev-list", "--walk-reflogs", proposal.ref, "--") or "").split()
    feed = "".join(f"^{commit}\n" for commit in (*held, *earlier))
    return bool(git("rev-list", "--no-merges", "--max-count=1", pushed, "--stdin", feed=feed))


def _refuse(
    store: Store, proposal: Proposal, commit: str, name: str, paths: list[str], can_reply: bool
) -> NoReturn:
    proposals.swap(store, proposal, proposal._replace(conflict=commit))
    reply = f'matins reply {proposal.id} "Resolve the conflict."'
    raise Failure(
        f"proposal {proposal.id} conflicts with {name} in {listed(paths)}, so nothing was changed. "
        f"To resolve it:\n  {reply if can_reply else f'git merge {proposal.branch}'}"
    )


def _move_on(git: Git, target: str, commit: str) -> None:
    """Both commands refuse all but a fast-forward, so a commit that the person makes meanwhile is safe."""
    if folders := git.checked_out_in(target):
        options = (
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            "--no-verify-signatures",
        )
        checkout = git._replace(folder=folders[0])
        before = _uncommitted(checkout)
        done = checkout.attempt("-c", f"branch.{target}.mergeOptions=", "merge", *options, commit)
        if done.code and (written := _uncommitted(checkout) - before):
            raise Failure(
                f"git stopped in the middle of the merge, and had already changed these in {quote(folders[0])}: "
                f'{listed(sorted(written))}. Undo that before you merge again; "git status" lists it. '
                f"git says: {done.complaint}"
            )
    else:
        # Unlike update-ref, this also refuses a branch that is being rebased.
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-prune")
        done = git.attempt("fetch", *options, ".", f"{commit}:refs/heads/{target}")
    if done.code:
        raise Failure(f"{target} was left as it is, and the proposal stays open. git says: {done.complaint}")


def _uncommitted(checkout: Git) -> set[str]:
    listing = checkout.maybe("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames")
    return {entry[3:] for entry in (listing or "").split("\0") if entry}
