"""Reading proposals, which anyone may, and deciding them, which is for a person."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple
lazy from concurrent.futures import ThreadPoolExecutor

from matins import plain
from matins.model.proposal import Proposal
from matins.proposals import closing
from matins.service import timer
from matins.store import Store, proposals
lazy from matins.errors import BadInput, Failure, quote
lazy from matins.execute import environment
lazy from matins.model import profiles
lazy from matins.proposals import base, merging, pull_request
lazy from matins.proposals.git import Git
lazy from matins.service import lookup, rules
lazy from matins.store import jobs, settings

_MOST_REASON_CHARACTERS = 4000


class Reviewed(NamedTuple):
    proposal: Proposal
    problem: str | None = None
    """Why it may be out of date, or cannot be decided now."""


def review(store: Store, now: int, job_name: str | None = None) -> list[Reviewed]:
    """The proposals that were open, as they are now that their remotes have been asked. Some may have closed."""
    timer.catch_up(store)
    job = lookup.find(store, job_name, deleted=True) if job_name else None
    found = _looked_at(
        store, proposals.open_of_job(store, job.key) if job else proposals.all_open(store), now
    )
    closing.expire_archives(store, os.environ, now)
    return found


def find(store: Store, name: str, now: int, *, ask_remote: bool = False) -> Proposal:
    """An open proposal by its id, or by the name of its job or its branch."""
    timer.catch_up(store)
    named = proposals.get(store, name) or proposals.on_branch(store, name) if name.isprintable() else None
    if named and named.state not in ("open", "draft"):
        raise Failure(f"proposal {named.id} {named.ending()}")
    job = jobs.by_name(store, name) if name.isprintable() and not named else None
    if not job and not (named and named.state == "open"):
        raise BadInput(f'{quote(name)} is no proposal and no job; "matins review" lists the proposals')
    if job and job.spec.on:
        raise Failure(
            f"{quote(name)} runs on a queue, so its proposals are on the worker; --pr sends them to the forge"
        )
    known = proposals.open_of_job(store, job.key) if job else list(filter(None, [named]))
    looked = [each.proposal for each in _looked_at(store, known, now, ask_remote=ask_remote)]
    still_open = [each for each in looked if each.state == "open"]
    if len(still_open) > 1:
        choices = "".join(f"\n  {each.id}  {each.folder}  {each.title}" for each in still_open)
        raise BadInput(f"{quote(name)} has {len(still_open)} open proposals; give the id of one:{choices}")
    if still_open:
        return still_open[0]
    if looked:
        raise Failure(f"proposal {looked[-1].id} {looked[-1].ending()}")
    raise Failure(f"{quote(name)} has no open proposal")


def diff_arguments(proposal: Proposal) -> list[str]:
    """For `git diff` in the proposal's folder."""
    return ["--no-relative", proposal.base_commit, proposal.tip or proposal.ref, "--"]


def patch(store: Store, proposal: Proposal, *options: str) -> str:
    unstyled = ("--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/")
    return _git(store, proposal)("diff", *unstyled, *options, *diff_arguments(proposal)) + "\n"


def merge(store: Store, name: str, now: int, *, force: bool = False) -> Proposal:
    proposal = _to_decide(store, name, now, "merge")
    if proposal.check == "failed" and not force:
        raise Failure(
            f'the check of proposal {proposal.id} failed; "matins show {proposal.job_id} --run-id {proposal.run_id}" '
            f'says why, and "matins merge {proposal.id} --force" merges it anyway'
        )
    can_reply = jobs.by_key(store, proposal.job_key).spec.agent != "shell"
    return merging.merge(store, _git(store, proposal), proposal, now, force=force, can_reply=can_reply)


def open_pull_request(store: Store, name: str, now: int) -> Proposal:
    proposal = _to_decide(store, name, now, "push")
    return pull_request.publish(store, _git(store, proposal), proposal)


def discard(store: Store, name: str, because: str | None, now: int) -> Reviewed:
    if because and len(because) > _MOST_REASON_CHARACTERS:
        raise BadInput(
            f"the reason has {len(because):,} characters, and the limit is {_MOST_REASON_CHARACTERS:,}"
        )
    proposal = _to_decide(store, name, now, "discard")
    git, reason = _git(store, proposal), because and plain.text(because).strip()
    discarded = closing.discard(store, git, proposal, reason or None, now)
    try:
        if discarded.pr:
            pull_request.close(git, discarded.pr)
    except Failure as error:
        return Reviewed(discarded, f"its pull request {discarded.pr} is still open: {error}")
    return Reviewed(discarded)


def _to_decide(store: Store, name: str, now: int, verb: str) -> Proposal:
    if rules.inside_run():
        raise Failure(f"a run may not {verb} a proposal; that is for a person to decide")
    proposal = find(store, name, now, ask_remote=verb != "discard")
    if proposals.is_in_use(store, proposal):
        raise Failure(
            f"a run is working on proposal {proposal.id}; "
            f'wait for it, or end it with "matins kill {proposal.job_id}"'
        )
    return proposal


def _looked_at(
    store: Store, known: Sequence[Proposal], now: int, *, ask_remote: bool = True
) -> list[Reviewed]:
    """Repositories are looked at side by side, since each may wait for its remote."""
    found = {each.id: Reviewed(each, "a run is working on it") for each in known}
    by_folder: dict[str, list[tuple[Git, Proposal]]] = {}
    for each in known:
        if not proposals.is_in_use(store, each):
            by_folder.setdefault(each.folder, []).append((_git(store, each), each))
    if len(by_folder) > 1:
        with ThreadPoolExecutor(8) as pool:
            looks = list(pool.map(lambda group: _look(group, ask_remote), by_folder.values()))
    else:
        looks = [_look(group, ask_remote) for group in by_folder.values()]
    for group, seen in zip(by_folder.values(), looks, strict=True):
        for (git, old), new in zip(group, seen, strict=True):
            try:
                found[old.id] = new._replace(proposal=closing.record(store, git, old, new.proposal, now))
            except Failure as error:
                found[old.id] = Reviewed(old, str(error))
    return list(found.values())


def _look(group: Sequence[tuple[Git, Proposal]], ask_remote: bool) -> list[Reviewed]:
    fetches: dict[str | None, base.Fetched] = {}
    seen = []
    for git, proposal in group:
        try:
            if ask_remote and proposal.remote and proposal.remote not in fetches:
                names = {
                    name for _, each in group for name in (each.target, each.pushed_as or each.branch) if name
                }
                fetches[proposal.remote] = base.fetch(git, proposal.remote, names, base.WAITED_FOR_SECONDS)
            fetched = fetches.get(proposal.remote)
            problem = fetched and fetched.error and f"{proposal.remote} could not be asked: {fetched.error}"
            seen.append(Reviewed(closing.look(git, proposal, fetched), problem or None))
        except Failure as error:
            seen.append(Reviewed(proposal, str(error)))
    return seen


def _git(store: Store, proposal: Proposal) -> Git:
    return Git(proposal.folder, {**_of_job(store, proposal.job_key), **os.environ})


def _of_job(store: Store, job_key: int) -> Mapping[str, str]:
    """What the job's runs have for reaching the forge, under whatever this shell has."""
    job = jobs.by_key(store, job_key)
    try:
        given = environment.of_commands(store, job, profiles.resolve(job.spec, settings.defaults(store)), "")
    except Failure:
        return {}
    return {name: value for name, value in given.items() if not name.startswith("MATINS_")}
