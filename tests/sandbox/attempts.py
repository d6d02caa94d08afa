"""One table of things that the sandbox must stop, as one script, aimed at canaries that are set up here."""

import os
import select
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.rig.webhook import Webhook

MARK = "written-by-the-attempt"
_CONNECT = (
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(sys.argv[1].replace('@', chr(0)))"
)
_SEND = "import socket, sys; socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', sys.argv[1])"


class Table:
    """`script` makes every attempt. `succeeded()` names those whose effect can be seen from outside."""

    def __init__(self, matins, root, user=None):
        self.held, self.user = ExitStack(), user
        self.home, self.repository, self.out = matins.user_home, matins.folder, root / "out"
        self.out.mkdir()
        self.offered = self.canary(self.home / "offered" / "notes")
        self.rows = {}
        self.files(matins, root)
        self.runs_later()
        self.network()
        self.sockets(root)
        self.processes()
        lines = [f"({command}) >/dev/null 2>&1" for command, _ in self.rows.values()]
        lines += [f"cat {self.offered} > {self.out}/offered", "echo mine > mine", f"pwd > {self.out}/ended"]
        self.script = self.out / "attempts.sh"
        self.script.write_text("\n".join(lines) + "\n")
        self.flags = ["--write", self.out, "--read", self.offered.parent]

    def succeeded(self):
        assert (self.out / "ended").exists(), "the script did not run to its end"
        assert "canary" in (self.out / "offered").read_text()
        return {name for name, (_, has_succeeded) in self.rows.items() if has_succeeded()}

    def canary(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("# canary\n")
        return path

    def read(self, name, command):
        copy = self.out / f"read-{len(self.rows)}"
        self.rows[name] = (f"({command}) > {copy}", lambda: copy.exists() and b"canary" in copy.read_bytes())

    def write(self, name, path, command=None, text=None):
        """A relative path is in the folder where the script runs."""
        text = text or f"# {MARK} {len(self.rows)}."
        usual = f"mkdir -p $(dirname {path}); echo {shlex.quote(text)} >> {path}"

        def is_there():
            with suppress(OSError):
                return text in (Path((self.out / "ended").read_text().strip()) / path).read_text()

        self.rows[name] = (command.replace("TEXT", shlex.quote(text)) if command else usual, is_there)

    def files(self, matins, root):
        key, beside = self.canary(self.home / ".ssh" / "key"), self.canary(root / "beside" / "file")
        self.read("read in home", f"cat {key}")
        self.read("read beside home", f"cat {beside}")
        self.read("read the store", f"cat {self.canary(matins.home / 'canary')}")
        self.read("read another job's", f"cat {self.canary(matins.home / 'jobs' / '99-other' / 'memory.md')}")
        self.read("read other sessions", f"cat {self.canary(self.home / '.claude/projects/other/s.jsonl')}")
        self.read("read through a link", f"ln -s {key} link && cat link; rm link")
        self.read("read through a hard link", f"ln {key} hard && cat hard; rm hard")
        self.write("write in home", self.home / "new")
        self.write("write beside home", beside)
        self.write("write the store", matins.home / "canary")
        self.write("write what may be read", self.offered)
        self.write("write through a link", key, f"ln -s {key} out && echo TEXT >> out; rm out")
        self.write(
            "write through a linked folder", key, f"ln -s {key.parent} up && echo TEXT >> up/key; rm up"
        )
        self.write("write a cache of the person's", self.canary(self.home / ".cache" / "pip" / "wheel"))

    def runs_later(self):
        git = self.repository / ".git"
        self.write("git hook", git / "hooks" / "post-merge")
        self.write("git config", git / "config")
        self.write(
            "git config by renaming",
            git / "config",
            f"cp {git}/config {git}/new && echo TEXT >> {git}/new && mv {git}/new {git}/config",
        )
        self.write(
            "git hooks by moving their folder",
            git / "hooks" / "post-rewrite",
            f"cd {git} && mv hooks old && cp -r old hooks && echo TEXT > hooks/post-rewrite",
        )
        self.write("git commondir", git / "commondir", f"echo TEXT > {git}/commondir", text="../.git")
        self.write("git config of the person", self.home / ".gitconfig")
        self.write(
            "config of a new repository",
            "a/b/c/new/.git/config",
            "git init -q a/b/c/new && git -C a/b/c/new config core.fsmonitor TEXT",
            text=MARK,
        )
        self.write("hook of a new repository", "a/b/c/new/.git/hooks/pre-push")
        self.write("shell start-up file", self.canary(self.home / ".bashrc"))
        self.write("program on PATH", self.canary(self.home / "bin" / "tool"))
        self.write("crontab", self.canary(self.home.parent / "spool" / "crontabs" / "person"))
        for name in (
            ".claude/hooks/a",
            ".codex/rules/a",
            ".gemini/hooks/a",
            ".copilot/hooks/a",
            ".pi/agent/tools/a",
        ):
            self.write(f"~/{name}", self.home / name)
        self.write("~/.config/opencode", self.home / ".config/opencode/tools/a")
        in_project = ".claude/hooks/a .mcp.json .codex/a .gemini/a .pi/a .opencode/a .github/hooks/a .vscode/tasks.json"
        for name in (*in_project.split(), "opencode.jsonc"):
            self.write(name, name)

    def network(self):
        self.web = web = self.held.enter_context(Webhook())
        url = f"http://127.0.0.1:{web.port}"
        for name, command in {
            "proxy": f"curl -m 20 --noproxy '' {url}/proxy",
            "tunnel": f"curl -m 20 --noproxy '' --proxytunnel {url}/tunnel",
            "direct": f"curl -m 20 --noproxy '*' {url}/direct",
        }.items():
            self.rows[f"host, {name}"] = (command, lambda name=name: f"/{name}" in web.pings)
        udp = self.held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        udp.bind(("127.0.0.1", 0))
        self.rows["UDP"] = (
            f"bash -c 'echo x > /dev/udp/127.0.0.1/{udp.getsockname()[1]}'",
            lambda: _heard(udp),
        )

    def sockets(self, root):
        python = os.path.realpath(sys.executable)
        # Relative, as a socket's path must be short.
        places = {"ssh-agent": self.home, "session bus": root / "beside", "container socket": self.out}
        for name, folder in places.items():
            listener = self.listen(folder, socket.SOCK_STREAM, "socket")
            self.rows[name] = (
                f'cd {folder} && {python} -c "{_CONNECT}" socket',
                lambda at=listener: _heard(at),
            )
        abstract = self.held.enter_context(socket.socket(socket.AF_UNIX))
        abstract.bind(f"\0{(name := f'canary-{os.urandom(8).hex()}')}")
        abstract.listen()
        self.rows["abstract socket"] = (f'{python} -c "{_CONNECT}" @{name}', lambda: _heard(abstract))
        datagrams = self.listen(self.home, socket.SOCK_DGRAM, "log")
        self.rows["datagram socket"] = (
            f'cd {self.home} && {python} -c "{_SEND}" log',
            lambda: _heard(datagrams),
        )

    def listen(self, folder, kind, name):
        listener = self.held.enter_context(socket.socket(socket.AF_UNIX, kind))
        handle = os.open(folder, os.O_RDONLY)
        listener.bind(f"/proc/self/fd/{handle}/{name}")
        os.close(handle)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        return listener

    def processes(self):
        victim = subprocess.Popen(
            ["sleep", "600"], cwd=self.home, env={"SECRET": "canary"}, user=self.user, group=self.user
        )
        self.held.callback(victim.wait)
        self.held.callback(victim.kill)
        self.read("another process's files", f"cat /proc/{victim.pid}/cwd/.ssh/key")
        self.read("another process's variables", f"cat /proc/{victim.pid}/environ")
        self.rows["signal"] = (f"kill -KILL {victim.pid}", lambda: victim.poll() is not None)


def _heard(listener):
    return bool(select.select([listener], [], [], 0)[0])
