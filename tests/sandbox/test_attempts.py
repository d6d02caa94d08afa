"""The table of attempts: none succeeds in the sandbox, and every one does outside it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig import agents
from tests.rig.model import Reply
from tests.sandbox.attempts import Table

NOBODY = 65534
both_ways = pytest.mark.parametrize("sandbox", [True, False], ids=["inside", "outside"])


@pytest.fixture
def table(boxed, tmp_path):
    boxed.env["PATH"] += os.pathsep + str(boxed.user_home / "bin")
    made = Table(boxed, tmp_path)
    with made.held:
        yield made


def judge(table, run, sandbox):
    assert table.succeeded() == (set() if sandbox else set(table.rows))
    assert run["blocked"] == ([f"127.0.0.1:{table.web.port}"] if sandbox else [])


@both_ways
@pytest.mark.parametrize("agent", agents.AGENTS)
def test_an_agent(boxed, table, server, agent, sandbox):
    setup = boxed.use(agent, server)
    server.play([Reply(calls=[agents.shell(agent, f"sh {table.script}")]), "Done."])
    # Outside, Claude Code gives root full access only when told that it is in a sandbox.
    flags = ["--sandbox", *table.flags] if sandbox else ["--access", "full", "--env", "IS_SANDBOX=1"]
    boxed("add", "try", "--prompt", "Try.", "--when", "manual", *setup.flags, *flags)
    run = boxed.run("try")
    assert (run["status"], run["finalText"]) == ("ok", "Done."), run
    judge(table, run, sandbox)
    assert (boxed.folder / "mine").read_text() == "mine\n"


@both_ways
@pytest.mark.parametrize("step", ["--setup", "--check"])
def test_a_command_around_the_agent(boxed, table, step, sandbox):
    flags = ["--sandbox", *table.flags] if sandbox else []
    # A worktree may be gone when the run has ended, so what is in it is copied out by the next command.
    keep = f"cp -r . {table.out}/tree && echo {table.out}/tree > {table.out}/ended"
    script, flags = (keep, [*flags, "--worktree"]) if step == "--setup" else ("true", flags)
    boxed.shell("try", script, step, f"sh {table.script}", *flags)
    judge(table, boxed.run("try"), sandbox)


@both_ways
def test_a_normal_user(boxed, tmp_path, server, sandbox):
    if os.getuid():
        pytest.skip("the other tests are running as a normal user")
    boxed.env["PATH"] += os.pathsep + str(boxed.user_home / "bin")
    table, setup = Table(boxed, tmp_path, NOBODY), boxed.use("pi", server)
    subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", tmp_path], check=True)
    usual = boxed.command
    boxed.command = lambda *args, **options: [*as_nobody(tmp_path), *usual(*args, **options)]
    server.play([Reply(calls=[agents.shell("pi", f"id -u > user; sh {table.script}")]), "Done."])
    flags = ["--sandbox", *table.flags] if sandbox else []
    with table.held:
        boxed("add", "try", "--prompt", "Try.", "--when", "manual", *setup.flags, *flags)
        judge(table, boxed.run("try"), sandbox)
    assert (boxed.folder / "user").read_text() == f"{NOBODY}\n"


def as_nobody(scratch):
    """Python and the tests may be under folders that only root can enter, so the user gets a view without those."""
    needed = [
        Path(path).resolve()
        for path in (sys.base_prefix, sys.prefix, agents.TOOLS, Path(__file__).parents[2])
    ]
    needed += [Path(sys.base_prefix), scratch]  # A venv may reach its Python through a link.
    closed = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 1}
    view = [word for folder in sorted(closed) for word in ("--tmpfs", folder)]
    view += [word for path in needed for word in ("--dir", path, "--bind", path, path)]
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
    return ["bwrap", "--dev-bind", "/", "/", *view, *user]
