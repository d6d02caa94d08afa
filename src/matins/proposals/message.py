"""The words of a run's commit, and what its agent is told of the job's proposals."""

import re
from collections.abc import Sequence

from matins import plain
from matins.errors import quote
from matins.model.proposal import Proposal
from matins.proposals.git import Git, listed

INSTRUCTIONS = (
    "You work in a git worktree of your own. What you change is committed for you and offered to the user for "
    "review, so do not commit, push or switch branches unless the task asks for it. Do not use git stash: it "
    "holds the user's own work. If you change files, make the first line of your last message fit to be the "
    "commit's subject."
)
_SUBJECT_CHARACTERS = 72
_BODY_CHARACTERS = 4000


def of_changes(job_id: str, run_id: str, answer: str, paths: list[str]) -> str:
    """The subject is the answer's first line if that says something, and otherwise names the files."""
    first, _, rest = plain.text(answer[:_BODY_CHARACTERS]).strip().partition("\n")
    subject = re.sub(r"^[#>\s]+|\*\*", "", first).strip()
    if len(subject.split()) < 3 or subject.startswith("["):
        subject, rest = (
            f"{job_id}: change {listed(paths, 3)}" if paths else f"{job_id}: merge",
            f"{first}\n{rest}",
        )
    elif len(subject) > _SUBJECT_CHARACTERS:
        rest = f"{first}\n{rest}"
    # git would take what follows a line of three dashes for a patch, and miss the trailer.
    body = re.sub(r"(?m)^---", " ---", rest.strip())
    return with_trailer(f"{plain.line(subject.removesuffix('.'), _SUBJECT_CHARACTERS)}\n\n{body}", run_id)


def with_trailer(text: str, run_id: str) -> str:
    return f"{text.strip()}\n\nMatins-Run: {run_id}\n"


def of_open(git: Git, proposal: Proposal) -> str:
    options = ("--no-merges", "--first-parent", "--no-show-signature", "--max-count=20", "--format=%s")
    subjects = git("log", *options, proposal.ref, f"^{proposal.base_commit}", "--").split("\n")
    commits = "; ".join(quote(subject) for subject in reversed(subjects))
    failed = " Its check fails." if proposal.check == "failed" else ""
    return (
        f"This folder already has the work of this job's earlier runs, which waits for review: {commits} "
        f"({proposal.diffstat}).{failed} Build on it, and do not do it again."
    )


def of_turned_down(proposal: Proposal) -> str:
    about = f"An earlier proposal of this job, {quote(proposal.title or proposal.branch)},"
    if proposal.state == "closed":
        return f"{about} was not merged: {proposal.because}."
    reason = f"Their reason: {proposal.because}" if proposal.because else "They gave no reason."
    return f"{about} was discarded by the user, so do not make the same change again. {reason}"


def of_conflict(paths: Sequence[str]) -> str:
    return (
        f"Newer commits are being merged into your work, and they conflict with it in: {listed(paths, 50)}. "
        "Edit those files so that they keep what both sides meant and have no conflict markers left. "
        "The merge is then committed for you."
    )
