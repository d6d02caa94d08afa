"""Where a run starts, and which proposal it goes on in."""

import pytest

from tests.proposals.repository import Repository, night, notes, run


def test_it_starts_from_the_remote_as_it_is_now_and_never_from_private_work(matins, repo):
    repo.commit({"unpushed": "mine\n"})
    repo("switch", "-c", "private")
    repo.commit({"private": "mine\n"})
    newest = repo.move_remote({"theirs": "theirs\n"})
    done = night(matins, "ls; echo four >> code")
    assert done["finalText"].split() == ["code", "other", "theirs"] and done["worktree"]["base"] == newest


def test_a_failed_fetch_starts_from_the_last_known_head_with_a_note(matins, repo):
    known = repo("rev-parse", "main")
    repo.commit({"unpushed": "mine\n"})
    repo.remote.path.rename(repo.remote.path.with_name("away"))
    done = night(matins, "echo four >> code")
    assert done["worktree"]["base"] == known and "origin could not be fetched" in notes(done)
    [listed] = matins.json("review")
    assert "origin could not be asked" in listed["problem"]


def test_with_no_remote_it_starts_from_the_branch_that_was_checked_out_at_add(matins):
    repo = Repository.alone(matins, matins.folder)
    repo("switch", "-c", "trunk")
    matins.shell("job", "ls; echo four >> code", "--worktree")
    repo.commit({"later": "later\n"})
    repo("switch", "-c", "private")
    repo.commit({"private": "mine\n"})
    done = run(matins)
    assert done["finalText"].split() == ["code", "later", "other"] and done["worktree"]["baseName"] == "trunk"


def test_a_named_base_is_fetched_and_is_where_the_merge_goes(matins, repo):
    repo("push", "origin", "main:release")
    newest = repo.move_remote({"fix": "fix\n"}, "release")
    assert night(matins, "echo four >> code", "--base", "origin/release")["worktree"]["base"] == newest
    matins("merge", "job")
    assert repo("show", "release:code").endswith("four") and repo("show", "main:code").endswith("three")
    assert '"nowhere" is no branch' in matins("edit", "job", "--base", "nowhere", status=2).stderr


def test_head_and_new_give_a_branch_for_each_run_from_the_checkout(matins, repo):
    repo("switch", "-c", "feature")
    head = repo.commit({"private": "mine\n"})
    first = night(matins, "echo four >> code", "--base", "HEAD", "--while-open", "new")
    assert [each["worktree"]["base"] for each in (first, run(matins))] == [head, head]
    assert len(repo.our_branches()) == 2
    assert "has 2 open proposals" in matins("merge", "job", status=2).stderr


def test_a_later_run_goes_on_with_the_base_merged_in_or_with_a_note_of_the_conflict(matins, repo):
    first = night(matins, "echo four >> code")["worktree"]
    newer = repo.move_remote({"theirs": "theirs\n"})
    second = night(matins, "echo five >> code")["worktree"]
    assert (second["proposal"], second["branch"], second["base"]) == (
        first["proposal"],
        first["branch"],
        newer,
    )
    assert second["diffstat"] == "1 file changed, 2 insertions(+)"
    repo.move_remote({"code": "one\ntwo\nthree\nvier\n"})
    third = night(matins, "echo six >> code")
    assert third["worktree"]["base"] == newer and "conflicts with it in code" in notes(third)
    assert repo("show", f"{first['branch']}:code").endswith("three\nfour\nfive\nsix")


def test_skip_waits_for_the_decision_and_does_not_ask_the_gate(matins, repo):
    night(matins, "echo four >> code", "--while-open", "skip", "--gate", "echo asked >> ~/gate")
    assert run(matins, status=None)["reason"] == "open"
    assert (matins.user_home / "gate").read_text() == "asked\n"
    repo.squash_on_remote(repo.our_branches()[0])
    assert run(matins)["status"] == "ok"


def test_a_branch_that_the_person_has_checked_out_is_not_moved_under_them(matins, repo):
    first = night(matins, "echo four >> code")["worktree"]
    repo("switch", first["branch"])
    tip = repo("rev-parse", "HEAD")
    second = night(matins, "echo five >> code")["worktree"]
    assert (repo("rev-parse", "HEAD"), repo("status", "--porcelain")) == (tip, "")
    assert second["proposal"] == first["proposal"] and repo("show", f"{second['branch']}:code").endswith(
        "four\nfive"
    )


def test_what_was_merged_here_and_not_pushed_is_in_the_base_and_the_persons_commits_are_not(matins, repo):
    night(matins, "echo done > chore")
    repo.commit({"private": "mine\n"})
    matins("merge", "job")
    repo.move_remote({"theirs": "theirs\n"})
    done = night(matins, "ls; echo four >> code")
    assert done["finalText"].split() == ["chore", "code", "other", "theirs"]
    assert done["worktree"]["diffstat"] == "1 file changed, 1 insertion(+)"


def test_a_merge_that_the_person_undid_is_not_in_the_base(matins, repo):
    night(matins, "echo done > chore")
    matins("merge", "job")
    repo("reset", "--hard", "origin/main")
    assert night(matins, "ls")["finalText"].split() == ["code", "other"]


def test_a_moved_repository_takes_its_proposal_along(matins, repo):
    first = night(matins, "echo four >> code")["worktree"]
    matins.until(lambda: not matins.processes())
    moved = repo.path.rename(matins.user_home / "moved")
    matins.folder = matins.user_home
    assert "is gone" in matins.json("review")[0]["problem"]
    second = night(matins, "echo five >> code", "--cwd", moved)["worktree"]
    assert (second["proposal"], second["diffstat"]) == (first["proposal"], "1 file changed, 2 insertions(+)")


def test_each_input_gets_a_proposal_that_no_later_run_goes_on_in(matins, repo):
    usual = night(matins, 'echo "x$(cat "$MATINS_INPUT")" >> code')["worktree"]["proposal"]
    own = [matins.json("run", "job", "--input", "-", input=text)[-1]["worktree"] for text in "ab"]
    assert [repo("show", f"{each['branch']}:code").split()[3:] for each in own] == [["xa"], ["xb"]]
    assert run(matins)["worktree"]["proposal"] == usual and len(matins.json("review")) == 3


def test_a_job_over_several_folders_has_a_proposal_for_each(matins):
    repos = [Repository.with_remote(matins, matins.user_home / "src" / name) for name in "ab"]
    matins.shell("job", "echo more >> code", "--worktree", "--folders", "~/src/*")
    for nights in (1, 2):
        matins("run", "job")
        matins.settled(count=2 * nights)
    listed = {each["repository"]: each["diffstat"] for each in matins.json("review")}
    assert listed == {str(repo.path): "1 file changed, 2 insertions(+)" for repo in repos}


@pytest.mark.parametrize("backend", ["--merge", "--apply"])
def test_a_branch_that_the_person_is_rebasing_is_neither_moved_nor_discarded(matins, repo, backend):
    branch = night(matins, "echo four >> code")["worktree"]["branch"]
    repo.commit({"code": "mine\n"})
    repo("switch", branch)
    repo("rebase", backend, "main", check=False)
    assert f'is checked out in "{repo.path}"' in matins("discard", "job", status=1).stderr
    assert run(matins)["worktree"]["branch"] != branch
    (repo.path / "code").write_text("resolved\n")
    repo("add", "code")
    repo("-c", "core.editor=true", "rebase", "--continue")
    assert repo("show", f"{branch}:code") == "resolved"


def test_a_look_at_a_refused_commit_does_not_get_it_past_the_hooks(matins, repo):
    repo.hook("pre-commit", "! git diff --cached --name-only | grep -x .env")
    refused = night(matins, "echo KEY=1 > .env; echo four >> code", "--check", "true", status=1)
    repo("switch", refused["worktree"]["branch"])
    tip = repo("rev-parse", "HEAD")
    assert night(matins, "echo five >> code", status=1)["reason"] == "check"
    branch = night(matins, "rm .env")["worktree"]["branch"]
    assert repo("log", "--format=", "--name-only", f"main..{branch}").split() == ["code"]
    assert repo("rev-parse", "HEAD") == tip


def test_a_pass_is_forgotten_once_a_newer_base_is_merged_in(matins, repo):
    night(matins, "echo four >> code", "--check", "test ! -e theirs")
    assert night(matins, "false", status=1)["worktree"]["check"] == "passed"
    repo.move_remote({"theirs": "theirs\n"})
    assert run(matins, status=1)["worktree"]["check"] is None
