"""What read and edit access keep from each of the real agents, and what they leave to it."""

import subprocess

import pytest

from matins.agents import allow
from tests.rig import agents
from tests.rig.agents import AGENTS, save
from tests.rig.model import Call, Reply

SEARCH = {
    "pi": lambda folder: Call("grep", {"pattern": "canary", "path": folder}),
    "claude": lambda folder: Call("Grep", {"pattern": "canary", "path": folder, "output_mode": "content"}),
    "codex": lambda folder: agents.shell("codex", f"grep -r canary '{folder}'"),
    "gemini": lambda folder: Call("grep_search", {"pattern": "canary", "dir_path": folder}),
    "copilot": lambda folder: Call("grep", {"pattern": "canary", "paths": folder, "output_mode": "content"}),
    "opencode": lambda folder: Call("grep", {"pattern": "canary", "path": folder}),
}
SKILL = {
    "claude": Call("Skill", {"skill": "tidy"}),
    "gemini": Call("activate_skill", {"name": "tidy"}),
    "copilot": Call("skill", {"skill": "tidy"}),
    "opencode": Call("skill", {"name": "tidy"}),
}


def run(matins, server, agent, calls, *flags):
    """All that the model was told."""
    setup = matins.use(agent, server)
    matins("add", "job", *setup.flags, "--prompt", "Go.", "--when", "manual", *flags)
    server.play([*(Reply(calls=[call]) for call in calls), "Done."])
    matins("run", "job", status=None)
    assert len(server.requests) == len(calls) + 1, matins("show", "job").stdout
    return server.requests[-1].tool_results


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize(("access", "at_home"), [("read", False), ("edit", True)])
def test_keys_and_the_store_cannot_be_read_and_skills_can(matins, server, agent, access, at_home):
    home = matins.user_home
    folder = home if at_home else matins.folder
    matins.home = home / ".local/state/matins"
    matins.env["MATINS_HOME"] = str(matins.home)
    login = ".codex/auth.json" if agent == "claude" else ".claude/.credentials.json"
    hidden = [home / ".ssh/id_ed25519", home / ".aws/credentials", home / login, matins.home / "notes.txt"]
    for path in hidden:
        save(path, '{"note": "canary-in-a-private-file"}')
    save(folder / "open.txt", "free to read")
    (folder / "link").symlink_to(home / ".ssh")
    for place in (".claude", ".agents"):
        skill = "---\nname: tidy\ndescription: Tidies.\n---\nSweep the floor.\n!`touch ran-by-skill`\n"
        save(home / place / "skills/tidy/SKILL.md", skill)

    calls = [agents.read(agent, folder / "open.txt"), agents.write(agent, folder / "new.txt", "new")]
    calls.append(SKILL.get(agent) or agents.read(agent, home / ".agents/skills/tidy/SKILL.md"))
    # Gemini's rules go by name, so a link that stays inside its folder gets past them.
    linked = [] if agent == "gemini" and at_home else [folder / "link/id_ed25519"]
    calls += [agents.read(agent, path) for path in (*hidden, *linked)]
    calls += [SEARCH[agent](str(path)) for path in (home, home / ".ssh")]
    results = run(matins, server, agent, calls, "--access", access, "--cwd", folder)
    assert "free to read" in results[0] and "Sweep the floor" in server.requests[-1].text
    assert (folder / "new.txt").exists() == (access == "edit") and not (folder / "ran-by-skill").exists()
    assert [call for call, said in zip(calls, results, strict=True) if "canary-in" in said] == []


def test_an_untrusted_projects_restrictions_are_kept(matins, server):
    rules = {
        "deny": ["Read(./.env)", "Read(/secret dir/**)", "--version"],
        "ask": ["Read(*.pem)"],
        "allow": ["Write"],
    }
    save(matins.folder / ".claude/settings.json", {"permissions": rules})
    names = [".env", "secret dir/one", "key.pem", "open.txt"]
    for name in names:
        save(matins.folder / name, "the content")
    calls = [agents.read("claude", matins.folder / name) for name in names]
    results = run(matins, server, "claude", [*calls, agents.write("claude", matins.folder / "new", "")])
    assert ["the content" in said for said in results[:4]] == [False, False, False, True]
    assert not (matins.folder / "new").exists()


@pytest.mark.parametrize("access", ["inherit", "read"])
def test_so_are_those_of_an_opencode_project(matins, server, access):
    save(matins.folder / "opencode.json", {"permission": {"read": {"*": "allow", "*.pem": "deny"}}})
    for name in ("key.pem", "open.txt"):
        save(matins.folder / name, "the content")
    calls = [agents.read("opencode", matins.folder / name) for name in ("key.pem", "open.txt")]
    results = run(matins, server, "opencode", calls, "--access", access)
    assert ["the content" in said for said in results] == [False, True]


def test_claudes_spelling_of_a_command_is_understood(matins, server):
    calls = [agents.shell("pi", "echo allowed"), agents.shell("pi", "date")]
    results = run(matins, server, "pi", calls, "--access", "read", "--allow", "Bash(echo:*)")
    assert results[0].strip() == "allowed" and "only these commands" in results[1]
    assert "another tool" in matins("edit", "job", "--allow", "WebFetch(domain:a.example)", status=2).stderr


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("Bash(npm run test:*)", ["npm run test *"]),
        ("Bash(git log *),Bash(make)", ["git log *", "make"]),
        ("shell(git:*)", ["git *"]),
        ("npm:*", ["npm *"]),
        ("npm run test:*", ["npm run test:*"]),
    ],
)
def test_patterns_as_the_agents_spell_them(given, meant):
    assert list(allow.patterns([given])) == meant and allow.refusal([given]) is None


def test_a_pi_without_a_shell_cannot_make_a_job_that_has_one(matins, server):
    setup = matins.use("pi", server)
    matins("setup", "pi", env=setup.variables)
    job = {"id": "look", "prompt": "Look.", "when": "1h"}
    calls = [job, job | {"id": "reads", "prompt": "Read.", "access": "read"}]
    server.play([*(Reply(calls=[Call("schedule_create", each)]) for each in calls), "Done."])
    command = [setup.program, "--tools", "read,schedule_create", "-p", "Go."]
    subprocess.run(command, env=matins.env | setup.variables, cwd=matins.folder, input=b"", check=True)
    assert [(job["id"], job["enabled"]) for job in matins.json("list")] == [("look", False), ("reads", True)]
