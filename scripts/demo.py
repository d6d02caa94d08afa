"""The whole round in a scratch clone: a job fires, its check passes, and its proposal is merged."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from matins import agents

ROOT = Path(__file__).resolve().parents[1]
MATINS = [sys.executable, "-m", "matins"]
SCRIPT = "perl -pi -e s/teh/the/ NOTES.md && echo Fix a typo"
PROMPT = "Fix the typo in NOTES.md, and change nothing else."
CHECK = "! grep teh NOTES.md"


def git(*args):
    subprocess.run(["git", *args], check=True)


def enter_clone(folder):
    """It has a typo to fix, no remote, and none of the user's git settings."""
    git("-c", "advice.detachedHead=false", "clone", "-q", "--depth=1", ROOT.as_uri(), folder)
    os.chdir(folder)
    os.environ |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_PAGER": "cat"}
    git("remote", "remove", "origin")
    git("checkout", "-qB", "main")
    git("config", "user.name", "demo")
    git("config", "user.email", "demo@localhost")
    Path("NOTES.md").write_text("Run teh tests first.\n")
    git("add", "NOTES.md")
    git("commit", "-qm", "Add notes")


def show(*args):
    print(f"\n$ matins {shlex.join(args)}", flush=True)
    if subprocess.run([*MATINS, *args]).returncode:
        sys.exit(1)


def outcome():
    lines = subprocess.check_output([*MATINS, "log", "--json"]).splitlines()
    status = json.loads(lines[-1])["status"] if lines else "waiting"
    return None if status in ("waiting", "running") else status


def work_of(agent):
    if agent == "shell":
        return ["--agent", agent, "--prompt", SCRIPT]
    providers = agents.login(agent).known(os.environ) if agent in agents.NAMES else ()
    keys = {name for provider in providers for name in provider.keys if os.environ.get(name)}
    stored = [word for name in sorted(keys) for word in ("--env", name)]
    return ["--agent", agent, *stored, "--access", "edit", "--retries", "0", "--prompt", PROMPT]


def play(agent):
    subprocess.check_output([*MATINS, "config", "set", "notify-desktop", "false"])
    job = ("--when", "in 3 seconds", "--worktree", "--check", CHECK, *work_of(agent))
    show("add", "typos", *job, "--enable")
    show("tick")
    print("(The OS timer runs that each minute. It has left a dispatcher, which sleeps to the slot.)")
    while not (status := outcome()):
        time.sleep(0.5)
    if status != "ok":
        show("show", "typos")
        sys.exit(1)
    show("log")
    show("review")
    show("diff", "typos")
    show("merge", "typos")
    print(f"\n$ cat NOTES.md\n{Path('NOTES.md').read_text()}", end="")


def main(agent):
    with tempfile.TemporaryDirectory(prefix="matins-demo-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        enter_clone(scratch / "project")
        os.environ |= {"MATINS_HOME": str(scratch / "state"), "MATINS_TIMER": "none"}
        if agent == "shell":  # A real agent's login is in the real home.
            os.environ["HOME"] = str(scratch)
        play(agent)
        os.chdir(ROOT)
    if agent == "shell":
        print("\nThat cost nothing and touched no crontab. With a real agent:\n\n  make demo AGENT=pi")


if __name__ == "__main__":
    main(sys.argv[1])
