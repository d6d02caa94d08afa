"""A maintainer's three nights over six repositories, with real agents, and the morning after."""

import pytest

from tests.proposals.repository import Repository, notes, run
from tests.rig import agents
from tests.rig.model import Reply

AGENT_OF = {"a": "pi", "b": "claude", "c": "pi", "d": "codex", "e": "pi", "f": "pi"}
SETUP = 'test -d node_modules || { mkdir node_modules; touch node_modules/dep; echo "$MATINS_JOB" >> ~/installs; }'
CHECK = 'test -e node_modules/dep && echo "$MATINS_JOB" >> ~/checks'
# It does the chore only where that has not been done, as a model that looks first would.
CHORE = 'grep -q licence code || { echo licence >> code; echo "$MATINS_JOB" >> ~/chores; }'


@pytest.mark.timeout(900)
def test_three_nights_end_in_six_proposals_and_each_is_decided(matins, server):
    def lines(name):
        return sorted((matins.user_home / name).read_text().split())

    def play(name, command, answer="Add the licence line"):
        step.write_text(command)
        server.play([Reply(calls=[agents.shell(AGENT_OF[name], f"sh {step}")]), answer])

    step = matins.user_home / "step"
    repos = {name: Repository.with_remote(matins, matins.user_home / "src" / name) for name in AGENT_OF}
    for name, repo in repos.items():
        repo("switch", "-c", "private")
        repo.commit({"private": "mine\n"})
        flags = [*matins.use(AGENT_OF[name], server).flags, "--cwd", repo.path]
        flags += (
            ["--access", "edit", "--allow", "sh *"] if AGENT_OF[name] == "claude" else ["--access", "full"]
        )
        guards = ["--worktree", "--setup", SETUP, "--check", CHECK]
        matins("add", name, "--when", "manual", "--prompt", "Add the licence.", *flags, *guards)
    for night in range(3):
        for name, repo in repos.items():
            repo.move_remote({"news": f"{night}\n"})
            play(name, CHORE)
            assert run(matins, name)["worktree"]["base"] == repo.remote("rev-parse", "main")
            assert ("Add the licence line" in server.requests[0].text) == (night > 0)

    listed = {each["jobId"]: each for each in matins.json("review")}
    assert sorted(listed) == lines("chores") == lines("installs") == list(AGENT_OF)
    assert len(list(matins.home.glob("worktrees/*"))) == 6
    for name, each in listed.items():
        assert (each["diffstat"], each["check"]) == ("1 file changed, 1 insertion(+)", "passed")
        assert repos[name].our_branches() == [each["branch"]] and "private" not in repos[name].files(
            each["branch"]
        )

    matins("merge", "a")
    assert repos["a"]("show", "main:code").endswith("licence")
    play("a", CHORE)
    assert run(matins, "a")["worktree"] is None

    play("b", "echo MIT >> code", "Name the licence")
    revised = matins.json("reply", listed["b"]["id"], "Say which.")[-1]["worktree"]
    assert (revised["branch"], revised["diffstat"]) == (
        listed["b"]["branch"],
        "1 file changed, 2 insertions(+)",
    )
    assert lines("checks").count("b") == 4 and "Add the licence." in server.requests[0].text

    matins("discard", "c", "--because", "this one is proprietary")
    server.play(["[SILENT]"])
    assert run(matins, "c")["worktree"] is None and "this one is proprietary" in server.requests[0].text

    repos["d"].squash_on_remote(listed["d"]["branch"])

    repos["e"].move_remote({"code": "one\ntwo\nthree\nfour\n"})
    repos["e"]("fetch", "origin", "main:main")
    assert f'matins reply {listed["e"]["id"]} "' in matins("merge", "e", status=1).stderr
    play("e", "echo a remark > remark", "I left the conflict.")
    dodged = matins.json("reply", listed["e"]["id"], "Add a remark.")[-1]
    assert "was not resolved" in notes(dodged) and "remark" in repos["e"].files(listed["e"]["branch"])
    assert "<<<" not in repos["e"]("show", f"{listed['e']['branch']}:code")
    play("e", "sed -i.bak '/^[<=>]/d' code; rm code.bak", "Keep both lines")
    matins("reply", listed["e"]["id"], "Resolve the conflict.")
    assert "conflict with it in: code" in server.requests[0].user[-1]
    matins("merge", "e")
    assert repos["e"]("show", "main:code").endswith("licence\nfour")

    assert [each["jobId"] for each in matins.json("review")] == ["b", "f"] and lines("chores") == list(
        AGENT_OF
    )
    assert all(repo("status", "--porcelain", "--branch") == "## private" for repo in repos.values())


@pytest.mark.parametrize("edit", [["--no-worktree"], ["--cwd", "other"]], ids=["no worktree", "other folder"])
def test_a_reply_never_goes_on_outside_the_repositorys_worktree(matins, server, edit):
    repos = [Repository.with_remote(matins, matins.folder / name) for name in ("own", "other")]
    flags = [*matins.use("pi", server).flags, "--worktree", "--cwd", "own"]
    matins("add", "job", "--when", "manual", "--prompt", "Add the licence.", *flags)
    server.play([Reply(calls=[agents.shell("pi", "echo licence >> code")]), "Add the licence line"])
    proposal = run(matins)["worktree"]["proposal"]
    matins("edit", "job", *edit)
    server.play([Reply(calls=[agents.shell("pi", "echo MIT >> code")]), "Name the licence"])
    [refused] = matins.json("reply", proposal, "Say which.", status=1)
    assert "the session was in a worktree of" in refused["error"] and not server.requests
    assert [repo("status", "--porcelain") for repo in repos] == ["", ""]
    assert [each["id"] for each in matins.json("review")] == [proposal]

    matins("edit", "job", "--worktree", "--cwd", "own")
    assert matins.json("reply", proposal, "Say which.")[-1]["worktree"]["proposal"] == proposal
