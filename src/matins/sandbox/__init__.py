"""The operating system's sandbox around a run's commands, by way of srt (@anthropic-ai/sandbox-runtime).

`command.confine` wraps one command. `agent.stand_in` first gives an agent a copy of its own folder.
`rules` has what `add`, `show` and `doctor` say.
"""
