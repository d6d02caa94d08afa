"""A run's steps in its worktree: set-up before the agent, and the commit after the check."""

import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from matins import clock, locks, plain
from matins.errors import BadInput, Failure
from matins.execute import environment
from matins.execute.attempt import Attempt
from matins.execute.command import Command
from matins.model import profiles
from matins.model import settings as known_settings
from matins.model.job import Job, Spec
from matins.model.mask import Mask
from matins.model.message import Notice
from matins.model.proposal import Proposal
from matins.model.run import Run
from matins.model.worktree import Check, Worktree
from matins.notify import alerts
from matins.proposals import base, closing, journal, message, pull_request, sizes, start, worktree
from matins.proposals.command import Stopped
from matins.proposals.git import Git, require_version
from matins.proposals.work import Outcome, Work
from matins.store import Store, proposals, runs, settings, values

_STUCK = "stuck worktrees"


def check_repository(spec: Spec) -> None:
    """Refuse now what would make every run of a worktree job fail."""
    git = Git(spec.cwd, os.environ)
    try:
        git("rev-parse", "--verify", "HEAD")
    except Failure as error:
        raise BadInput(f"--worktree needs a git repository with a commit: {error}") from None
    try:
        require_version(git)
        remote = base.main_remote(git, spec.base)
        if spec.base and remote and not git.commit(spec.base):
            base.fetch(git, remote, base.branches_to_fetch(remote, spec.base), base.WAITED_FOR_SECONDS)
        if spec.base:
            base.resolve(git, spec.base, remote, None)
        if spec.pr:
            pull_request.require(git, remote)
    except Failure as error:
        raise BadInput(str(error)) from None


def note_first_branch(store: Store, job: Job) -> None:
    """Once a job has been given its folder. The branch is its base if the repository has no remote."""
    if os.path.isdir(job.spec.cwd) and (branch := Git(job.spec.cwd, os.environ).current_branch()):
        proposals.put_first_branch(store, job.key, job.spec.cwd, branch)


def skip_while_open(attempt: Attempt) -> None:
    """This comes before the gates, which may take work from a queue."""
    store, item = attempt.store, attempt.item
    if attempt.job.spec.while_open != "skip" or item.workspace or item.kind in ("reply", "input", "event"):
        return
    if not any(each.folder == attempt.cwd for each in proposals.open_of_job(store, attempt.job.key)):
        return
    with _until_stopped(attempt):
        git = Git(attempt.cwd, attempt.env, attempt.watch.beat)
        if waiting := start.open_proposals(store, git, _request(attempt, None)):
            attempt.run = attempt.run.skipped("open", f"proposal {waiting[-1].id} waits for a decision")


class Workspace:
    """Entered for the length of a run. However the run ends, its work is saved on the way out."""

    def __init__(self, attempt: Attempt) -> None:
        store, job = attempt.store, attempt.job
        self._attempt, self._git = attempt, Git(attempt.cwd, attempt.env)
        earlier = runs.get(store, attempt.item.workspace) if attempt.item.workspace else None
        before = earlier.worktree if earlier else None
        self._before = before if before and before.repository == attempt.cwd else None
        # An agent finds an earlier session by the folder that it was in.
        is_usable = self._before and worktree.is_ours(store.home, self._before.path)
        path = self._before.path if self._before and is_usable else None
        path = path or worktree.path_for(store.home, job.key, job.id, attempt.cwd)
        self._work = _work(store, attempt.run, self._git, path, attempt.transcript.mask.secrets)
        self._told: list[Proposal] = []

    def enter(self) -> None:
        attempt, work = self._attempt, self._work
        lock = locks.Lock(journal.file_about(work.path, "lock"))
        lock.take()
        attempt.held.callback(lock.release)
        with _until_stopped(attempt):
            git = self._git._replace(should_stop=attempt.watch.beat)
            chosen = start.choose(attempt.store, git, _request(attempt, self._before))
            attempt.item = attempt.item._replace(workspace=attempt.run.id)
            attempt.run = attempt.run._replace(
                worktree=chosen.proposal.in_worktree(work.path)._replace(diffstat=None)
            )
            attempt.save()
            attempt.cwd = work.enter(chosen, attempt.run.id, attempt.watch.beat)
            script = None if attempt.item.delivers else attempt.job.spec.setup
            if script and (ran := Command(attempt, "setup", script, confined=True)).code != 0:
                attempt.run = attempt.run.failed(*ran.stop or ("setup", ran.complaint))
            if attempt.is_going:
                conflict = work.hand_over(chosen, was_set_up=bool(script))
                self._brief(chosen.proposal, conflict.paths if conflict else ())

    def commit(self) -> Proposal | None:
        attempt, run = self._attempt, self._attempt.run
        if not run.worktree:
            return None
        worked = run.status == "ok" and not attempt.item.delivers
        check: Check | None = "passed" if worked and attempt.job.spec.check else None
        check = "failed" if run.cause.check_output is not None else check
        answer = (run.final_text or "") if attempt.profile.agent != "shell" else ""
        outcome = Outcome(worked, answer, check)
        proposal = self._work.commit(run.worktree.branch, outcome, self._run_hook if worked else None)
        if attempt.job.spec.then:
            self._work.expect_changes()
        last = runs.get(attempt.store, proposal.run_id) if proposal and attempt.item.delivers else None
        if proposal and last and last.status == "failed" and last.reason not in ("check", "pr", "then"):
            if last.id != attempt.item.delivers:
                self._work.notes.append(
                    f"the branch was not delivered: the failed run {last.id} has changed it since, so it may "
                    f'be half done; "matins pr {proposal.id}" pushes it'
                )
                return None
        return proposal

    def leave(self) -> None:
        attempt = self._attempt
        if attempt.run.answered or attempt.run.status == "ok":
            for told in self._told:
                proposals.swap(attempt.store, told, told._replace(untold=False))
        attempt.run = _released(self._work, attempt.run)

    def _brief(self, proposal: Proposal, conflicts: Sequence[str]) -> None:
        attempt = self._attempt
        attempt.instructions.append(message.INSTRUCTIONS)
        if conflicts:
            attempt.briefing.append(message.of_conflict(conflicts))
        if attempt.item.continuation or attempt.item.delivers:
            return
        if proposal.diffstat and attempt.profile.agent != "shell":
            attempt.briefing.append(message.of_open(self._git, proposal))
        self._told = proposals.untold(attempt.store, proposal.job_key, proposal.folder)
        if turned_down := [message.of_turned_down(each) for each in self._told]:
            attempt.briefing += turned_down
            attempt.env["MATINS_DISCARDED"] = "\n".join(turned_down)

    def _run_hook(self, name: str, args: Sequence[str]) -> bool:
        attempt = self._attempt
        ran = Command(attempt, name, shlex.join(args), confined=True)
        if ran.stop:
            attempt.run = attempt.run.failed(*ran.stop)
        elif ran.code != 0:
            said = f"The repository's {name} hook refused the commit.\n{ran.out.tail[-8000:]}{ran.err.tail[-24_000:]}"
            run = attempt.run.failed("check", ran.complaint.replace(" command ", " hook ", 1))
            attempt.run = run._replace(cause=run.cause._replace(check_output=said))
        return attempt.run.status == "ok"


def after_death(store: Store, job: Job, run: Run) -> Run:
    """Save the work of a run whose runner died."""
    assert run.worktree
    profile = profiles.resolve(job.spec, settings.defaults(store), fallback=run.start.fallback)
    git = Git(run.worktree.repository, environment.of_commands(store, job, profile, ""))
    secrets = Mask(environment.secrets(store, job, profile)).secrets
    work = _work(store, run, git, run.worktree.path, secrets)
    if not run.worktree.proposal:
        _, branch, commit, folder = run.worktree[:4]
        left = Proposal(
            run.id[-8:], job.key, job.id, folder, branch, "open", run.created_at, run.id, commit[:12], commit
        )
        work.adopt(left._replace(private=True))
    return _released(work, run)


def tidy(store: Store, job: Job, now: int) -> None:
    env, limit = environment.captured(job), settings.text(store, "worktree-size")
    closing.expire_archives(store, env, now)
    in_use = {run.worktree.path for run in runs.running(store) if run.worktree}
    stuck = sizes.trim(store.home, known_settings.size(limit), env, in_use)
    paths = "\n".join(sorted(each.path for each in stuck))
    if paths == (values.get(store, "facts", _STUCK) or ""):
        return
    lines = [f"{each.path} ({each.size_bytes / 1e6:.1f} MB) stays, because {each.why}" for each in stuck]
    text = plain.text("\n".join([*lines, "Remove those that you do not need."]))
    with store.write():
        values.put(store, "facts", _STUCK, paths or None)
        if stuck:
            notice = Notice("warning", f"Worktrees take more than worktree-size ({limit})", text)
            alerts.alert_once(store, job, _STUCK, notice, now)


def _request(attempt: Attempt, before: Worktree | None) -> start.Request:
    job, item = attempt.job, attempt.item
    stands_alone = item.kind in ("input", "event")
    return start.Request(
        job.key,
        job.id,
        attempt.run.id,
        clock.now(),
        job.spec.base,
        goes_on=not stands_alone and job.spec.while_open != "new" and not item.delivers,
        stands_alone=stands_alone,
        earlier=before and (before.proposal or before.branch),
        is_reply=item.kind == "reply",
        catches_up=not item.delivers,
    )


def _work(store: Store, run: Run, git: Git, path: str, secrets: Sequence[str]) -> Work:
    room_bytes = known_settings.size(settings.text(store, "retention-size"))
    return Work(
        store,
        git,
        path,
        os.path.join(store.home, (run.transcript or run.id).removesuffix(".jsonl") + ".kept"),
        room_bytes,
        secrets,
    )


def _released(work: Work, run: Run) -> Run:
    if not run.worktree:
        return run
    branch = run.worktree.branch
    try:
        work.commit(branch, Outcome(ok=False), None)
    except (Failure, OSError) as error:
        work.notes.append(f"the run's work could not be committed, and is in {work.path}: {error}")
    try:
        proposal = work.release(branch, clock.now())
        run = run._replace(worktree=proposal and proposal.in_worktree(work.path))
    except Failure as error:
        work.notes.append(f"the branch {branch} was left as it is: {error}")
    return run._replace(notes=(*run.notes, *work.notes), transcript_bytes=work.kept_bytes())


@contextmanager
def _until_stopped(attempt: Attempt) -> Iterator[None]:
    try:
        yield
    except Stopped:
        stop = attempt.watch.stop
        assert stop
        attempt.run = attempt.run.failed(
            stop.reason, f"{stop.message}, while its worktree was being made ready"
        )
