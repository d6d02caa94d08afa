"""`review`, `diff`, `merge` and `discard`, and proposals that were decided by other means."""

import os
import subprocess
import sys

import pytest

from matins import clock
from matins.service import proposals
from tests.proposals.repository import night, run

TOLD = 'echo "$MATINS_DISCARDED"'


def test_review_lists_each_open_proposal(matins, repo):
    done = night(matins, "echo four >> code", "--check", "true")
    [listed] = matins.json("review")
    expected = {
        "id": done["worktree"]["proposal"],
        "jobId": "job",
        "runId": done["runId"],
        "repository": str(repo.path),
        "branch": done["worktree"]["branch"],
        "base": "origin/main",
        "diffstat": "1 file changed, 1 insertion(+)",
        "check": "passed",
        "pr": None,
    }
    assert listed.items() >= expected.items()
    assert "1 file changed, 1 insertion(+); check passed" in matins("review").stdout
    assert '"nothing" is no proposal and no job' in matins("diff", "nothing", status=2).stderr


def test_review_says_that_the_work_of_a_failed_run_may_be_half_done(matins, repo):
    night(matins, "echo four >> code; exit 1", status=1)
    assert "may be half done" in matins("review").stdout


def test_a_piped_diff_is_a_patch(matins, repo):
    branch = night(matins, r"echo four >> code; printf '\0\377' > blob")["worktree"]["branch"]
    subprocess.run(
        ["git", "apply", "--index"], cwd=repo.path, input=matins("diff", "job").stdout.encode(), check=True
    )
    assert repo("diff", "--cached", branch) == ""


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_diff_uses_the_persons_pager_and_colours_unless_the_change_could_steer_the_terminal(matins, repo):
    def on_a_terminal():
        ours, theirs = os.openpty()
        matins.start("diff", "job", env={"TERM": "xterm"}, stdout=theirs).wait()
        os.close(theirs)
        with open(ours, "rb", buffering=0) as screen:
            return screen.read(65536)

    repo("config", "core.pager", "sed s/^/paged:/")
    repo("config", "color.diff.new", "blue")
    night(matins, "echo four >> code")
    assert b"paged:\x1b[34m+" in on_a_terminal()
    night(matins, r"printf '\033[8mhidden\n' >> code")
    shown = on_a_terminal()
    assert rb"+\x1b[8mhidden" in shown and b"\x1b" not in shown


def test_merge_keeps_uncommitted_work_and_pushes_nothing(matins, repo):
    tree = night(matins, "echo four >> code")["worktree"]
    pushed, mine = repo("rev-parse", "main"), repo.commit({"mine": "mine\n"})
    repo.work_in_progress()
    before = repo.all_that_is_theirs()
    assert matins.json("merge", tree["proposal"])[0]["state"] == "merged"
    assert (repo.path / "code").read_text().endswith("four\n") and repo.has(mine, "main")
    assert repo.all_that_is_theirs()[:-1] == before[:-1] and repo.remote("rev-parse", "main") == pushed
    assert (repo.our_branches(), matins.json("review")) == ([], [])
    assert "was merged" in matins("merge", tree["proposal"], status=1).stderr


def test_merge_moves_a_branch_that_is_not_checked_out(matins, repo):
    night(matins, "echo four >> code")
    repo("switch", "-c", "feature")
    matins("merge", "job")
    assert repo("show", "main:code").endswith("four") and (repo.path / "code").read_text().endswith("three\n")


@pytest.mark.parametrize("path", ["code", "new", "dist/forced"])
def test_merge_changes_nothing_if_a_file_of_the_persons_is_in_the_way(matins, repo, path):
    night(matins, "echo four >> code; echo new > new; mkdir dist; echo x > dist/forced; git add -f dist")
    repo("config", "merge.autostash", "true")
    (repo.path / "dist").mkdir()
    (repo.path / path).write_text("mine\n")
    before = repo.all_that_is_theirs()
    assert path in matins("merge", "job", status=1).stderr
    assert repo.all_that_is_theirs() == before and (repo.path / path).read_text() == "mine\n"
    assert len(matins.json("review")) == 1


@pytest.mark.parametrize("where", ["main", "origin/main"])
def test_merge_changes_nothing_on_a_conflict(matins, repo, where):
    night(matins, "echo four >> code")
    (repo.commit if where == "main" else repo.move_remote)({"code": "one\ntwo\nthree\nvier\n"})
    before = repo.all_that_is_theirs()
    assert f"conflicts with {where} in code" in matins("merge", "job", status=1).stderr
    assert repo.all_that_is_theirs() == before


def test_merge_needs_force_after_a_failed_check(matins, repo):
    night(matins, "echo four >> code", "--check", "false", status=1)
    assert "--force" in matins("merge", "job", status=1).stderr
    matins("merge", "job", "--force")
    assert repo("show", "main:code").endswith("four")


def test_nothing_is_decided_by_a_run_or_under_one(matins, repo):
    night(matins, "echo four >> code")
    matins.shell("other", "matins merge job || matins discard job || matins pr job")
    assert "a run may not" in run(matins, "other", status=1)["error"]
    matins("edit", "job", "--prompt", "touch ~/up; sleep 600")
    matins("run", "job", "--detach")
    matins.until((matins.user_home / "up").exists)
    assert "a run is working on" in matins("discard", "job", status=1).stderr


def test_a_discard_is_told_once_and_its_commits_stay_for_thirty_days(matins, repo, store):
    tip = repo("rev-parse", night(matins, "echo four >> code")["worktree"]["branch"])
    matins("discard", "job", "--because", "we count to three")
    assert repo.our_branches() == []
    assert "we count to three" in night(matins, TOLD)["finalText"] and run(matins)["finalText"] == ""
    for days, left in ((29, tip), (31, "")):
        proposals.review(store, clock.now() + days * clock.DAY)
        assert repo("for-each-ref", "--format=%(objectname)", "refs/matins") == left


def test_a_discard_never_drops_someone_elses_commit_or_the_branch_they_are_on(matins, repo, store):
    repo("switch", night(matins, "echo four >> code")["worktree"]["branch"])
    theirs = repo.commit({"theirs": "theirs\n"})
    assert "is checked out in" in matins("discard", "job", status=1).stderr
    repo("switch", "main")
    matins("discard", "job")
    proposals.review(store, clock.now() + 400 * clock.DAY)
    assert repo("for-each-ref", "--format=%(objectname)", "refs/matins") == theirs


@pytest.mark.parametrize("how", ["merged", "picked", "squashed", "squashed and changed again"])
def test_a_proposal_that_was_merged_by_other_means_closes_itself(matins, repo, how):
    night(matins, "echo four >> code")
    branch = night(matins, "echo five >> code")["worktree"]["branch"]
    repo.commit({"mine": "mine\n"})
    if how.startswith("squashed"):
        repo.squash_on_remote(branch)
    else:
        repo(*(["merge", "--no-edit", branch] if how == "merged" else ["cherry-pick", f"main..{branch}"]))
    if how.endswith("again"):
        repo.move_remote({"code": "one\ntwo\nthree\n4\n5\n"})
    assert "was merged" in matins("review").stdout and repo.our_branches() == []
    assert night(matins, f"{TOLD}; wc -l < code")["finalText"].strip() == "5"


def test_a_proposal_whose_branch_was_deleted_on_the_remote_closes_itself_and_the_job_is_told(matins, repo):
    branch = night(matins, "echo four >> code")["worktree"]["branch"]
    repo("push", "origin", branch)
    repo.remote("branch", "-D", branch)
    done = night(matins, TOLD)
    assert "its branch was deleted on origin" in done["finalText"] and done["worktree"] is None


def test_a_run_that_undoes_the_change_closes_the_proposal(matins, repo):
    night(matins, "echo new > new")
    assert night(matins, "rm new")["worktree"] is None
    assert (matins.json("review"), repo.our_branches()) == ([], [])


def test_merge_does_not_leave_out_a_reviewers_commit_unasked(matins, repo):
    branch = night(matins, "echo four >> code")["worktree"]["branch"]
    repo("push", "origin", branch)
    repo.move_remote({"review": "a suggestion\n"}, branch)
    before = repo.all_that_is_theirs()
    advice = matins("merge", "job", status=1).stderr.splitlines()[-1]
    assert repo.all_that_is_theirs() == before
    subprocess.run(advice, shell=True, cwd=repo.path, env=matins.env, check=True)
    matins("merge", "job")
    assert "review" in repo.files("main") and repo.our_branches() == []


def test_merge_takes_a_pushed_proposal_that_the_person_has_amended(matins, repo):
    repo("switch", branch := night(matins, "echo four >> code")["worktree"]["branch"])
    repo("push", "origin", branch)
    (repo.path / "code").write_text("amended\n")
    repo("commit", "--all", "--amend", "--no-edit")
    repo("switch", "main")
    matins("merge", "job")
    assert repo("show", "main:code") == "amended"


def test_merge_finds_a_checkout_whose_git_folder_is_elsewhere(matins, repo):
    repo("init", "--separate-git-dir", matins.user_home / "git-folder")
    night(matins, "echo four >> code")
    matins("merge", "job")
    assert (repo.path / "code").read_text().endswith("four\n") and repo("status", "--porcelain") == ""


def test_merge_names_the_files_that_git_had_written_when_it_was_killed(matins, repo):
    repo.move_remote({".gitattributes": "z filter=fatal\n"})
    repo("pull")
    night(matins, "echo four >> code; echo z > z")
    repo.work_in_progress()
    repo("config", "filter.fatal.smudge", "kill -9 $PPID")
    assert f'had already changed these in "{repo.path}": code.' in matins("merge", "job", status=1).stderr
    assert repo("rev-parse", "main") == repo("rev-parse", "origin/main") and len(matins.json("review")) == 1
