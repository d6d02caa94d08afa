"""The same trouble, set up in each agent's own way."""

import json

from tests.rig.agents import save, shell
from tests.rig.model import Reply

_ONCE = "if [ ! -e ~/hooked ]; then touch ~/hooked; echo '%s'; fi"
_PI_HOOK = """export default (pi) => {
  let done;
  pi.on("agent_end", () => {
    if (!done) pi.sendUserMessage("Run the linter.", { deliverAs: "followUp" });
    done = true;
  });
};
"""
_TOO_LONG = {
    "anthropic": "prompt is too long: 250000 tokens > 200000 maximum",
    "chat": "This model's maximum context length is 128000 tokens. However, you requested 250000 tokens.",
    "responses": "Your input exceeds the context window of this model. Please adjust your input and try again.",
    "gemini": "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
}


def add_settings(path, **more):
    save(path, (json.loads(path.read_text()) if path.exists() else {}) | more)


def stop_hook(agent, home):
    """The user's hook sends the agent back to work once, after its report. Returns arguments that it needs."""
    decision = "deny" if agent == "gemini" else "block"
    command = _ONCE % json.dumps({"decision": decision, "reason": "Run the linter."})
    hooks = [{"hooks": [{"type": "command", "command": command}]}]
    if agent == "pi":
        save(home / ".pi/agent/extensions/lint.js", _PI_HOOK)
    elif agent == "claude":
        add_settings(home / ".claude/settings.json", hooks={"Stop": hooks})
    elif agent == "codex":
        save(home / ".codex/hooks.json", {"hooks": {"Stop": hooks}})
        return ["--dangerously-bypass-hook-trust"]
    elif agent == "gemini":
        add_settings(home / ".gemini/settings.json", hooks={"AfterAgent": hooks})
    elif agent == "copilot":
        hook = {"version": 1, "hooks": {"agentStop": [{"type": "command", "bash": command}]}}
        save(home / ".copilot/hooks/lint.json", hook)
    return []


def broken_server(agent, home):
    """The user's MCP server "tracker" exits as it starts."""
    servers = {"tracker": {"command": "false", "args": []}}
    if agent == "codex":
        with (home / ".codex/config.toml").open("a") as file:
            file.write('[mcp_servers.tracker]\ncommand = "false"\n')
    elif agent == "opencode":
        local = {"tracker": {"type": "local", "command": ["false"]}}
        add_settings(home / ".config/opencode/opencode.json", mcp=local)
    else:
        files = {
            "pi": ".pi/agent/mcp.json",
            "claude": ".claude.json",
            "gemini": ".gemini/settings.json",
            "copilot": ".copilot/mcp-config.json",
        }
        add_settings(home / files[agent], mcpServers=servers)


def impatient_call(agent, command):
    """A shell call for which the model itself waits a second at most."""
    limits = {
        "pi": {"timeout": 1},
        "claude": {"timeout": 1000},
        "codex": {"yield_time_ms": 1000},
        "copilot": {"mode": "async"},
        "opencode": {"timeout": 1000},
    }
    call = shell(agent, command)
    return call._replace(arguments=call.arguments | limits.get(agent, {}))


def too_long(asked):
    """The provider's refusal of a request that is over the model's context."""
    words = _TOO_LONG[asked.dialect]
    error = {"message": words, "type": "invalid_request_error", "code": "context_length_exceeded"}
    return Reply(words, status=400, body={"error": error} if asked.dialect in ("chat", "responses") else None)


def allow_effort(agent, home):
    """Pi and OpenCode send a level only to a model that their settings say can reason."""
    if agent == "pi":
        settings = json.loads((path := home / ".pi/agent/models.json").read_text())
        settings["providers"]["mock"] |= {"api": "openai-completions"}
        settings["providers"]["mock"]["models"][0]["reasoning"] = True
        save(path, settings)
    elif agent == "opencode":
        settings = json.loads((path := home / ".config/opencode/opencode.json").read_text())
        settings["provider"]["mock"]["models"]["m1"]["variants"] = {"low": {"reasoningEffort": "low"}}
        save(path, settings)
