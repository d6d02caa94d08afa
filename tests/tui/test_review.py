"""Deciding proposals, with real git repositories."""

import pytest

from matins.notify import inbox
from matins.store import proposals
from tests.proposals.repository import Repository, night
from tests.rig import agents
from tests.rig.model import Reply


@pytest.fixture
def repo(matins):
    return Repository.alone(matins, matins.folder)


async def test_six_proposals_and_two_failures_are_dealt_with_and_no_name_is_typed(ui, store, matins, repo):
    mended = matins.user_home / "mended"
    for n in range(6):
        script = f"echo 'change {n}' > file{n}; echo 'Answer {n}'"
        matins.shell(f"change-{n}", script, "--worktree", "--enable", when="in 1 second")
    for n in range(2):
        script = f"test -e '{mended}' || {{ echo 'broke {n}' >&2; exit 1; }}"
        matins.shell(f"failure-{n}", script, "--enable", "--retries", "0", when="in 1 second")
    matins.start("serve")
    matins.settled(count=8)
    numbers = [each.job_id[-1] for each in proposals.all_open(store)]
    assert "matins ui" in matins().stdout
    async with ui() as user:
        await user.sees("6 proposals wait for your decision; press 8")
        await user.press("8")
        for left, n in zip(range(5, -1, -1), numbers, strict=True):
            await user.sees(f"─ change-{n} ─", f"Answer {n}", f"+change {n}")
            await user.press(*(("m", "y") if left > 1 else ("ctrl+d", *"not needed", "enter")))
            await user.sees(f"Review {left} open")
        mended.touch()
        for _ in range(2):
            await user.press("3", "home")
            await user.sees("─ failure-", "broke", "t try again")
            await user.press("t")
            await user.sees("retry", "✓ ok")
            await user.rests()
        await user.press("3", "M", "y", sees="Nothing unread.")
    assert {name for name in repo.files("main") if name.startswith("file")} == {
        f"file{n}" for n in numbers[:4]
    }
    assert (repo.our_branches(), inbox.unread(store).total) == ([], 0)
    assert matins.json("overview")[0]["attention"] == []


async def test_a_failed_check_is_named_and_only_what_was_shown_is_merged(ui, matins, repo):
    night(matins, r"printf '[bold]first\033[2J\r+hidden\n' > file", "--check", "false", status=1)
    async with ui() as user:
        await user.press("8")
        await user.sees("✗ failed", "+[bold]first�[2J�+hidden")
        await user.press("m", sees="though its check failed?")
        night(matins, "echo second > file", status=1)
        await user.press("y", sees="has changed since it was shown")
        assert "file" not in repo.files("main")
        await user.press("d", sees="+second")
        await user.press("m", "y", sees="Nothing was pushed.")
    assert repo("show", "main:file") == "second"


async def test_a_reply_revises_the_proposal_and_a_pull_request_asks_first(ui, matins, server, repo):
    flags = matins.use("pi", server).flags
    matins("add", "fix", *flags, "--when", "manual", "--worktree", "--prompt", "Fix it.")
    writes = [Reply(calls=[agents.shell("pi", f"echo {word} > file")]) for word in ("draft", "final")]
    server.play([writes[0], "Drafted.", writes[1], "Revised."])
    matins("run", "fix")
    async with ui() as user:
        await user.press("8", sees="+draft")
        await user.type("RMake it final\n")
        await user.sees("Revised.", "✓ ok")
        await user.press("escape")
        await user.sees("Review 1 open", "Revised.", "+final")
        await user.press("p", sees="and open a draft pull request?")
        await user.press("y", sees="no remote")


@pytest.mark.parametrize("check", ["true", "false"])
async def test_a_reviewers_commits_are_not_left_out_unasked(ui, store, matins, check):
    repo = Repository.with_remote(matins, matins.folder)
    night(matins, "echo first > file", "--check", check, name="n" * 64, status=int(check == "false"))
    (proposal,) = proposals.all_open(store)
    repo("push", "origin", proposal.branch)
    repo.move_remote({"theirs": "a mend\n"}, proposal.branch)
    async with ui() as user:
        await user.press("8", "m", sees="y yes")
        assert user.has("without any commits that a reviewer has pushed") == (check == "false")
        await user.press("y")
        await user.rests()
        if check == "true":
            await user.sees(f"has commits that proposal {proposal.id} lacks", "&& git switch -")
    assert ("file" in repo.files("main")) == (check == "false")
