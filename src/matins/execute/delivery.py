"""What follows an ok run and its commit: `--pr`, then `--then`. If one fails, a retry repeats only these."""

import os

from matins import home
from matins.errors import Failure
from matins.execute.attempt import Attempt
from matins.store import runs
lazy from matins.execute.command import Command
lazy from matins.model.proposal import Proposal
lazy from matins.proposals import pull_request
lazy from matins.proposals.command import Stopped
lazy from matins.proposals.git import Git


def take_up(attempt: Attempt) -> None:
    """In place of the agent's turn: the answer of the attempt whose delivery failed."""
    earlier = runs.get(attempt.store, attempt.item.delivers or "")
    if earlier is None:
        raise Failure(
            f'the run to be delivered is not on this machine; "matins run {attempt.job.id}" starts anew'
        )
    run = attempt.run.succeeded()._replace(final_text=earlier.final_text)
    attempt.run = run.with_note(f"this only repeated what follows the run {earlier.id}")


def deliver(attempt: Attempt, proposal: Proposal | None) -> None:
    spec, run, item = attempt.job.spec, attempt.run, attempt.item
    if run.status != "ok" or run.start.inside or not (spec.pr or spec.then):
        return
    if item.kind == "reply" and not proposal:  # A question about a report must not take the report's place.
        return
    # The data has been worked on, so a slot that joins this item must not be given it again.
    attempt.item = item._replace(delivers=item.delivers or run.id, data=(), gated=True, continuation=None)
    attempt.run = run._replace(status="running")
    attempt.save()
    attempt.run = run
    if proposal and (why := _why_held_back(proposal)):
        advice = f'"matins pr {proposal.id}" pushes it'
        attempt.run = run.with_note(
            f"{'--pr' if spec.pr else '--then'} was not given the branch: {why}; {advice}"
        )
        proposal = None
    if spec.pr and proposal:
        _open_pull_request(attempt, proposal)
    if spec.then and attempt.run.status == "ok":
        _run_then(attempt, spec.then, proposal)


def _why_held_back(proposal: Proposal) -> str | None:
    if proposal.private:
        return "it may hold commits of yours that no remote has"
    return "it has not passed its check" if proposal.check == "failed" or proposal.unvetted else None


def _open_pull_request(attempt: Attempt, proposal: Proposal) -> None:
    try:
        pull_request.publish(attempt.store, Git(proposal.folder, attempt.env, attempt.watch.beat), proposal)
    except Failure as error:
        attempt.run = attempt.run.failed("pr", str(error))
    except Stopped:
        stop = attempt.watch.stop
        assert stop
        attempt.run = attempt.run.failed(stop.reason, f"{stop.message}, while its branch was being pushed")


def _run_then(attempt: Attempt, script: str, proposal: Proposal | None) -> None:
    answer = os.path.join(attempt.watch.place.scratch(), "answer")
    home.write(answer, attempt.run.final_text or "")
    env = {
        "MATINS_INPUT": attempt.output or answer,
        "MATINS_BRANCH": "",
        "MATINS_BASE": "",
        "MATINS_TITLE": "",
    }
    if proposal:
        env |= {
            "MATINS_BRANCH": proposal.branch,
            "MATINS_BASE": proposal.target or proposal.base,
            "MATINS_TITLE": proposal.title,
        }
    ran = Command(attempt, "then", script, env=env)
    if ran.stop:
        attempt.run = attempt.run.failed(*ran.stop)
    elif ran.code != 0:
        attempt.run = attempt.run.failed("then", ran.complaint)
