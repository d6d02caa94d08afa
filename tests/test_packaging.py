"""matins as a stranger installs it, outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig import agents
from tests.rig.command import BIN
from tests.rig.model import Call, Reply

ROOT = Path(__file__).resolve().parents[1]
pytestmark = pytest.mark.timeout(900)


def run(*command, cwd=None, **env):
    """With this user's own settings, which say where packages come from."""
    done = subprocess.run(command, cwd=cwd, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The tracked files as they stand, in a repository of their own."""
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for words in ("init -q", "add -A", "-c user.name=test -c user.email=test@localhost commit -qm Packaged"):
        run("git", *words.split(), cwd=folder, GIT_CONFIG_GLOBAL=os.devnull)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("installer", ["pip", "uv tool"])
def test_an_installed_matins_runs_the_main_job_and_sets_up_pi(
    matins, server, clone, tmp_path, source, installer
):
    setup, place = matins.use("pi", server), tmp_path / "installed"
    wanted = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(BIN / "uv", "build", "--wheel", "--python", sys.executable, "--out-dir", tmp_path / "dist", clone)
        [wanted] = (tmp_path / "dist").glob("*.whl")
    if installer == "pip":
        run(sys.executable, "-m", "venv", place)
        run(place / "bin/pip", "install", "--quiet", "--no-compile", wanted)
    else:
        folders = {"UV_TOOL_DIR": str(place), "UV_TOOL_BIN_DIR": str(place / "bin")}
        run(BIN / "uv", "tool", "install", "--python", sys.executable, wanted, **folders)
    assert not list(place.rglob("temporalio"))

    def installed(*command):
        env = matins.env | setup.variables | {"PATH": f"{place / 'bin'}:{agents.PATH}"}
        return subprocess.check_output(command, env=env, cwd=matins.folder, input="", text=True)

    server.play([Reply(calls=[agents.shell("pi", "echo 6*7 | tr -d '*'")]), "It is 67."])
    installed("matins", "add", "recap", *setup.flags, "--prompt", "Go.", "--when", "in 1s", "--enable")
    installed("matins", "tick")
    assert [run["finalText"] for run in matins.settled()] == ["It is 67."]
    assert "It is 67." in installed("matins", "show", "recap")

    installed("matins", "setup", "pi")
    server.play(
        [Reply(calls=[Call("schedule_create", {"id": "own", "prompt": "Go on.", "when": "1d"})]), "Made."]
    )
    installed("pi", "--print", "Schedule it.")
    assert json.loads(installed("matins", "get", "own", "--json"))["createdBy"] == "pi"


def test_make_demo_works_in_a_fresh_clone(clone, tmp_path):
    fresh = tmp_path / "fresh"
    run("git", "clone", "-q", clone, fresh)
    make = ("make", "--no-print-directory", "demo", f"PYTHON={sys.executable}", "VENV=.venv")
    said = run(*make, cwd=fresh, MAKEFLAGS="")
    assert "; check passed\n" in said and "\n-Run teh tests first.\n+Run the tests first.\n" in said
    assert "$ cat NOTES.md\nRun the tests first.\n" in said and said.endswith("make demo AGENT=pi\n")
    assert run("git", "status", "--porcelain", cwd=fresh) == ""
    assert "matins" not in run("git", "for-each-ref", "--format=%(refname)", cwd=fresh)


def test_the_demo_works_with_a_real_agent(matins, server, tmp_path):
    setup, pi = matins.use("pi", server), tmp_path / "offline/pi"
    # The demo stores only keys, so the variables that keep Pi offline go in a script.
    offline = " ".join(f"{name}={value}" for name, value in setup.variables.items())
    agents.save(pi, f'#!/bin/sh\n{offline} exec "{setup.program}" "$@"\n')
    pi.chmod(0o755)
    env = matins.env | {"PATH": f"{pi.parent}:{matins.env['PATH']}"}
    server.play([Reply(calls=[agents.write("pi", "NOTES.md", "Run the tests first.\n")]), "Fix a typo"])
    said = subprocess.check_output([sys.executable, ROOT / "scripts/demo.py", "pi"], env=env, text=True)
    assert said.endswith("$ cat NOTES.md\nRun the tests first.\n")
