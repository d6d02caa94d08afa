"""What a run finds in its worktree, and what becomes of all that it leaves there."""

import os
from pathlib import Path

import pytest

from tests.proposals.repository import FILES, Repository, kept, night, notes, run

TOKEN = "tok-5f1c09a7b3e2d4c6"


def test_a_change_is_one_commit_of_the_persons_and_their_checkout_is_untouched(matins, repo):
    repo.work_in_progress()
    before = repo.all_that_is_theirs()
    done = night(
        matins, "echo four >> code; rm other; mkdir other; echo new > 'other/a b'", "--check", "true"
    )
    tree = done["worktree"]
    assert (tree["base"], tree["baseName"], tree["check"]) == (
        repo("rev-parse", "main"),
        "origin/main",
        "passed",
    )
    assert tree["diffstat"] == "3 files changed, 2 insertions(+), 1 deletion(-)"
    said = repo("log", "--format=%an|%cn|%s|%(trailers:key=Matins-Run,valueonly)", f"main..{tree['branch']}")
    assert said == f"Tester|Tester|job: change code, other, other/a b|{done['runId']}"
    assert repo.all_that_is_theirs() == before and done["notes"] == []


def test_a_run_that_changes_nothing_leaves_no_branch(matins, repo):
    assert night(matins, "cat code")["worktree"] is None
    assert repo.our_branches() == [] and matins.json("review") == []


def test_the_branch_is_free_to_be_switched_to_and_deleted(matins, repo):
    branch = night(matins, "echo four >> code")["worktree"]["branch"]
    repo("switch", branch)
    repo("switch", "main")
    repo("branch", "-D", branch)
    assert matins.json("review") == []


def test_ignored_output_is_kept_and_named_and_what_set_up_made_is_not(matins, repo):
    setup = "test -d node_modules || { mkdir node_modules; echo dep > node_modules/dep; echo installed >> ~/log; }"
    first = night(
        matins, "cat node_modules/dep; mkdir -p dist; echo one > dist/report.html", "--setup", setup
    )
    second = night(matins, "cat node_modules/dep; echo two > dist/report.html")
    assert [(kept(each) / "dist/report.html").read_text() for each in (first, second)] == ["one\n", "two\n"]
    assert f"kept in {kept(first)}: dist/report.html" in notes(first) and os.listdir(kept(first)) == ["dist"]
    assert (second["finalText"], (matins.user_home / "log").read_text()) == ("dep", "installed\n")


def test_kept_files_count_for_retention_and_go_with_their_run(matins, repo):
    matins("config", "set", "retention-size", "15kB")
    first = night(matins, "mkdir -p dist; head -c 9000 /dev/zero > dist/out")
    assert (kept(first) / "dist/out").exists()
    second = run(matins)
    matins.until(lambda: not kept(first).exists())
    assert (kept(second) / "dist/out").exists()
    assert "too large to keep with the run" in notes(night(matins, "head -c 20000 /dev/zero > dist/out"))


@pytest.mark.parametrize("commits", ["", "git add -f -A; git commit -qm mine"], ids=["left", "committed"])
def test_no_commit_holds_a_secret_an_included_file_or_what_set_up_made(matins, repo, commits):
    repo.commit({".worktreeinclude": ".env.local\nuntracked\n"})
    (repo.path / ".env.local").write_text("LOCAL=1\n")
    (repo.path / "untracked").write_text("not ignored, so not copied\n")
    script = f'cat .env.local; test ! -e untracked && echo "T=$TOKEN" > .env; : > .gitignore; echo 4 >> code\n{commits}'
    done = night(matins, script, "--env", f"TOKEN={TOKEN}", "--setup", "echo x > made; echo x >> other")
    branch = done["worktree"]["branch"]
    assert done["finalText"] == "LOCAL=1"
    assert repo("log", "--format=", "--name-only", f"origin/main..{branch}").split() == [".gitignore", "code"]
    assert TOKEN not in repo("log", "-p", "--all")
    assert (
        "for holding a stored secret: .env" in notes(done) and (kept(done) / ".env").read_text() == "T=***\n"
    )


def test_a_secret_that_the_run_committed_and_took_out_again_is_not_in_the_history(matins, repo):
    script = 'echo "$TOKEN" > k; git add k; git commit -qm a; git rm -q k; echo 4 >> code; git commit -qam b'
    done = night(matins, script, "--env", f"TOKEN={TOKEN}")
    assert TOKEN not in repo("log", "-p", "--all") and done["worktree"]["diffstat"].startswith(
        "1 file changed"
    )


def test_a_stored_value_that_the_repository_has_already_is_no_secret_from_it(matins, repo):
    repo.move_remote({"hosts": f"{TOKEN}\n"})
    done = night(matins, "echo more >> hosts", "--env", f"TOKEN={TOKEN}")
    assert repo("show", f"{done['worktree']['branch']}:hosts") == f"{TOKEN}\nmore"


def test_a_hook_that_objects_fails_the_check_and_what_it_refused_never_stays_in_the_history(matins, repo):
    repo.hook("pre-commit", "! git diff --cached --name-only | grep -x .env")
    refused = night(matins, "echo KEY=1 > .env; echo four >> code", status=1)
    branch = refused["worktree"]["branch"]
    assert (refused["reason"], refused["worktree"]["check"]) == ("check", "failed")
    assert "pre-commit hook" in refused["error"] and ".env" in repo.files(branch)
    assert night(matins, "echo five >> code", status=1)["reason"] == "check"
    mended = night(matins, "rm .env")
    assert (mended["worktree"]["branch"], mended["worktree"]["check"]) == (branch, None)
    assert repo("log", "--format=", "--name-only", f"main..{branch}").split() == ["code"]
    assert repo("show", f"{branch}:code").endswith("four\nfive")


def test_hooks_may_change_the_files_and_the_message(matins, repo):
    repo.hook("pre-commit", "echo formatted >> code; git add code")
    repo.hook("commit-msg", 'echo "Change-Id: I1" >> "$1"')
    branch = night(matins, "echo four >> code")["worktree"]["branch"]
    assert repo("show", f"{branch}:code").endswith("four\nformatted")
    assert repo("log", "--format=%B", f"main..{branch}").endswith("Change-Id: I1")


def test_a_submodule_is_filled_and_what_is_written_in_it_is_kept(matins, repo):
    library = Repository.alone(matins, matins.user_home / "library", {"lib": "lib\n"})
    repo("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor/library")
    repo("commit", "-m", "Add the library")
    repo("push")
    before = repo.all_that_is_theirs()
    script = "cd vendor/library; cat lib; echo mine >> lib; git commit -qam mine; echo new > new"
    done = night(matins, script)
    assert (done["finalText"], done["worktree"]) == ("lib", None) and "vendor/library/new" in notes(done)
    assert "+mine" in (kept(done) / "vendor/library.patch").read_text()
    library("fetch", kept(done) / "vendor/library.bundle", "HEAD")
    assert library("show", "FETCH_HEAD:lib") == "lib\nmine"
    newer = library.commit({"lib": "newer\n"})
    bumped = night(matins, "cd vendor/library; cat lib; ls; git fetch -q; git checkout -q origin/main")
    assert (bumped["finalText"], bumped["notes"]) == ("lib\nlib", [])
    assert repo("rev-parse", f"{bumped['worktree']['branch']}:vendor/library") == newer
    assert repo.all_that_is_theirs() == before


def test_a_nested_clone_is_kept_with_the_run_and_not_committed_as_a_link(matins, repo):
    script = (
        "git init -q inner; echo x > inner/x; git -C inner add x; git -C inner commit -qm x; echo 4 >> code"
    )
    done = night(matins, f"{script}; git add -A 2>/dev/null")
    assert repo.files(done["worktree"]["branch"]) == set(FILES) and "inner/" in notes(done)
    assert Repository(matins, kept(done) / "inner")("show", "HEAD:x") == "x"


def test_a_commit_left_on_a_detached_head_is_on_a_branch_that_the_record_names(matins, repo):
    stray = "git switch -q --detach; echo {0} > {0}; git add {0}; git commit -qm {0}; git switch -q -"
    alone = night(matins, stray.format("first"))
    assert "first" in repo.files(alone["worktree"]["branch"])
    beside = night(matins, stray.format("second") + "; echo four >> code")
    aside = notes(beside).rpartition(" ")[2]
    assert "second" in repo.files(aside) and "second" not in repo.files(beside["worktree"]["branch"])


def test_a_run_that_switches_to_main_and_fails_leaves_main_alone(matins, repo):
    private = repo.commit({"private": "not pushed\n"})
    repo("switch", "-c", "elsewhere")
    done = night(matins, "git checkout -q main; echo four >> code; exit 1", status=1)
    branch = done["worktree"]["branch"]
    assert repo("rev-parse", "main") == private and not repo.has(private, branch)
    assert repo("diff", "--name-only", "origin/main", branch) == "code"
    repo("switch", "main")


def test_a_run_cannot_drop_a_commit_that_someone_put_on_its_branch(matins, repo):
    branch = night(matins, "echo four >> code")["worktree"]["branch"]
    repo("switch", branch)
    theirs = repo.commit({"theirs": "theirs\n"})
    repo("switch", "main")
    night(matins, "echo five >> code; git commit -qa --amend -m rewritten")
    assert repo.has(theirs, branch) and repo("show", f"{branch}:code").endswith("five")


def test_what_the_person_left_in_the_worktree_is_kept(matins, repo):
    tree = Repository(matins, night(matins, "echo four >> code")["worktree"]["path"])
    theirs = tree.commit({"committed": "by hand\n"})
    (tree.path / "unsaved").write_text("by hand\n")
    done = night(matins, "ls")
    aside = notes(done).rpartition(" ")[2]
    assert done["finalText"].split() == ["code", "other"]
    assert repo.has(theirs, aside) and "unsaved" in repo.files(aside)


def test_a_change_to_what_is_ignored_commits_neither_dependencies_nor_an_earlier_runs_files(matins, repo):
    setup = "mkdir -p node_modules; test -e node_modules/dep || echo dep > node_modules/dep"
    done = night(matins, "echo build/ > .gitignore; mkdir build; echo x > build/x", "--setup", setup)
    assert repo.files(done["worktree"]["branch"]) == set(FILES)
    matins("discard", "job")
    assert night(matins, "true", "--setup", "")["worktree"] is None


def test_what_is_written_in_a_submodule_that_could_not_be_filled_is_kept(matins, repo):
    repo("update-index", "--add", "--cacheinfo", f"160000,{repo('rev-parse', 'HEAD')},library")
    repo.commit({".gitmodules": '[submodule "library"]\npath = library\nurl = ../nowhere.git\n'})
    repo("push")
    done = night(matins, "ls library; echo new > library/new")
    assert "library could not be filled" in notes(done) and (kept(done) / "library/new").exists()
    assert run(matins)["finalText"] == ""


def test_a_slow_checkout_meets_the_timeout_and_the_next_run_is_whole(matins, repo):
    repo.move_remote({".gitattributes": "code filter=slow\n"})
    repo("config", "filter.slow.smudge", "sleep 600; cat")
    slow = night(matins, "cat code", "--timeout", "2s", status=1)
    assert (slow["reason"], slow["worktree"], repo.our_branches()) == ("timeout", None, [])
    repo("config", "--unset", "filter.slow.smudge")
    done = night(matins, "cat code other", "--timeout", "5m")
    assert (done["finalText"], done["worktree"], done["notes"]) == ("one\ntwo\nthree\nother", None, [])


def test_a_failed_set_up_fails_the_run_and_proposes_nothing(matins, repo):
    done = night(matins, "echo ran", "--setup", "echo x > half; echo no network >&2; exit 3", status=1)
    assert (done["reason"], done["finalText"], done["worktree"]) == ("setup", None, None)
    assert "no network" in done["error"] and repo.our_branches() == []


def test_a_job_in_a_subfolder_works_in_that_folder_of_the_worktree(matins, repo):
    repo.commit({"app/main": "main\n"})
    repo("push")
    done = night(matins, "echo more >> main", "--cwd", repo.path / "app")
    matins("merge", "job")
    assert done["notes"] == [] and (repo.path / "app/main").read_text() == "main\nmore\n"


def test_the_size_limit_removes_clean_worktrees_and_reports_the_rest(matins, repo):
    moved = Repository.alone(matins, matins.user_home / "moved")
    script = "head -c 9000 /dev/urandom > big"
    clean, nested, edited = (
        Path(night(matins, script, name=name)["worktree"]["path"]) for name in ("clean", "nested", "edited")
    )
    orphan = Path(night(matins, script, "--cwd", moved.path, name="orphan")["worktree"]["path"])
    matins.until(lambda: not matins.processes())
    Repository.alone(matins, nested / "clone")
    (edited / "by-hand").write_text("unsaved")
    moved.path.rename(moved.path.with_name("elsewhere"))
    matins("config", "set", "worktree-size", "1kB")
    run(matins, "clean")
    matins.until(lambda: not matins.processes())
    assert (clean.exists(), nested.exists(), edited.exists(), orphan.exists()) == (False, True, True, True)
    said = matins("inbox").stdout
    assert (
        f"{nested}" in said
        and "the repository clone/" in said
        and f"{orphan}" in said
        and "has moved" in said
    )
    assert run(matins, "clean")["worktree"]["diffstat"] and len(repo.our_branches()) == 3


def with_nested_submodules(matins, repo):
    """`library`, and `library/deep` inside it. Returns the innermost's own repository."""
    deep = Repository.alone(matins, matins.user_home / "deep", {"file": "deep\n"})
    library = Repository.alone(matins, matins.user_home / "library", {"file": "library\n"})
    for outer, inner in ((library, deep), (repo, library)):
        outer("-c", "protocol.file.allow=always", "submodule", "add", inner.path)
        outer("commit", "-m", "Add a submodule")
    repo("push")
    return deep


def test_a_commit_in_a_nested_submodule_is_kept_though_the_one_around_it_records_it(matins, repo):
    deep = with_nested_submodules(matins, repo)
    done = night(matins, "cd library/deep; echo mine >> file; git commit -qam a; cd ..; git commit -qam b")
    assert "+mine" in (kept(done) / "library/deep.patch").read_text()
    deep("fetch", kept(done) / "library/deep.bundle", "HEAD")
    assert deep("show", "FETCH_HEAD:file") == "deep\nmine"
    after = night(matins, "cat library/deep/file")
    assert (after["finalText"], after["notes"]) == ("deep", [])


@pytest.mark.parametrize("place", ["moved", "library/moved"])
def test_a_folder_that_the_run_moved_in_is_kept_though_its_files_are_old(matins, repo, place):
    with_nested_submodules(matins, repo)
    Repository.alone(matins, matins.user_home / "moved")
    done = night(matins, f"mv ~/moved {place}", "--setup", "git init -q cloned; echo x > library/made")
    assert Repository(matins, kept(done) / place)("show", "HEAD:other") == "other"
    assert notes(done) == f"not in the commit, and kept in {kept(done)}: {place}/"


def test_what_the_person_left_in_a_submodule_is_kept(matins, repo):
    deep = with_nested_submodules(matins, repo)
    path = Path(night(matins, "echo four >> code")["worktree"]["path"])
    matins.until(lambda: not matins.processes())
    (path / "library/file").write_text("by hand\n")
    Repository(matins, path / "library/deep").commit({"committed": "by hand\n"})
    done = night(matins, "cat library/file; ls library/deep")
    found = Path(f"{path}-found")
    assert done["finalText"] == "library\nfile" and f"is in {found}: library/file" in notes(done)
    assert (found / "library/file").read_text() == "by hand\n"
    deep("fetch", found / "library/deep.bundle", "HEAD")
    assert deep("show", "FETCH_HEAD:committed") == "by hand" and run(matins)["notes"] == []


def test_the_size_limit_spares_what_the_person_left_in_a_submodule(matins, repo):
    with_nested_submodules(matins, repo)
    edited = Path(night(matins, "head -c 9000 /dev/zero > big", name="edited")["worktree"]["path"])
    clean = Path(night(matins, "echo four >> code")["worktree"]["path"])
    matins.until(lambda: not matins.processes())
    (edited / "library/deep/file").write_text("by hand\n")
    matins("config", "set", "worktree-size", "1kB")
    run(matins)
    matins.until(lambda: not matins.processes())
    assert (edited / "library/deep/file").read_text() == "by hand\n"
    assert "changes in the submodule library/deep" in matins("inbox").stdout and not clean.exists()


def test_a_submodule_that_lacks_its_commit_is_not_proposed_as_a_move_back(matins, repo):
    with_nested_submodules(matins, repo)
    night(matins, "true")
    repo("update-index", "--cacheinfo", f"160000,{repo('rev-parse', 'HEAD')},library")
    repo("commit", "-m", "Link to a commit that the library does not have")
    repo("push")
    for number in "12":
        done = night(matins, f"echo {number} >> library/file")
        assert (kept(done) / "library/file").read_text() == f"library\n{number}\n"
        assert done["worktree"] is None and "library could not be filled" in notes(done)


def test_what_the_person_left_in_the_worktree_after_a_failed_set_up_is_kept(matins, repo):
    night(matins, "true", "--setup", "echo x > half; false", status=1)
    [path] = matins.home.glob("worktrees/*")
    (path / "code").write_text("by hand\n")
    aside = notes(night(matins, "true", "--setup", "true")).rpartition(" ")[2]
    assert repo.our_branches() == [aside] and repo("show", f"{aside}:code") == "by hand"
    assert repo.files(aside) == set(FILES)


@pytest.mark.parametrize("setup", ["true", "false"])
def test_a_file_that_is_no_longer_included_is_not_given_to_the_next_run(matins, repo, setup):
    (repo.path / ".worktreeinclude").write_text(".env.local\n")
    (repo.path / ".env.local").write_text("KEY=production\n")
    night(matins, "test -e .env.local", "--setup", setup, status=int(setup == "false"))
    (repo.path / ".worktreeinclude").write_text("")
    assert night(matins, "cat .env.local || echo none", "--setup", "true")["finalText"] == "none"


def test_commits_on_a_branch_that_the_run_left_again_are_named(matins, repo):
    repo("switch", "-c", "elsewhere")
    repo("branch", "looked-at")
    visit = "git switch -q looked-at; git switch -q -"
    done = night(
        matins, f"{visit}; git switch -q main; echo four >> code; git commit -qam a; git switch -q -"
    )
    assert done["notes"] == ["the run made commits on the branch main, which are not in the proposal"]
    merged = "git switch -qc side; echo five >> code; git commit -qam b; git switch -q -; git merge -q side"
    assert night(matins, merged)["notes"] == []


def test_what_the_run_stashed_is_named_and_is_not_in_the_persons_stash(matins, repo):
    repo.work_in_progress()
    before = repo.all_that_is_theirs()
    done = night(matins, "echo four >> code; git stash; echo new > new; git stash -u -m 'for later'")
    first, second = (note.rpartition(" ")[2] for note in done["notes"])
    assert repo("show", f"{first}:code").endswith("four") and repo("show", f"{second}^3:new") == "new"
    assert repo.all_that_is_theirs() == before
    assert night(matins, "echo five >> code; git stash; git stash pop")["notes"] == []


@pytest.mark.parametrize("verb", ["pop", "apply"])
@pytest.mark.parametrize("path", ["other", "untracked"])
def test_the_persons_stash_that_a_run_took_is_put_back_and_not_pushed_unasked(matins, repo, verb, path):
    (repo.path / path).write_text("mine\n")
    repo("stash", "--include-untracked")
    before = repo.all_that_is_theirs()
    # With nothing to stash, the entry that this takes out is the person's.
    done = night(matins, f"git stash; git stash {verb}", "--then", 'echo "$MATINS_BRANCH" > ~/branch')
    assert repo.all_that_is_theirs() == before and "seems to have applied your stash" in notes(done)
    assert (matins.user_home / "branch").read_text() == "\n"


def test_a_stash_that_went_while_the_run_worked_is_named(matins, repo):
    repo.work_in_progress()
    entry = repo("rev-parse", "stash")
    done = night(matins, "git stash clear; echo four >> code")
    assert f"git stash store {entry}" in notes(done) and repo("stash", "list") == ""
    assert "pushed only if you ask" not in matins("review").stdout


def test_a_change_to_what_is_ignored_commits_no_earlier_file_without_set_up_either(matins, repo):
    night(matins, "echo KEY=1 > .env.local; mkdir node_modules; echo dep > node_modules/dep")
    done = night(matins, "echo build/ > .gitignore")
    assert repo.files(done["worktree"]["branch"]) == set(FILES)


def test_what_the_person_left_in_a_submodule_that_is_not_filled_is_kept(matins, repo):
    repo("update-index", "--add", "--cacheinfo", f"160000,{repo('rev-parse', 'HEAD')},library")
    repo.commit({".gitmodules": '[submodule "library"]\npath = library\nurl = ../nowhere.git\n'})
    repo("push")
    path = Path(night(matins, "head -c 9000 /dev/zero > big", "--setup", "true")["worktree"]["path"])
    matins.until(lambda: not matins.processes())
    (path / "library/new").write_text("by hand\n")
    matins("config", "set", "worktree-size", "1kB")
    night(matins, "true", name="other")
    matins.until(lambda: not matins.processes())
    matins("config", "set", "worktree-size", "1GB")
    assert f"is in {path}-found: library/new" in notes(run(matins))
    assert Path(f"{path}-found/library/new").read_text() == "by hand\n"


def test_a_stash_that_was_pruned_does_not_fail_the_commit(matins, repo):
    repo.work_in_progress()
    done = night(matins, "git stash clear; git gc -q --prune=now; echo four >> code")
    assert done["worktree"]["diffstat"] == "1 file changed, 1 insertion(+)"
