"""Branches that store format 1 left, and jobs on a queue."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.proposals.repository import Repository, run
from tests.rig.temporal import Fleet

RELEASED = Path(__file__).parents[1] / "store/released/1/state"


def test_a_branch_of_format_1_is_listed_and_freed_and_never_continued_or_pushed(matins, repo, github):
    github.serve(matins, repo)
    shutil.copytree(RELEASED, matins.home, dirs_exist_ok=True)
    repo("switch", "-c", "private")
    private, main = repo.commit({"private": "mine\n"}), repo("rev-parse", "main")
    with closing(sqlite3.connect(matins.home / "matins.db")) as db, db:
        [run_id] = db.execute("SELECT id FROM runs WHERE job_id = 'script' AND status = 'ok'").fetchone()
        path, branch = matins.home / "worktrees" / run_id, f"matins/script/{run_id}"
        left = {"path": str(path), "branch": branch, "base": private, "repository": str(repo.path)}
        details = json.dumps({"worktree": left | {"diffstat": "1 file changed, 1 insertion(+)"}})
        db.execute("UPDATE runs SET details = ? WHERE id = ?", (details, run_id))
    repo("worktree", "add", "-b", branch, path)
    tip = Repository(matins, path).commit({"old": "old\n"})

    [listed] = matins.json("review")
    assert (listed["branch"], listed["runId"]) == (branch, run_id)
    assert branch not in repo("worktree", "list")
    matins(
        "edit", "script", "--cwd", ".", "--worktree", "--pr", "--prompt", "echo new > new", "--refresh-env"
    )
    new = run(matins, "script")["worktree"]["branch"]
    assert not repo.has(private, new) and [pull["headRefName"] for pull in github.pulls] == [new]
    assert repo.remote.our_branches() == [new] and repo("rev-parse", branch) == tip
    matins("merge", listed["id"])
    assert (repo("rev-parse", "private"), repo("rev-parse", "main")) == (tip, main)


def test_base_setup_and_pr_work_on_a_worker(tmp_path, github):
    with Fleet(tmp_path) as fleet:
        laptop, box = fleet.machine("laptop"), fleet.machine("box")
        repo = Repository.with_remote(box, fleet.folder / "project")
        repo("push", "origin", "main:release")
        github.serve(box, repo)
        fleet.worker(box, "--allow-shell")
        flags = ["--worktree", "--base", "origin/release", "--pr", "--setup", "echo set up > .env.local"]
        laptop.shell("job", "cat .env.local >> code", "--on", "q", "--cwd", repo.path, *flags)
        first, second = run(laptop)["worktree"], run(laptop)["worktree"]
        [pull] = github.pulls
        assert (pull["baseRefName"], first["pr"], second["pr"]) == ("release", pull["url"], pull["url"])
        assert repo.remote("show", f"{first['branch']}:code").endswith("set up\nset up")
        assert laptop.json("review") == []
