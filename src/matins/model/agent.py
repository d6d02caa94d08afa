"""The table of agents. Each name is that of its program, and of its folder in `matins.agents`."""

NAMES = ("pi", "claude", "codex", "gemini", "copilot", "opencode", "shell")
