"""`--pr` with the real gh, and `--then` with a real Gitea."""

import re
from pathlib import Path

import pytest

from tests.proposals.forges import Gitea
from tests.proposals.repository import night, notes, run
from tests.rig import agents
from tests.rig.model import Reply

COUNTED = "echo ran >> ~/runs; echo more >> code"
MANUAL = Path(__file__).parents[2] / "docs" / "proposals.md"


def runs_so_far(matins):
    return len((matins.user_home / "runs").read_text().split())


def test_three_nights_make_one_draft_pull_request_that_keeps_a_reviewers_commit(matins, repo, github):
    github.serve(matins, repo)
    branch = night(matins, COUNTED, "--pr")["worktree"]["branch"]
    theirs = repo.move_remote({"review": "a suggestion\n"}, branch)
    run(matins)
    repo.move_remote({"theirs": "theirs\n"})
    last = run(matins)
    [pull] = github.pulls
    assert (pull["draft"], pull["headRefName"], pull["baseRefName"]) == (True, branch, "main")
    assert last["worktree"]["pr"] == matins.json("review")[0]["pr"] == pull["url"]
    assert repo.remote("show", f"{branch}:code").count("more") == 3 and repo.remote.has(theirs, branch)


def test_a_failed_push_or_gh_call_says_why_and_is_tried_again_alone(matins, repo, github):
    github.serve(matins, repo)
    repo.hook("pre-push", "echo not today >&2; exit 1")
    failed = night(matins, COUNTED, "--pr", status=1)
    assert failed["reason"] == "pr" and "not today" in failed["error"] and failed["worktree"]["diffstat"]
    repo.hook("pre-push", "true")
    github.loses_answer = True
    assert "502" in matins.json("retry", "job", status=1)[-1]["error"]
    done = matins.json("retry", "job")[-1]
    assert [pull["url"] for pull in github.pulls] == [done["worktree"]["pr"]] and runs_so_far(matins) == 1


def test_a_scheduled_run_tries_its_pull_request_again_by_itself(matins, repo, github):
    github.serve(matins, repo)
    github.is_down = True
    flags = ("--worktree", "--pr", "--tz", "UTC", "--enable")
    matins.shell("job", COUNTED, *flags, when="daily at 2am", at="2031-03-03T01:00:00Z")
    matins("tick", at="2031-03-03T02:00:01Z")
    assert matins.settled()[0]["reason"] == "pr"
    github.is_down = False
    matins("tick", at="2031-03-03T02:05:00Z")
    matins.until(lambda: any(each["status"] == "ok" for each in matins.json("log")))
    assert (len(github.pulls), runs_so_far(matins)) == (1, 1)


def test_a_pull_request_that_is_closed_or_merged_closes_the_proposal_and_a_discard_closes_it(
    matins, repo, github
):
    github.serve(matins, repo)
    night(matins, 'echo "$MATINS_DISCARDED"; echo more >> code', "--pr")
    github.pulls[0]["state"] = "CLOSED"
    assert "was closed without a merge" in run(matins)["finalText"]
    github.pulls[1]["state"] = "MERGED"
    assert run(matins)["finalText"] == ""
    matins("discard", "job")
    assert [pull["state"] for pull in github.pulls] == ["CLOSED", "MERGED", "CLOSED"]


def test_an_agents_words_stay_text_in_the_title_and_the_body(matins, repo, github, server):
    github.serve(matins, repo)
    flags = matins.use("pi", server).flags
    matins.env["NO_PROXY"] = "127.0.0.1"
    answer = '--web $(touch pwned) `touch pwned` "fix"\n\nIt is @/etc/hostname.'
    server.play([Reply(calls=[agents.shell("pi", "echo four >> code")]), answer])
    matins("add", "job", "--when", "manual", "--prompt", "Count on.", "--worktree", *flags)
    run(matins)
    assert github.pulls == [] and repo.remote("branch") == "* main"
    assert github.URL in matins("pr", "job").stdout
    assert github.pulls[0]["title"] == answer.splitlines()[0] and answer in github.pulls[0]["body"]
    assert not list(matins.folder.parent.rglob("pwned"))


def test_a_branch_that_took_in_private_commits_is_not_pushed_unasked(matins, repo, github):
    github.serve(matins, repo)
    repo.commit({"private": "mine\n"})
    done = night(
        matins, "git merge -q main; echo four >> code", "--pr", "--then", 'echo "$MATINS_BRANCH" > ~/b'
    )
    assert "commits of yours that no remote has" in notes(done) and repo.remote("branch") == "* main"
    assert (matins.user_home / "b").read_text() == "\n"


def test_then_gets_the_branch_and_the_answer_and_a_retry_repeats_only_it(matins, repo):
    then = 'test -e ~/ready && { echo "$MATINS_BRANCH $MATINS_BASE"; cat "$MATINS_INPUT"; echo; tail -1 code; } > ~/got'
    failed = night(matins, f"{COUNTED}; echo the answer", "--then", then, status=1)
    assert failed["reason"] == "then"
    (matins.user_home / "ready").touch()
    done = matins.json("retry", "job")[-1]
    assert (
        matins.user_home / "got"
    ).read_text() == f"{failed['worktree']['branch']} main\nthe answer\nmore\n"
    assert (done["status"], done["finalText"], runs_so_far(matins)) == ("ok", "the answer", 1)


def test_then_saves_a_report_with_no_worktree(matins):
    matins.shell("job", "echo the report", "--then", 'cp "$MATINS_INPUT" "report$MATINS_BRANCH"')
    run(matins)
    assert (matins.folder / "report").read_text() == "the report"


def test_the_manuals_then_opens_one_pull_request_on_gitea_in_three_nights(matins, repo):
    script = matins.user_home / "gitea-pr"
    script.write_text(re.search(r"```text\n(#!/bin/sh\n.*?)```", MANUAL.read_text(), re.DOTALL)[1])
    with Gitea() as gitea:
        gitea("user/repos", {"name": "project"})
        token = gitea("users/tester/tokens", {"name": "matins", "scopes": ["write:repository"]})["sha1"]
        (matins.user_home / ".gitea-token").write_text(token)
        repo(
            "remote",
            "set-url",
            "origin",
            gitea.url.replace("//", f"//{gitea.LOGIN}@") + "/tester/project.git",
        )
        repo("push", "origin", "main")
        matins.until(lambda: not gitea("repos/tester/project")["empty"])
        then = f"sh ~/gitea-pr {gitea.url}/api/v1/repos/tester/project"
        branch = night(matins, COUNTED, "--then", then)["worktree"]["branch"]
        run(matins)
        run(matins)
        [pull] = gitea("repos/tester/project/pulls?state=all")
        assert (pull["head"]["ref"], pull["base"]["ref"], pull["title"]) == (
            branch,
            "main",
            "job: change code",
        )
        assert repo("ls-remote", "origin", branch).split()[0] == repo("rev-parse", branch)


@pytest.mark.parametrize("when", ["before the first run", "later"])
def test_a_local_base_with_unpublished_commits_is_not_pushed_unasked(matins, repo, github, when):
    github.serve(matins, repo)
    if when == "later":
        assert night(matins, COUNTED, "--pr", "--base", "HEAD")["worktree"]["pr"]
    repo.commit({"private": "mine\n"})
    done = night(matins, COUNTED, "--pr", "--base", "HEAD")
    assert "commits of yours that no remote has" in notes(done)
    assert repo.remote("log", "--all", "--", "private") == ""
    matins("pr", "job")
    assert run(matins)["notes"] == [] and "private" in repo.remote.files(done["worktree"]["branch"])


@pytest.mark.parametrize("how", ["merge", "rebase"])
@pytest.mark.parametrize("merged", [False, True], ids=["open", "merged"])
def test_unpublished_commits_that_the_person_brought_in_are_not_pushed_unasked(
    matins, repo, github, how, merged
):
    github.serve(matins, repo)
    branch = night(matins, COUNTED)["worktree"]["branch"]
    repo.commit({"private": "mine\n"})
    repo("switch", branch)
    repo(how, "main")
    repo("switch", "main")
    if merged:
        repo("merge", branch)
    done = night(matins, COUNTED, "--pr")
    assert repo.remote("log", "--all", "--", "private") == ""
    assert "commits of yours that no remote has" in notes(done)


def test_the_persons_own_work_on_a_proposal_does_not_hold_it_back(matins, repo, github):
    github.serve(matins, repo)
    branch = night(matins, COUNTED)["worktree"]["branch"]
    repo.move_remote({"news": "news\n"})
    repo("switch", branch)
    repo.commit({"fix": "fix\n"})
    repo("pull", "--rebase", "origin", "main")
    repo("switch", "main")
    assert night(matins, COUNTED, "--pr")["notes"] == [] and "fix" in repo.remote.files(branch)


def test_a_retry_does_not_deliver_what_a_failed_run_has_added_since(matins, repo):
    then = 'test -e ~/ready && { [ -z "$MATINS_BRANCH" ] || git push origin HEAD; }'
    first = night(matins, COUNTED, "--then", then, status=1)
    half = night(matins, "echo half >> code; false", status=1)
    (matins.user_home / "ready").touch()
    retried = matins.json("retry", "job", "--run-id", first["runId"])[-1]
    assert repo.remote("branch") == "* main" and f"run {half['runId']} has changed it since" in notes(retried)


def test_a_pass_is_forgotten_if_then_commits(matins, repo):
    done = night(matins, COUNTED, "--check", "true", "--then", "echo x >> code; git commit -qam more")
    assert (done["worktree"]["diffstat"], done["worktree"]["check"]) == (
        "1 file changed, 2 insertions(+)",
        None,
    )
