"""What a command or a flag that matins does not have was probably meant to be."""

from collections.abc import Collection, Mapping
lazy import difflib

from matins.cli.commands import ALIASES, COMMANDS
from matins.errors import BadInput, quote
from matins.model.synonyms import SYNONYMS

# Other tools' words, by the commands that they may stand for. None is run: "stop" alone has three meanings.
_COMMANDS = {
    "create new make schedule register": ("add",),
    "remove del destroy unschedule erase": ("delete",),
    "stop cancel halt": ("disable", "kill", "pause"),
    "start": ("enable", "run"),
    "activate on": ("enable",),
    "deactivate off": ("disable",),
    "abort terminate": ("kill",),
    "suspend snooze skip": ("pause",),
    "unpause continue": ("resume",),
    "trigger exec execute fire now test try": ("run",),
    "rerun restart": ("run", "retry"),
    "update modify change reschedule": ("edit",),
    "set": ("config", "edit"),
    "jobs tasks schedules": ("list",),
    "ps health": ("status",),
    "info describe inspect": ("get",),
    "view cat": ("show", "get"),
    "history runs": ("log",),
    "output transcript tail watch follow result": ("show",),
    "results messages": ("inbox",),
    "cost costs spend stats budget": ("usage",),
    "check diagnose debug": ("doctor",),
    "validate": ("doctor", "next"),
    "preview when upcoming": ("next",),
    "init install": ("setup", "add"),
    "settings configure": ("config",),
    "daemon server": ("serve",),
    "tui dashboard": ("ui",),
    "sync load": ("apply",),
    "undelete undo": ("restore",),
    "accept approve": ("merge", "enable"),
    "reject": ("discard",),
    "proposals": ("review",),
    "templates examples": ("recipes",),
}


def unknown_command(word: str) -> BadInput:
    known = {each: meant for words, meant in _COMMANDS.items() for each in words.split()}
    known |= {each: (ALIASES.get(each, each),) for each in (*COMMANDS, *ALIASES)}
    meant = [name for name in _meant(word, known, COMMANDS) if name in COMMANDS]
    unknown = f"unknown {'flag' if word.startswith('-') else 'command'} {quote(word)}"
    if len(meant) > 1:
        lines = "".join(f"\n  matins {name:<8} {COMMANDS[name].summary}" for name in meant)
        return BadInput(f"{unknown}; did you mean one of these?{lines}")
    if meant:
        return BadInput(f'{unknown}; did you mean "{meant[0]}"?')
    if " " in word.strip():
        return BadInput(f"{unknown}; to make a job of it, write: matins add {quote(word)}")
    return BadInput(f'{unknown}; see "matins --help"')


def unknown_flag(command: str, word: str, value: str, flags: Collection[str]) -> BadInput:
    """`value` is the word after it, if any."""
    flag, equals, attached = word.partition("=")
    own = [each[2:] for each in flags if each.startswith("--")]
    known = {other: (name,) for other, name in SYNONYMS.items() if name in own}
    meant = _meant(flag, known | {name: (name,) for name in own}, own)
    unknown, bare = f"unknown flag {quote(flag)}", flag.lstrip("-")
    if not meant:
        return BadInput(f'{unknown}; see "matins {command} --help"')
    if meant == ("when",) and bare in ("every", "interval", "in", "after", "daily", "hourly", "weekly"):
        # The flag's own name is a part of the schedule.
        value = "" if bare.endswith("ly") else attached if equals else value
        schedule = f"{'every' if bare == 'interval' else bare} {value}".strip()
        return BadInput(f"{unknown}; did you mean --when {quote(schedule)}?")
    return BadInput(f"{unknown}; did you mean {' or '.join(quote('--' + name) for name in meant)}?")


def _meant(word: str, known: Mapping[str, tuple[str, ...]], real: Collection[str]) -> tuple[str, ...]:
    """By the word itself, as the start of real ones, or as a slip of the fingers. A loose likeness misleads."""
    word = word[:100].lower().lstrip("-").replace("_", "-")
    if word in known:
        return known[word]
    if len(word) > 2 and (longer := tuple(name for name in real if name.startswith(word))):
        return longer
    near = [name for name in known if sorted(name) == sorted(word)]
    near = near or difflib.get_close_matches(word, known, n=1, cutoff=0.8)
    return known[near[0]] if near else ()
