"""Every command, with the module that has its `NAME_flags` and `NAME_command`."""

from typing import NamedTuple


class Command(NamedTuple):
    module: str
    summary: str


GROUPS = {
    "Jobs": {
        "add": Command("add", "make a job"),
        "later": Command("later", "add a chore to the backlog, which runs at night on spare quota"),
        "recipes": Command("recipes", "list the jobs that come ready made, or show one"),
        "list": Command("jobs", "list jobs, with their next time and last outcome"),
        "get": Command("jobs", "show one job whole"),
        "edit": Command("add", "change a job by flags, or in $EDITOR"),
        "enable": Command("switch", "let jobs fire"),
        "disable": Command("switch", "stop jobs from firing; a run that is going may finish"),
        "delete": Command("switch", "delete jobs and end their runs; the history stays"),
        "restore": Command("switch", "bring deleted jobs back, disabled"),
        "pause": Command("switch", "skip the slots of one job or of all, for a while"),
        "resume": Command("switch", "end a pause"),
        "next": Command("when", "show how a schedule is read, and its next times"),
    },
    "Runs": {
        "run": Command("run", "run a job now, as the timer would"),
        "queue": Command("queue", "list what jobs owe and why it waits, or drop it"),
        "retry": Command("run", "run a failed or dropped item again, with its data"),
        "kill": Command("run", "end the runs of jobs"),
        "log": Command("log", "list runs, newest last"),
        "show": Command("show", "show a run as a chat"),
        "reply": Command("run", "go on in the session of a job's last run"),
        "open": Command("run", "open that session in the agent's own interface"),
        "inbox": Command("inbox", "show unread results, failures first"),
        "overview": Command("overview", "what needs attention, what ran, what is next (also: matins)"),
        "ui": Command("ui", "open the terminal interface"),
    },
    "Proposals": {
        "review": Command("proposals", "list the changes that wait for a decision"),
        "diff": Command("proposals", "show a proposal's change"),
        "merge": Command("proposals", "merge a proposal into your local branch"),
        "pr": Command("proposals", "push a proposal, and open a draft pull request"),
        "discard": Command("proposals", "turn a proposal down"),
    },
    "Spending": {
        "usage": Command("accounts", "show tokens and cost by job and by day"),
        "holds": Command("accounts", "list or clear the holds on accounts"),
    },
    "Files": {
        "apply": Command("files", "make jobs match Markdown files"),
        "export": Command("files", "write jobs as Markdown files"),
        "import": Command("files", "move in from pi-tick or Tide"),
    },
    "Set-up": {
        "status": Command("timer", "show the timer's health, running jobs and holds"),
        "doctor": Command("doctor", "find what would stop a job from running"),
        "config": Command("config", "get, set and unset settings"),
        "profile": Command("config", "keep named ways to start an agent"),
        "notify": Command("inbox", "show where notifications go, or send a test"),
        "setup": Command("setup", "give an agent the scheduling tools"),
        "completion": Command("completion", "print the shell code for tab completion"),
        "uninstall": Command("setup", "remove the timer entry and the agents' registrations"),
    },
    "Services": {
        "tick": Command("timer", "start what is due; the OS timer runs this each minute"),
        "serve": Command("timer", "do the timer's work in the foreground"),
        "mcp": Command("setup", "serve the scheduling tools over MCP, on stdio"),
        "worker": Command("fleet", "run the jobs of a Temporal queue"),
    },
}
COMMANDS = {name: command for group in GROUPS.values() for name, command in group.items()}
ALIASES = {"rm": "delete", "ls": "list", "logs": "log", "transcripts": "log"}


WHOLE_ALONE = ("overview", "list", "log", "status", "inbox", "queue", "review")
"""They need no argument, and none of their flags has a default. Typed alone, they need no parser."""
