"""Pushing a proposal, and its one draft pull request, through `gh`."""

import re

from matins import programs
from matins.errors import Failure, quote
from matins.model.proposal import Proposal
from matins.proposals import base, command
from matins.proposals.git import Git, listed
from matins.store import Store, proposals

_GH_SECONDS = 60
_PUSH_SECONDS = 900
_MOST_BODY_CHARACTERS = 60_000  # GitHub refuses more than 65,536.


def require(git: Git, remote: str | None) -> str:
    """Returns the remote, if there is all that a pull request needs."""
    if not remote:
        raise Failure(
            f'{quote(git.folder)} has no remote to push to; add one with "git remote add origin URL"'
        )
    if not programs.which("gh", git.env):
        raise Failure(
            'a pull request needs gh; install it from https://cli.github.com, and run "gh auth login"'
        )
    return remote


def publish(store: Store, git: Git, proposal: Proposal) -> Proposal:
    """Push it, and open its pull request if it has none. Whatever fails, the next call goes on from there."""
    pushed = _push(git, proposal)
    proposals.swap(store, proposal, pushed)
    opened = pushed._replace(pr=pushed.pr or _find_or_open(git, pushed))
    proposals.swap(store, pushed, opened)
    return opened


def _push(git: Git, proposal: Proposal) -> Proposal:
    """Never by force: what others have pushed to the branch is merged with it first."""
    remote, name, commit = (
        require(git, proposal.remote or base.main_remote(git)),
        proposal.pushed_as or proposal.branch,
        proposal.tip,
    )
    assert commit
    fetched = base.fetch(git, remote, [name])
    if name in fetched.branches and (theirs := git.commit(base.tracking(remote, name))):
        commit, conflicts = git.merge(commit, theirs, f"Merge {remote}/{name}\n")
        if conflicts:
            raise Failure(
                f"commits on {remote}/{name} conflict with the proposal in {listed(conflicts)}; "
                f'"matins reply {proposal.id}" can have that resolved'
            )
    # From the person's checkout and with their hooks, which may guard a push or upload large files.
    options = ("--quiet", "--no-follow-tags", "--recurse-submodules=no")
    done = git.attempt(
        "push", *options, "--", remote, f"{commit}:refs/heads/{name}", hooks=True, limit_seconds=_PUSH_SECONDS
    )
    if done.code:
        raise Failure(f"{proposal.branch} could not be pushed to {remote}: {done.complaint}")
    git("update-ref", base.tracking(remote, name), commit)
    return proposal._replace(remote=remote, pushed_as=name, private=False, unvetted=False)


def _find_or_open(git: Git, proposal: Proposal) -> str:
    about = [*_repository_option(git, proposal.remote or ""), f"--head={proposal.pushed_as}"]
    # One may have been opened by a call whose answer was lost.
    if found := _gh(git, "list", *about, "--state=open", "--json=url", "--jq=.[].url").split():
        return found[0]
    about += [f"--base={proposal.target}"] if proposal.target else []
    title = f"--title={proposal.title or proposal.branch}"
    options = ("--reverse", "--no-merges", "--no-show-signature", "--format=%B")
    body = git("log", *options, proposal.ref, f"^{proposal.base_commit}", "--")
    said = _gh(git, "create", *about, "--draft", title, "--body-file=-", feed=body[:_MOST_BODY_CHARACTERS])
    if address := re.search(r"https?://\S+", said):
        return address[0]
    raise Failure("gh pr create gave no address for the pull request")


def state(git: Git, address: str) -> str | None:
    """OPEN, CLOSED or MERGED. None if the forge cannot be asked now."""
    try:
        return _gh(git, "view", address, "--json=state", "--jq=.state", limit_seconds=15).strip()
    except Failure:
        return None


def close(git: Git, address: str) -> None:
    _gh(git, "close", address)


def _repository_option(git: Git, remote: str) -> list[str]:
    """Left to itself gh prefers a remote called upstream, but only then does it know ssh's host aliases."""
    url = git.maybe("config", f"remote.{remote}.url") or ""
    is_web, is_ssh = re.match("https?://", url), re.match(r"ssh://|[^/]+@[^/]+:", url)
    if git.env.get("GH_REPO") or not (is_web or (is_ssh and len(git("remote").split()) > 1)):
        return []
    return [f"--repo={re.sub('//[^/]*@', '//', url) if is_web else url}"]


def _gh(git: Git, *args: str, feed: str = "", limit_seconds: float = _GH_SECONDS) -> str:
    program = programs.which("gh", git.env) or "gh"
    env = {**git.env, "GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}
    done = command.run(
        [program, "pr", *args],
        git.folder,
        env,
        feed=feed,
        limit_seconds=limit_seconds,
        should_stop=git.should_stop,
    )
    if done.code:
        raise Failure(f"gh pr {args[0]} failed: {done.complaint}")
    return done.out
