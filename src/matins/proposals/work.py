"""One run's use of a worktree, in order: `enter`, set-up, `hand_over`, the agent, `commit`, `release`.

The journal and the proposal's row say how far it got, so `commit` and `release` also serve after a crash.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from matins import home, plain
from matins.errors import Failure
from matins.model.proposal import Check, Proposal
from matins.proposals import base, closing, hooks, journal, kept, message, saving, sizes, submodules, worktree
from matins.proposals.command import ShouldStop
from matins.proposals.git import Git, listed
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
        proposals.put(self._store, proposal._replace(working=run_id))
        tree, is_clean = self._reclaim(git, proposal.branch, start.commit)
        noted = Journal(
            self.path, tree.git_dir or "", run_id, proposal.branch, start.commit, proposal.unvetted
        )
        journal.write(noted)
        old_tip = stored.tip if stored and stored.branch == proposal.branch else None
        git("update-ref", "-m", f"matins: run {run_id}", proposal.ref, start.commit, old_tip or "")
        (worktree.switch if is_clean else worktree.check_out)(tree, start.commit)
        worktree.attach(tree, proposal.branch)
        filled, notes = submodules.fill(tree, proposal.base_commit)
        self.notes += notes
        journal.write(noted._replace(submodules=filled, included=worktree.copy_included(git, tree)))
        return home.make(os.path.normpath(os.path.join(self.path, git("rev-parse", "--show-prefix"))))

    def hand_over(self, start: Start, *, was_set_up: bool) -> Conflict | None:
        """From here on, what is written is the run's work. Returns the conflict that it is to resolve."""
        tree, noted = self._open()
        assert tree and noted
        if was_set_up:
            worktree.repair(tree)
            noted = noted._replace(set_up=worktree.changes_of_set_up(tree))
        known = tree("rev-parse", "--branches").split()
        if start.to_resolve:
            files, paths = tree.merge_trees("HEAD", start.to_resolve)
            done = tree.with_identity().attempt(
                "-c",
                "rerere.enabled=false",
                "merge",
                "--no-commit",
                "--no-ff",
                "--no-autostash",
                start.to_resolve,
            )
            if tree.commit("MERGE_HEAD"):
                noted = noted._replace(conflict=Conflict(start.to_resolve, files, paths))
                known.append(start.to_resolve)
            else:
                self.notes.append(f"the conflicting merge could not be begun: {done.complaint}")
        journal.write(noted._replace(known=known, began_ns=journal.next_instant_ns(self.path)))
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
        unvetted = saved.is_ours and bool(hooks.installed(tree))
        proposal = self._with_work(proposal, noted, saved, outcome)._replace(unvetted=unvetted)
        proposals.put(self._store, proposal)
        journal.write(noted._replace(saved=True))
        if unvetted and run_hook:
            vetted = hooks.vet(tree, noted, saved.tip, self._secrets, run_hook)
            proposal = closing.measured(self._git, proposal, vetted or saved.tip)
            proposal = proposal._replace(unvetted=not vetted, check=proposal.check if vetted else "failed")
            proposals.put(self._store, proposal)
        elif saved.tip == noted.start and found.is_clean:
            self._last_status = found
        return proposal if proposal.diffstat else None

    def expect_changes(self) -> None:
        """Another command is to run in the worktree after `commit`."""
        self._last_status = None

    def release(self, branch: str, now: int) -> Proposal | None:
        """Keep what no commit holds, and leave the worktree clean and on no branch."""
        try:
            self._leave(branch)
        except (Failure, OSError) as error:
            self.notes.append(f"the worktree {self.path} was left as it is: {error}")
        sizes.forget(self.path)
        proposal = proposals.on_branch(self._store, branch)
        return proposal and self._settle(proposal, now)

    def kept_bytes(self) -> int:
        return kept.size(self._kept_folder)

    def adopt(self, run_id: str, branch: str, start: str) -> None:
        """Give a journal to a worktree that a run of store format 1 left."""
        if (tree := worktree.find(self._git, self.path)) and not journal.read(self.path):
            known = [tip for tip in tree("rev-parse", "--branches").split() if tip != tree.commit(branch)]
            journal.write(
                Journal(self.path, tree.git_dir or "", run_id, branch, start, known=known, began_ns=0)
            )

    def _open(self, branch: str | None = None) -> tuple[Git | None, Journal | None]:
        noted = journal.read(self.path)
        if noted is None or branch not in (None, noted.branch):
            return None, None
        if not os.path.isdir(self.path) or not os.path.isdir(noted.git_dir):
            if noted.began_ns is not None:
                raise Failure("it, or its repository, is gone")
            return None, None
        return self._git._replace(folder=self.path, git_dir=noted.git_dir), noted

    def _leave(self, branch: str) -> None:
        tree, noted = self._open(branch)
        if not tree or not noted:
            return
        worktree.repair(tree)
        tip = self._git.commit(f"refs/heads/{branch}") or noted.start
        if noted.began_ns is not None and (stray := worktree.stray_head(tree)):
            self._put_aside(tree, branch, stray)
        worktree.park(tree, tip)
        if noted.saved:
            self._tidy(tree, noted, tip)

    def _reclaim(self, git: Git, branch: str, commit: str) -> tuple[Git, bool]:
        """The job's worktree, and whether it is clean. What someone left in it since the last run is kept."""
        tree, noted = worktree.find(git, self.path), journal.read(self.path)
        is_half_made = noted is not None and noted.began_ns is None
        if tree is None:
            if is_half_made:
                worktree.remove(self.path)
            elif os.path.lexists(self.path):
                os.rename(self.path, aside := worktree.unused_name(f"{self.path}-old"))
                self.notes.append(f"the repository no longer knows the job's worktree, which is now {aside}")
            home.make(os.path.dirname(self.path))
            journal.write(Journal(self.path, "", "", "", ""))
            return worktree.create(git, self.path, commit), False
        worktree.repair(tree)
        worktree.quit_operations(tree)
        if is_half_made:
            return tree, False
        if stray := worktree.stray_head(tree):
            self._put_aside(tree, branch, stray)
        found = worktree.status(tree, ignored=False)
        if not found.is_clean:
            keeper = kept.Keeper(tree, os.path.join(self._kept_folder, "found"), 0, self._secrets)
            keeper.keep(found, 0)
            if keeper.names:
                self.notes.append(
                    f"found in the worktree, and kept in {keeper.folder}: {listed(keeper.names)}"
                )
        return tree, found.is_clean

    def _put_aside(self, tree: Git, branch: str, commit: str) -> None:
        aside = saving.side_branch(tree, branch, commit)
        self.notes.append(f"commits that were on no branch in the worktree are on the branch {aside}")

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
            subject = git("log", "-1", "--no-show-signature", "--format=%s", saved.tip, "--")
            proposal = proposal._replace(title=plain.line(subject, 120))
        proposal = closing.measured(git, proposal, saved.tip)
        return proposal._replace(state="open") if changed or proposal.diffstat else proposal

    def _tidy(self, tree: Git, noted: Journal, tip: str) -> None:
        found, since_ns = self._last_status or worktree.status(tree), noted.began_ns or 0
        keeper = kept.Keeper(tree, self._kept_folder, self._room_bytes, self._secrets, noted.submodules)
        keeper.keep(found, since_ns)
        inner = dict(submodules.each(tree, noted.submodules))
        recorded = {path: submodules.recorded(tree, inner, path) for path in inner}
        for path in inner:
            keeper.keep_submodule(path, inner[path], recorded[path], since_ns)
        if keeper.names:
            self.notes.append(f"not in the commit, and kept in {keeper.folder}: {listed(keeper.names)}")
        if keeper.left:
            self.notes.append(
                f"too large to keep with the run, and left in {self.path}: {listed(keeper.left)}"
            )
        journal.write(noted._replace(began_ns=None, saved=False))
        for path, submodule in inner.items():
            worktree.repair(submodule)
            worktree.check_out(submodule, recorded[path] or "HEAD")
        if not found.is_clean:
            worktree.quit_operations(tree)
            worktree.check_out(tree, tip)
        journal.remove(self.path)

    def _settle(self, proposal: Proposal, now: int) -> Proposal | None:
        git, tip = self._git, self._git.commit(proposal.ref)
        if proposal.state == "draft" and tip in (None, proposal.base_commit):
            if tip:
                git("update-ref", "-d", proposal.ref, tip)
            proposals.remove(self._store, proposal.id)
            return None
        if proposal.state not in ("draft", "open"):
            return None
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
