"""What a run changed in its worktree: a branch that waits for a decision."""

from typing import Literal, NamedTuple

from matins.model.worktree import Check, Worktree

ARCHIVE_DAYS = 30

# A draft is the branch of a run that is still going, and is forgotten if the run changes nothing.
# A closed proposal was ended by other means than a merge or `matins discard`.
type State = Literal["draft", "open", "merged", "discarded", "closed"]


class Proposal(NamedTuple):
    id: str
    job_key: int
    job_id: str
    folder: str
    """The job's folder, which is the person's repository or lies inside it."""
    branch: str
    state: State
    created_at: int
    run_id: str
    """The last run that changed or checked it."""
    base: str
    """What it started from, as people name it: `origin/main`."""
    base_commit: str
    """The newest commit of the base that the branch holds. The change is what differs from it."""
    remote: str | None = None
    target: str | None = None
    """The branch that it is meant for: `main`."""
    tip: str | None = None
    """Where matins last saw the branch."""
    title: str = ""
    diffstat: str | None = None
    check: Check | None = None
    working: str | None = None
    """The run that has it checked out. This counts only while that run is running."""
    continued: bool = False
    """The job's later slots go on in it. One that an event or an input made stands alone."""
    private: bool = False
    """It may hold commits that the person has not published, so it is only pushed when they ask."""
    touched: bool = False
    """Someone else has committed to it, so its commits are kept for good."""
    unvetted: bool = False
    """The commit hooks have not accepted its last commit. The next run replaces that commit."""
    conflict: str | None = None
    """The commit that it could not be merged with. A reply is given the conflict to resolve."""
    pushed_as: str | None = None
    """Its branch on the remote, once it has been seen there."""
    pr: str | None = None
    closed_at: int | None = None
    because: str | None = None
    untold: bool = False
    """It was turned down, and no run of the job has been told yet."""
    unpushed: bool = False
    """It was merged here, and the remote does not have it yet."""
    archived: bool = False
    """Its commits are under `archive_ref`."""

    @property
    def ref(self) -> str:
        return f"refs/heads/{self.branch}"

    @property
    def archive_ref(self) -> str:
        return f"refs/matins/{self.id}"

    def ending(self) -> str:
        """How it ended, as the rest of a sentence that names it."""
        return f"is closed: {self.because}" if self.state == "closed" else f"was {self.state}"

    def in_worktree(self, path: str) -> Worktree:
        about = (self.diffstat, self.base, self.id, self.check, self.pr)
        return Worktree(path, self.branch, self.base_commit, self.folder, *about)

    def as_json(self) -> dict[str, str | None]:
        return {
            "id": self.id,
            "jobId": self.job_id,
            "runId": self.run_id,
            "repository": self.folder,
            "branch": self.branch,
            "base": self.base,
            "baseCommit": self.base_commit,
            "title": self.title,
            "diffstat": self.diffstat,
            "check": self.check,
            "pr": self.pr,
            "state": self.state,
        }
