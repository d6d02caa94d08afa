"""Real git repositories in a test's scratch home."""

import subprocess
from pathlib import Path

FILES = {"code": "one\ntwo\nthree\n", "other": "other\n", ".gitignore": "dist/\nnode_modules/\n.env.local\n"}


class Repository:
    def __init__(self, matins, path):
        self.matins, self.path = matins, Path(path)
        config = matins.user_home / ".gitconfig"
        if not config.exists():
            config.write_text(
                "[user]\nname = Tester\nemail = tester@example.org\n[init]\ndefaultBranch = main\n"
            )

    @classmethod
    def alone(cls, matins, path, files=FILES):
        repo = cls(matins, path)
        repo.path.mkdir(parents=True, exist_ok=True)
        repo("init")
        repo.commit(files)
        return repo

    @classmethod
    def with_remote(cls, matins, path, files=FILES):
        repo = cls.alone(matins, path, files)
        repo.remote = cls(matins, matins.user_home / "remotes" / f"{repo.path.name}.git")
        repo("init", "--bare", repo.remote.path)
        repo("remote", "add", "origin", repo.remote.path)
        repo("push", "-u", "origin", "main")
        return repo

    def __call__(self, *args, check=True):
        done = subprocess.run(
            ["git", *map(str, args)], cwd=self.path, env=self.matins.env, capture_output=True
        )
        assert not (check and done.returncode), done.stderr.decode()
        return done.stdout.decode().strip()

    def commit(self, files, message="Change"):
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        self("add", "--", *files)
        self("commit", "-m", message)
        return self("rev-parse", "HEAD")

    def colleague(self, branch="main"):
        """Another clone of the remote, up to date on that branch."""
        other = Repository(self.matins, self.remote.path.with_suffix(".colleague"))
        if not other.path.exists():
            self("clone", self.remote.path, other.path)
        other("fetch")
        other("checkout", "-B", branch, f"origin/{branch}")
        return other

    def move_remote(self, files, branch="main"):
        other = self.colleague(branch)
        commit = other.commit(files)
        other("push", "origin", branch)
        return commit

    def squash_on_remote(self, branch):
        self("push", "origin", branch)
        other = self.colleague()
        other("merge", "--squash", f"origin/{branch}")
        other("commit", "-m", "Squashed")
        other("push", "origin", "main")

    def hook(self, name, script):
        path = self.path / ".git" / "hooks" / name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def files(self, commit):
        return set(self("ls-tree", "-r", "--name-only", commit).splitlines())

    def our_branches(self):
        return self("for-each-ref", "--format=%(refname:short)", "refs/heads/matins").split()

    def has(self, commit, under):
        return self("merge-base", commit, under, check=False) == self("rev-parse", commit)

    def all_that_is_theirs(self):
        """The checkout, the index, the stash, the configuration and the person's branches."""
        branches = [
            line for line in self("for-each-ref", "refs/heads").splitlines() if "/matins/" not in line
        ]
        shown = [self("status", "--porcelain"), self("diff"), self("diff", "--cached")]
        return [*shown, self("symbolic-ref", "HEAD"), self("stash", "list"), self("config", "-l"), branches]

    def work_in_progress(self):
        (self.path / "other").write_text("stashed\n")
        self("stash")
        (self.path / "staged").write_text("staged\n")
        self("add", "staged")
        (self.path / "other").write_text("not staged\n")
        (self.path / "untracked").write_text("untracked\n")


def night(matins, script, *flags, name="job", status=0):
    """Add a worktree job with this script, or give the script to the one that is there, and run it."""
    if (name, matins.home) in _ADDED:
        matins("edit", name, "--prompt", script, *flags)
    else:
        matins.shell(name, script, "--worktree", *flags)
        _ADDED.add((name, matins.home))
    return run(matins, name, status)


def run(matins, name="job", status=0):
    return matins.json("run", name, status=status)[-1]


def kept(record):
    return Path(record["transcriptPath"]).with_suffix(".kept")


def notes(record):
    return "\n".join(record["notes"])


_ADDED = set()
