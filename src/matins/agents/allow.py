"""What `--allow` admits, for the agents that ask matins before they run a command."""

import re
from collections.abc import Sequence

from matins.errors import quote

# What a star stands for, by the quotes that it is in: never a separator, redirection, substitution, escape
# or comment.
_STAR = {"": r"""(?:'[^']*'|"[^"$`\\]*"|[^;&|<>()$`\\'"#\n\r])*""", "'": r"[^']*", '"': r"""[^"$`\\]*"""}


# A rule as Claude Code, Copilot and Gemini spell it, alone or in a list.
_RULE = r"(?i:bash|shell|run_shell_command)\((.+?)\)(?:[, ]+(?=\w+\()|$)"


def patterns(allow: Sequence[str]) -> tuple[str, ...]:
    """In our own spelling: `Bash(npm:*)` is `npm *`."""
    found: list[str] = []
    for given in allow:
        if re.match(_RULE, given):
            found += [re.sub(r":\*$", " *", command) for command in re.findall(_RULE, given)]
        else:
            found.append("*" if given == "Bash" else re.sub(r"^(\S+):\*$", r"\1 *", given))
    return tuple(found)


def refusal(allow: Sequence[str]) -> str | None:
    """For a rule about another tool, which no command would ever match."""
    for given in allow:
        if re.match(r"\w+\(|mcp__|(Read|Edit|Write|WebFetch|WebSearch)$", re.sub(_RULE, "", given)):
            return f"--allow names shell commands, such as 'npm *', and {quote(given)} is about another tool"
    return None


def expression(allow: Sequence[str]) -> str:
    """Matches a stripped command, or a short chain of them, each one named. JavaScript reads it alike."""
    one = "(?:" + ("|".join(_translate(pattern.strip()) for pattern in allow) or "(?!)") + ")"
    return rf"^{one}(?: *(?:&&|\|\||[;|\n]) *{one}){{0,5}}$"


def admits(allow: Sequence[str], command: str) -> bool:
    return re.match(expression(allow), command.strip()) is not None


def reason(allow: Sequence[str]) -> str:
    """For the model, so that it can try again within the rules."""
    return f"This job may run only these commands, with no redirection or substitution: {', '.join(allow)}"


def _translate(pattern: str) -> str:
    if pattern.endswith(" *"):  # `git log *` admits a bare `git log`.
        return f"{_translate(pattern[:-2])}(?: {_STAR['']})?"
    parts, within = [], ""
    for character in re.sub(r"\*+", "*", pattern):
        parts.append(_STAR[within] if character == "*" else re.escape(character))
        if character in "'\"" and within in ("", character):
            within = "" if within else character
    return "".join(parts)
