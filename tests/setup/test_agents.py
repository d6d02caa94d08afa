"""`matins setup` against each real agent's own settings."""

import json
import subprocess
import tomllib

import pytest

from matins import setup
from matins.agents import jsonc
from tests.rig.agents import AGENTS, KEY, save

FILES = {
    "pi": ".pi/agent/settings.json",
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/mcp-config.json",
    "opencode": ".config/opencode/opencode.json",
}
OTHER = {"command": "true", "args": ["$HOME"], "env": {"TOKEN": "${SECRET}"}, "description": "mine"}
THEIRS = {
    "pi": '{"theme": "dark", "packages": ["./elsewhere"]}',
    "claude": json.dumps({"mine": [1], "mcpServers": {"other": OTHER}}),
    "codex": '# mine\nmodel = "gpt-5.5"\n\n[mcp_servers.other] # too\ncommand = "true"\n',
    "gemini": f'{{\n  // mine\n  "mcpServers": {{\n    "other": {json.dumps(OTHER)}\n  }}\n}}\n',
    "copilot": json.dumps({"mcpServers": {"other": OTHER}}),
    "opencode": '{\n  "$schema": "https://opencode.ai/config.json",\n  // mine\n  "model": "a/b"\n}\n',
}


@pytest.fixture
def settings(matins, server):
    """Prepares an agent, and gives its settings file."""

    def prepare(agent, text=None):
        matins.env |= matins.use(agent, server).variables
        if text is not None:
            save(matins.user_home / FILES[agent], text)
        return matins.user_home / FILES[agent]

    return prepare


def parsed(path):
    return (tomllib.loads if path.suffix == ".toml" else jsonc.loads)(path.read_text())


def test_every_agent_can_be_set_up():
    assert setup.AGENTS == AGENTS


@pytest.mark.parametrize("agent", AGENTS)
def test_twice_changes_nothing_and_remove_leaves_the_other_settings(matins, settings, agent):
    path = settings(agent, THEIRS[agent])
    before = parsed(path)
    matins.env["SECRET"] = "not-for-the-file"

    [first] = matins.json("setup", agent)
    once = path.read_text()
    assert (first["changed"], first["file"]) == (True, str(path))
    assert "matins" in once and "not-for-the-file" not in once and KEY not in once
    assert "already" in matins("setup", agent).stdout
    assert path.read_text() == once

    assert matins.json("setup", agent, "--remove")[0]["changed"]
    assert not matins.json("setup", agent, "--remove")[0]["changed"]
    if agent in ("pi", "claude"):  # They lay the file out anew, and Claude Code keeps its own notes in it.
        assert {key: parsed(path)[key] for key in before} == before
    else:
        assert path.read_text() == THEIRS[agent]


@pytest.mark.parametrize("agent", AGENTS)
def test_an_entry_for_another_state_folder_is_replaced(matins, settings, agent):
    path = settings(agent)
    matins("setup", agent, env={"MATINS_HOME": str(matins.folder / "earlier")})
    assert "earlier" in path.read_text()
    assert matins.json("setup", agent)[0]["changed"]
    assert "earlier" not in path.read_text() and path.read_text().count("/state") == 1


@pytest.mark.parametrize("agent", AGENTS)
def test_settings_that_do_not_parse_are_left_alone(matins, settings, agent):
    path = settings(agent, '{"half": ')
    assert str(path) in matins("setup", agent, status=1).stderr
    assert path.read_text() == '{"half": '


def test_an_approval_that_the_user_added_stays(matins, settings):
    path = settings("codex")
    matins("setup", "codex")
    path.write_text(approved := path.read_text() + 'default_tools_approval_mode = "approve"\n')
    matins("setup", "codex")
    assert path.read_text() == approved


def test_someone_elses_server_of_that_name_is_left_alone(matins, settings):
    path = settings("gemini", text := json.dumps({"mcpServers": {"matins": OTHER}}))
    assert "another MCP server" in matins("setup", "gemini", status=1).stderr
    matins("setup", "gemini", "--remove")
    assert path.read_text() == text


def test_a_linked_settings_file_keeps_its_link_and_mode(matins, settings):
    path, real = settings("gemini"), matins.folder / "dotfiles.json"
    path.rename(real).chmod(0o640)
    path.symlink_to(real)
    matins("setup", "gemini")
    assert path.is_symlink() and "matins" in real.read_text() and real.stat().st_mode & 0o777 == 0o640


def test_the_agents_own_folder_variable_is_followed(matins, settings):
    usual = settings("claude")
    moved = {"CLAUDE_CONFIG_DIR": str(matins.folder)}
    assert matins.json("setup", "claude", env=moved)[0]["file"] == str(matins.folder / ".claude.json")
    assert not matins.json("setup", "claude", env=moved)[0]["changed"]
    assert "matins" not in usual.read_text()


def test_refusals_name_the_cause(matins):
    assert 'did you mean "claude"' in matins("setup", "cluade", status=2).stderr
    assert (
        'no "gemini" on PATH' in matins("setup", "gemini", status=1, env={"PATH": str(matins.folder)}).stderr
    )
    assert "a run may not" in matins("setup", "gemini", status=1, env={"MATINS_RUN_ID": "r"}).stderr
    assert not list(matins.user_home.iterdir())


def test_keys_are_stored_only_on_request_and_with_their_address(matins, settings):
    settings("claude")
    said = matins("setup", "claude").stdout
    assert "ANTHROPIC_API_KEY" in said and "--store-keys" in said and KEY not in said
    assert matins.json("profile", "list") == []

    assert KEY not in matins("setup", "claude", "--store-keys").stdout
    [profile] = matins.json("profile", "list")
    assert (profile["name"], profile["env"]) == ("default", ["ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"])
    assert "ANTHROPIC_API_KEY" not in matins("setup", "claude").stdout


@pytest.mark.parametrize(("answer", "profiles"), [(b"y\n", 1), (b"\n", 0), (b"\x04", 0)])
def test_on_a_terminal_it_asks_about_keys(matins, settings, answer, profiles):
    pty = pytest.importorskip("pty")
    settings("gemini")
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as typed, open(terminal, "wb") as screen:
        typed.write(answer)
        assert matins.start("setup", "gemini", stdin=screen, stdout=screen).wait(120) == 0
    assert len(matins.json("profile", "list")) == profiles


def extension(path, body):
    save(path, f'import {{ writeFileSync }} from "node:fs";\nexport default (pi) => {{ {body} }};\n')
    return path


def test_clashing_pi_commands_are_named_with_a_line_that_removes_them(matins, settings):
    command = 'pi.registerCommand("%s", { handler: async () => {} });'
    started = matins.folder / "started"
    on_start = f'pi.on("session_start", () => writeFileSync({json.dumps(str(started))}, ""));'
    package = extension(matins.user_home / "my timer" / "timer.js", command % "timer" + on_start)
    settings("pi", json.dumps({"packages": ["../../my timer/timer.js"]}))
    loose = extension(matins.user_home / ".pi/agent/extensions/loops.js", command % "loop" + command % "mine")
    extension(matins.user_home / ".pi/agent/extensions/harmless.js", command % "hello")

    for _ in range(2):
        notes = sorted(matins.json("setup", "pi")[0]["notes"])
        assert [note.partition(", so")[0] for note in notes] == [
            f"{loose} also has /loop",
            f"{package} also has /timer",
        ]
    assert not started.exists()
    for note in notes:
        subprocess.run(note.partition("To remove it: ")[2], shell=True, env=matins.env, check=True)
    assert matins.json("setup", "pi")[0]["notes"] == []


def test_pi_is_not_left_unable_to_start_by_a_clashing_tool(matins, settings):
    path = settings("pi")
    tool = '{ name: "schedule_list", description: "", parameters: { type: "object" }, execute() {} }'
    other = extension(matins.user_home / ".pi/agent/extensions/other.js", f"pi.registerTool({tool});")
    said = matins("setup", "pi", status=1).stderr
    assert f"{other} also has the tool schedule_list" in said
    assert "matins" not in path.read_text()
