"""`on push`: each move of a branch on the remote. It is fetched to a ref of our own, so no other moves."""

import shlex

from matins.errors import Failure
from matins.model.item import Event, Finds
from matins.sources import Look

_MOST_COMMITS = 500


def look(given: Look) -> Finds:
    def git(*args: str) -> str:
        return given.run("GIT_TERMINAL_PROMPT=0 exec " + shlex.join(["git", *args])).strip()

    remote, branch = _remote_and_branch(given.job.plan().schedule.push or "", git("remote").split())
    own = f"refs/matins/watched/{given.job.key}"
    wanted = f"refs/heads/{branch}" if branch else "HEAD"
    quietly = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--refmap=")
    git("fetch", *quietly, "--", remote, f"+{wanted}:{own}")
    head, last = git("rev-parse", own), given.state.get("head")
    if last in (None, head) and not given.asked:
        return Finds([], {"head": head})
    # A move that still waits is joined by this one. With no move, someone who asks gets the newest commit.
    waits_from, is_range, _ = (given.waiting or "").partition("..")
    base = waits_from if is_range else last if last != head else None
    span = f"{base}..{head}" if base else head
    most = f"--max-count={_MOST_COMMITS if base else 1}"
    commits = (
        git("log", most, "--ignore-missing", "--no-show-signature", "--format=%H %an: %s", span)
        or "none are new"
    )
    text = f"{remote}/{branch or 'HEAD'} has moved: {span}\nCommits, newest first:\n{commits}\n"
    return Finds([Event(span, text)], {"head": head})


def _remote_and_branch(named: str, remotes: list[str]) -> tuple[str, str]:
    if not remotes:
        raise Failure("the repository has no remote to watch")
    first, _, rest = named.partition("/")
    if first in remotes:
        return first, rest
    return "origin" if "origin" in remotes else remotes[0], named
