"""One run's use of a worktree, in order: `enter`, set-up, `hand_over`, the agent, `commit`, `release`.

The journal and the proposal's row say how far it got, so `commit` and `release` also serve after a crash.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from matins import home
from matins.errors import Failure
from matins.model.proposal import Proposal
from matins.model.worktree import Check
from matins.proposals import (
    base,
    closing,
    hooks,
    journal,
    kept,
    message,
    reuse,
    saving,
    sizes,
    stash,
    submodules,
    worktree,
)
from matins.proposals.command import ShouldStop
from matins.proposals.git import Git
from matins.proposals.journal import Conflict, Journal
from matins.proposals.start import Start
from matins.store import Store, proposals


class Outcome(NamedTuple):
    """What `commit` needs to know of the run."""

    ok: bool
    answer: str = ""
    check: Check | None = None


class Work:
    def __init__(
        self, store: Store, git: Git, path: str, kept_folder: str, room_bytes: int, secrets: Sequence[str]
    ) -> None:
        self._store, self._git, self.path = store, git, path
        self._kept_folder, self._room_bytes, self._secrets = kept_folder, room_bytes, secrets
        self._last_status: worktree.Status | None = None
        self.notes: list[str] = []

    def enter(self, start: Start, run_id: str, should_stop: ShouldStop | None = None) -> str:
        """Check the proposal out. Returns the folder to work in."""
        git, proposal = self._git._replace(should_stop=should_stop), start.proposal
        self.notes += start.notes
        stored = proposals.get(self._store, proposal.id)
        old_tip = stored.tip if stored and stored.branch == proposal.branch else None
        # Neither a new branch without its row, nor an open proposal without its branch, may outlast a crash.
        proposals.put(self._store, (stored or proposal)._replace(working=run_id))
        git("update-ref", "-m", f"matins: run {run_id}", proposal.ref, start.commit, old_tip or "")
        proposals.put(self._store, proposal._replace(working=run_id))
        tree, ignored, notes = reuse.take(git, self.path, proposal.branch, start.commit, self._secrets)
        self.notes += notes
        noted = Journal(self.path, tree.git_dir or "", run_id, proposal.branch, start.commit)
        noted = journal.write(
            noted._replace(base=start.base_commit, replaces_start=proposal.unvetted, ignored=ignored)
        )
        worktree.attach(tree, proposal.branch)
        filled, notes = submodules.fill(tree, proposal.base_commit)
        self.notes += notes
        included = worktree.copy_included(git, tree)
        journal.write(noted._replace(submodules=filled, included=included, is_filled=True))
        return home.make(os.path.normpath(os.path.join(self.path, git("rev-parse", "--show-prefix"))))

    def hand_over(self, start: Start, *, was_set_up: bool) -> Conflict | None:
        """From here on, what is written is the run's work. Returns the conflict that it is to resolve."""
        tree, noted = self._open()
        assert tree and noted
        if was_set_up:
            worktree.repair(tree)
        if was_set_up or noted.submodules:  # A submodule that could not be updated is a change too.
            found = worktree.status(tree)
            changes = {path: worktree.digest(tree, path) for path in found.changed}
            made = [*found.untracked, *(submodules.written_in(tree, noted.submodules) if was_set_up else ())]
            noted = noted._replace(set_up=changes | dict.fromkeys(made), ignored=found.ignored)
        known = tree("rev-parse", "--branches").split()
        if start.to_resolve:
            noted = noted._replace(conflict=self._begin_merge(tree, start.to_resolve))
            known.append(start.to_resolve)
        noted = noted._replace(
            known=known, stash=stash.entries(tree), secret_sums=journal.sums(self._secrets)
        )
        journal.write(noted._replace(began_ns=journal.next_instant_ns(self.path)))
        return noted.conflict

    def commit(self, branch: str, outcome: Outcome, run_hook: hooks.RunHook | None) -> Proposal | None:
        """Save the run's work on its branch. Returns the proposal, if there is a change to propose."""
        proposal = proposals.on_branch(self._store, branch)
        tree, noted = self._open(branch)
        if not proposal or not tree or not noted or noted.began_ns is None or noted.saved:
            return proposal if proposal and proposal.state == "open" else None
        worktree.repair(tree)
        found, job_id = worktree.status(tree), proposal.job_id
        saved = saving.save(
            tree,
            noted,
            found,
            self._secrets,
            lambda paths: message.of_changes(job_id, noted.run_id, outcome.answer, paths),
            outcome.ok,
        )
        self.notes += saved.notes
        if taken := stash.applied(tree, noted, saved.tip):
            saved = saved._replace(has_private=True)
        # After a runner's death only the job's present secrets are known.
        if saved.tip != noted.start and set(noted.secret_sums).difference(journal.sums(self._secrets)):
            saved = saved._replace(has_private=True)
            self.notes.append(
                "the job's secrets changed during the run, so the proposal may hold an earlier one, "
                "and is pushed only if you ask"
            )
        unvetted = saved.is_ours and bool(hooks.installed(tree))
        proposal = self._with_work(proposal, noted, saved, outcome)._replace(unvetted=unvetted)
        proposals.put(self._store, proposal)
        self.notes += stash.put_right(tree, noted, taken)
        journal.write(noted._replace(saved=True))
        if unvetted and run_hook:
            vetted = hooks.vet(tree, noted, saved.tip, self._secrets, run_hook)
            proposal = closing.measured(self._git, proposal, vetted or saved.tip)
            proposal = proposal._replace(unvetted=not vetted, check=proposal.check if vetted else "failed")
            proposals.put(self._store, proposal)
        elif saved.is_clean:  # That spares another look at every file.
            self._last_status = worktree.Status([], [], found.ignored)
        return proposal if proposal.diffstat else None

    def expect_changes(self) -> None:
        """Another command is to run in the worktree after `commit`."""
        self._last_status = None

    def release(self, branch: str, now: int) -> Proposal | None:
        """Keep what no commit holds, and leave the worktree clean and on no branch."""
        try:
            tree, noted = self._open(branch)
            if tree and noted:
                keeper = kept.Keeper(tree, self._kept_folder, self._room_bytes, self._secrets)
                self.notes += reuse.leave(tree, noted, keeper, self._last_status)
        except (Failure, OSError) as error:
            self.notes.append(f"the worktree {self.path} was left as it is: {error}")
        sizes.forget(self.path)
        proposal = proposals.on_branch(self._store, branch)
        return proposal and self._settle(proposal, now)

    def kept_bytes(self) -> int:
        return kept.size(self._kept_folder)

    def adopt(self, proposal: Proposal) -> None:
        """Give a row and a journal to the worktree of a run of store format 1."""
        if not proposals.on_branch(self._store, proposal.branch):
            proposals.put(self._store, proposal)
        if (tree := worktree.find(self._git, self.path)) and not journal.read(self.path):
            known = set(tree("rev-parse", "--branches").split()) - {tree.commit(proposal.ref)}
            noted = Journal(
                self.path, tree.git_dir or "", proposal.run_id, proposal.branch, proposal.base_commit
            )
            journal.write(noted._replace(known=list(filter(None, known)), began_ns=0))

    def _open(self, branch: str | None = None) -> tuple[Git | None, Journal | None]:
        noted = journal.read(self.path)
        if noted is None or branch not in (None, noted.branch):
            return None, None
        if not os.path.isdir(self.path) or not os.path.isdir(noted.git_dir):
            if noted.began_ns is not None:
                raise Failure("it, or its repository, is gone")
            return None, None
        return self._git._replace(folder=self.path, git_dir=noted.git_dir), noted

    def _begin_merge(self, tree: Git, commit: str) -> Conflict | None:
        files, paths = tree.merge_trees("HEAD", commit)
        merge = ("merge", "--no-commit", "--no-ff", "--no-autostash", "--no-verify-signatures")
        done = tree.with_identity().attempt("-c", "rerere.enabled=false", *merge, commit)
        if tree.commit("MERGE_HEAD"):
            return Conflict(commit, files, paths)
        self.notes.append(f"the conflicting merge could not be begun: {done.complaint}")
        return None

    def _with_work(
        self, proposal: Proposal, noted: Journal, saved: saving.Saved, outcome: Outcome
    ) -> Proposal:
        git, changed = self._git, saved.tip != noted.start
        # A pass says nothing of files that have changed since, whereas a failure stands until a check passes.
        stale = changed and proposal.check == "passed"
        is_hooks_alone = proposal.unvetted and outcome.ok
        check = outcome.check or (None if stale or is_hooks_alone else proposal.check)
        proposal = proposal._replace(check=check, private=proposal.private or saved.has_private)
        if changed or outcome.check:
            proposal = proposal._replace(run_id=noted.run_id)
        if noted.conflict and git.is_ancestor(noted.conflict.commit, saved.tip):
            proposal = proposal._replace(conflict=None)
            if noted.conflict.commit != base.pushed_commit(git, proposal):
                proposal = proposal._replace(base_commit=noted.conflict.commit)
        if changed and (not proposal.title or proposal.unvetted):
            proposal = proposal._replace(title=git.subject(saved.tip))
        if changed or proposal.state == "open":
            proposal = closing.measured(git, proposal, saved.tip)
        return proposal._replace(state="open") if changed or proposal.diffstat else proposal

    def _settle(self, proposal: Proposal, now: int) -> Proposal | None:
        git, tip = self._git, self._git.commit(proposal.ref)
        if proposal.state == "draft" and tip in (None, proposal.base_commit):
            if tip:
                git("update-ref", "-d", proposal.ref, tip)
            proposals.remove(self._store, proposal.id)
            return None
        if proposal.state not in ("draft", "open"):
            return None
        if tip != proposal.tip and proposal.check == "passed":
            proposal = proposal._replace(check=None)
        if tip and (tip != proposal.tip or proposal.diffstat is None):
            proposal = closing.measured(git, proposal, tip)
        proposal = proposals.put(self._store, proposal._replace(state="open", working=None))
        if proposal.diffstat:
            return proposal
        closing.record(
            self._store, git, proposal, proposal._replace(state="closed", because="it changes nothing"), now
        )
        self.notes.append(
            f"the branch changes nothing, so it was removed; its commits are under {proposal.archive_ref}"
        )
        return None
