"""Forges on loopback: enough of GitHub's API for the real `gh`, and a real Gitea."""

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.rig.agents import TOOLS
from tests.rig.temporal import free_port


def _program(name):
    if not (path := TOOLS / "conda" / "bin" / name).exists():
        pytest.skip(f"{name} is not installed under .tools (.ci/run installs it)")
    return path


class GitHub:
    """gh talks plain HTTP to the host github.localhost, and this server is its proxy."""

    URL = "http://github.localhost/owner/project"

    def __init__(self):
        self.pulls, self.is_down, self.loses_answer = [], False, False
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.forge = self
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def serve(self, matins, repo):
        """Give the clone this forge's address, behind which git still finds the remote's folder."""
        repo("remote", "set-url", "origin", f"{self.URL}.git")
        repo("config", f"url.{repo.remote.path}.insteadOf", f"{self.URL}.git")
        folder = matins.user_home / "bin"
        folder.mkdir()
        (folder / "gh").symlink_to(_program("gh"))
        hosts = matins.user_home / ".config/gh/hosts.yml"
        hosts.parent.mkdir(parents=True)
        hosts.write_text("github.localhost:\n  oauth_token: dummy\n  user: tester\n")
        proxy = f"http://127.0.0.1:{self._http.server_port}"
        path = f"{folder}{os.pathsep}{matins.env['PATH']}"
        matins.env |= {"PATH": path, "HTTP_PROXY": proxy, "HTTPS_PROXY": proxy}

    def answer(self, query, variables):
        name = re.search(r"(?:query|mutation) (\w+)", query)[1]
        if name == "PullRequestCreate":
            number = len(self.pulls) + 1
            about = {
                "id": f"PR{number}",
                "number": number,
                "url": f"{self.URL}/pull/{number}",
                "state": "OPEN",
            }
            self.pulls.append(variables["input"] | about)
            return None if self.loses_answer else {"createPullRequest": {"pullRequest": about}}
        if name == "PullRequestClose":
            next(each for each in self.pulls if each["id"] == variables["input"]["pullRequestId"])[
                "state"
            ] = "CLOSED"
            return {}
        if name == "PullRequestByNumber":
            return {"repository": {"pullRequest": self.pulls[variables["pr_number"] - 1]}}
        if name in ("PullRequestList", "PullRequestForBranch"):
            head = variables.get("headBranch") or variables["headRefName"]
            found = [each for each in self.pulls if each["headRefName"] == head and each["state"] == "OPEN"]
            return {"repository": {"pullRequests": {"totalCount": len(found), "nodes": found}}}
        assert name == "RepositoryInfo", query
        about = {"id": "R1", "name": "project", "owner": {"login": "owner"}, "viewerPermission": "WRITE"}
        return {"repository": about | {"defaultBranchRef": {"name": "main"}}}

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        forge, asked = self.server.forge, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = None if forge.is_down else forge.answer(asked["query"], asked.get("variables", {}))
        body = json.dumps({"message": "Bad Gateway"} if data is None else {"data": data}).encode()
        self.send_response(502 if data is None else 200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


_GITEA_SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


class Gitea:
    """It does not run as root, so under root it is nobody's, in a folder that nobody can reach."""

    LOGIN = "tester:dummy-password"

    def __enter__(self):
        source, self._folder = _program("gitea"), Path(tempfile.mkdtemp())
        port, program, settings = free_port(), self._folder / "gitea", self._folder / "app.ini"
        self.url = f"http://127.0.0.1:{port}"
        shutil.copy(source, program)
        settings.write_text(_GITEA_SETTINGS.format(port=port))
        options = {"cwd": self._folder, "env": {"HOME": str(self._folder), "PATH": "/usr/bin:/bin"}}
        if os.geteuid() == 0:
            options["user"] = options["env"]["USER"] = "nobody"
            for path in (self._folder, settings):
                shutil.chown(path, "nobody")
        gitea = [program, "--work-path", self._folder, "--config", settings]
        name, password = self.LOGIN.split(":")
        user = ["--username", name, "--password", password, "--email", "tester@example.org"]
        for words in (["migrate"], ["admin", "user", "create", *user, "--must-change-password=false"]):
            done = subprocess.run([*gitea, *words], capture_output=True, text=True, **options)
            assert done.returncode == 0, done.stdout + done.stderr
        self._process = subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **options)
        while self._process.poll() is None:
            with suppress(OSError):
                self("version")
                return self
            time.sleep(0.1)
        raise AssertionError("gitea did not start")

    def __call__(self, path, body=None):
        login = base64.b64encode(self.LOGIN.encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        request = urllib.request.Request(
            f"{self.url}/api/v1/{path}", body and json.dumps(body).encode(), headers
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self._folder, ignore_errors=True)
