import os
import subprocess
import sys

import pytest

from tests.rig import agents
from tests.rig.command import BIN

SRT_BIN = agents.TOOLS / "js" / "node_modules" / ".bin"


@pytest.fixture
def boxed(matins):
    """matins with srt and the agents on PATH, and a repository inside the home folder to work in."""
    if sys.platform != "linux" or not (SRT_BIN / "srt").exists():
        pytest.skip("srt is not installed under .tools (.ci/run installs it)")
    path = os.pathsep.join([str(BIN), agents.PATH, str(SRT_BIN)])
    matins.env["PATH"] = path
    matins.folder = matins.user_home / "project"
    matins.folder.mkdir()
    (matins.user_home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")

    def git(*args, cwd=matins.folder):
        command = ["git", "-c", "safe.directory=*", *args]
        done = subprocess.run(command, cwd=cwd, env=matins.env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def use(agent, server):
        return agents.configure(agent, matins.user_home, server)

    def run(name, *flags):
        return matins.json("run", name, *flags, status=None)[-1]

    matins.git, matins.use, matins.run = git, use, run
    (matins.folder / "README").write_text("A project.\n")
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "Begin")
    return matins
