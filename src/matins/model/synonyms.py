"""Other tools' names for a job's options, so that an error can give the right flag or key."""

_BY_FLAG = {
    "when": "schedule cron crontab rrule every interval frequency in after daily hourly weekly",
    "prompt": "p message m task text instructions command cmd script",
    "prompt-file": "file",
    "cwd": "dir directory folder path workdir working-directory project repo",
    "agent": "cli backend runner engine harness",
    "effort": "thinking reasoning reasoning-effort",
    "tz": "timezone time-zone zone",
    "env": "e environment var",
    "access": "permissions permission-mode read-only readonly yolo",
    "allow": "allowed-tools allowedtools tools",
    "net": "network host",
    "timeout": "max-time time-limit",
    "retries": "retry max-retries attempts",
    "budget-run": "budget max-cost max-budget max-budget-usd",
    "notify": "webhook slack email",
    "gate": "if condition precondition",
    "check": "verify test",
    "enable": "start activate active",
    "recipe": "template",
}
SYNONYMS = {word: flag for flag, words in _BY_FLAG.items() for word in words.split()}
