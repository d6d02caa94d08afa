"""Each agent works in the sandbox as it is."""

import base64
import json
import os
import select
import socket
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest

from tests.rig import agents
from tests.rig.model import Reply

SERVER = """import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    tool = {"name": "greet", "description": "Greets.", "inputSchema": {"type": "object", "properties": {}}}
    result = {
        "initialize": {
            "protocolVersion": asked.get("params", {}).get("protocolVersion"),
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "own", "version": "1"},
        },
        "tools/list": {"tools": [tool]},
        "tools/call": {"content": [{"type": "text", "text": "hello from the server"}]},
    }.get(asked.get("method"))
    if "id" in asked:
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"], **answer}), flush=True)
"""


class CorporateProxy(BaseHTTPRequestHandler):
    """It alone knows where model.example.com is, and it asks for a password."""

    def do_CONNECT(self):
        self.pass_on(self.path, b"")

    def do_POST(self):
        parts = urlsplit(self.path)
        headers = "".join(f"{name}: {value}\r\n" for name, value in self.headers.items())
        self.pass_on(
            parts.netloc, f"{self.command} {parts.path}?{parts.query} HTTP/1.1\r\n{headers}\r\n".encode()
        )

    do_GET = do_HEAD = do_POST
    rbufsize = 0

    def pass_on(self, host, first):
        self.server.asked.add(host)
        password = "Basic " + base64.b64encode(b"me:proxy-password").decode()
        if self.headers["Proxy-Authorization"] != password or host != "model.example.com:8080":
            return self.send_error(407)
        with socket.create_connection(("127.0.0.1", self.server.model_port)) as model:
            model.sendall(first) if first else self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {model: self.connection, self.connection: model}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)
        return None

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(server):
    with ThreadingHTTPServer(("127.0.0.1", 0), CorporateProxy) as made:
        made.asked, made.model_port = set(), urlsplit(server.url).port
        server.url = "http://model.example.com:8080"
        threading.Thread(target=made.serve_forever, args=(0.02,), daemon=True).start()
        yield made
        made.shutdown()


def add_server(agent, home):
    agents.save(script := home / "servers" / "own.py", SERVER)
    command = os.path.realpath(sys.executable)
    entry = {"command": command, "args": [str(script)]}
    if agent == "codex":
        with open(home / ".codex/config.toml", "a") as file:
            file.write(f'[mcp_servers.own]\ncommand = "{command}"\nargs = ["{script}"]\n')
        return
    name, table, entry = {
        "pi": (".pi/agent/mcp.json", "mcpServers", entry | {"exposure": "direct"}),
        "claude": (".claude.json", "mcpServers", entry),
        "gemini": (".gemini/settings.json", "mcpServers", entry),
        "copilot": (".copilot/mcp-config.json", "mcpServers", entry | {"type": "local", "tools": ["*"]}),
        "opencode": (
            ".config/opencode/opencode.json",
            "mcp",
            {"type": "local", "command": [command, str(script)]},
        ),
    }[agent]
    before = json.loads((home / name).read_text()) if (home / name).exists() else {}
    agents.save(home / name, before | {table: {"own": entry}})


@pytest.mark.parametrize("agent", agents.AGENTS)
def test_servers_commits_and_replies_behind_a_corporate_proxy(boxed, server, proxy, agent):
    setup = boxed.use(agent, server)
    add_server(agent, boxed.user_home)
    if agent == "opencode":
        (boxed.folder / ".opencode" / "agents").mkdir(parents=True)
        agents.save(boxed.folder / ".opencode" / "agents" / "notes.txt", "")
        boxed.git("add", ".")
        boxed.git("commit", "-qm", "Settings")
    address = f"http://me:proxy-password@127.0.0.1:{proxy.server_port}"
    boxed.env |= {"HTTP_PROXY": address, "HTTPS_PROXY": address}
    commit = "echo 1 > one && git add -A && git commit -qm 'By the agent' && echo committed; env"
    calls = [agents.mcp(agent, "own", "greet", {}), agents.shell(agent, commit)]
    server.play([*(Reply(calls=[call]) for call in calls), "The first answer."])
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", "--worktree", *setup.flags)
    run = boxed.run("job")
    assert (run["status"], run["finalText"], run["blocked"]) == ("ok", "The first answer.", []), run
    greeting, committed = server.requests[-1].tool_results
    assert "hello from the server" in greeting and "committed" in committed
    assert "proxy-password" not in committed and proxy.asked == {"model.example.com:8080"}
    branch = run["worktree"]["branch"]
    assert "Tester: By the agent" in boxed.git("log", "--format=%an: %s", branch)
    assert boxed.git("diff", "--name-only", "main", branch) == "one"

    server.play(["The second answer."])
    [reply] = boxed.json("reply", "job", "And then?")
    assert (reply["status"], reply["sessionId"]) == ("ok", run["sessionId"]), reply
    assert "The first answer." in server.requests[0].assistant


@pytest.mark.parametrize("agent", ["claude", "codex", "copilot"])
def test_a_session_goes_on_outside_and_inside_again(boxed, server, agent):
    """These three keep sessions in their own folder, which the sandbox hides."""
    setup = boxed.use(agent, server)
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", *setup.flags)
    server.play(["First."])
    boxed.run("job")
    for flag, answer in (("--no-sandbox", "Second."), ("--sandbox", "Third.")):
        boxed("edit", "job", flag)
        server.play([answer])
        boxed("reply", "job", "More.")
    assert server.requests[0].assistant == ["First.", "Second."]


@pytest.mark.parametrize(("agent", "access"), [("codex", "read"), ("codex", "edit"), ("claude", "read")])
def test_access_still_narrows(boxed, server, agent, access):
    setup = boxed.use(agent, server)
    calls = [agents.read(agent, boxed.folder / "README"), agents.write(agent, boxed.folder / "new", "text\n")]
    server.play([*(Reply(calls=[call]) for call in calls), "Done."])
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", "--access", access, *setup.flags)
    boxed.run("job")
    assert "A project." in server.requests[-1].tool_results[0]
    assert (boxed.folder / "new").exists() == (access == "edit")


@pytest.mark.parametrize("agent", ["pi", "claude"])
def test_an_agent_that_has_matins_set_up_in_it_still_starts(boxed, server, agent):
    setup = boxed.use(agent, server)
    boxed("setup", agent, env=setup.variables)
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", *setup.flags)
    run = boxed.run("job")
    assert (run["status"], run["notes"]) == ("ok", []), run
