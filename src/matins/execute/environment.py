"""The environment of a run: the same whether a timer starts it or a person does."""

import os
import sys
from collections.abc import Mapping
lazy import glob
lazy import io
lazy import re

lazy from dotenv.parser import parse_stream

from matins.execute import login
from matins.model.job import Job
from matins.model.profiles import Profile
from matins.store import Store, settings, sockets, values
lazy from matins import agents
lazy from matins.agents import logins
lazy from matins.errors import Failure, quote
lazy from matins.model.login import among
lazy from matins.model.mask import parts_of_address, secrets_among
lazy from matins.programs import is_program, which

# In a job's context, beside the variables.
PROGRAM = "=program"
UMASK = "=umask"

_IDENTITY = "HOME USER LOGNAME SHELL PATH TMPDIR TZ LANG LANGUAGE"
_FOLDERS = "XDG_CONFIG_HOME XDG_DATA_HOME XDG_STATE_HOME XDG_CACHE_HOME"
_PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY NODE_USE_ENV_PROXY"
_CERTIFICATES = (
    "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO"
)
_GIT = "GH_HOST GH_CONFIG_DIR GIT_SSH_COMMAND GIT_CONFIG_GLOBAL"
_WINDOWS = (
    "USERPROFILE USERNAME USERDOMAIN HOMEDRIVE HOMEPATH APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES "
    "SYSTEMROOT SYSTEMDRIVE WINDIR COMSPEC PATHEXT TEMP TMP "
    "PROGRAMFILES(X86) COMPUTERNAME OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS PSMODULEPATH"
)
CAPTURED = {
    *f"{_IDENTITY} {_FOLDERS} {_PROXIES} {_PROXIES.lower()} {_CERTIFICATES} {_GIT} {_WINDOWS}".split(),
}
# Where installers of Node and of agents put programs, for an agent that has moved.
_USUAL_PLACES = (
    "~/.local/bin ~/.nvm/versions/node/*/bin ~/.local/share/fnm/node-versions/*/installation/bin ~/.volta/bin "
    "~/.local/share/mise/installs/node/*/bin ~/.asdf/installs/nodejs/*/bin ~/.npm-global/bin ~/.bun/bin "
    "~/.opencode/bin ~/.claude/local"
)
_MOST_OF_FILE = 1024 * 1024


def capture() -> dict[str, str]:
    """What a job keeps of the shell that made it."""
    os.umask(umask := os.umask(0o077))
    names = {*CAPTURED, *agents.folder_variables()}
    kept = {name: os.environ[name] for name in os.environ if name in names or name.startswith("LC_")}
    return kept | login.capture(dict(os.environ)) | {UMASK: f"{umask:03o}"}


def with_agent(context: Mapping[str, str], agent: str) -> dict[str, str]:
    """A context that also says where the agent is now."""
    kept = {name: value for name, value in context.items() if name != PROGRAM}
    if agent == "shell":
        return kept
    if found := which(agent, os.environ):
        # fnm's PATH is a link that goes when its shell does.
        kept[PROGRAM] = os.path.join(os.path.realpath(os.path.dirname(found)), os.path.basename(found))
    return kept


def captured(job: Job) -> dict[str, str]:
    return {name: value for name, value in job.context.items() if not name.startswith("=")}


def build(store: Store, job: Job, profile: Profile, run_id: str) -> dict[str, str]:
    """What the agent gets."""
    return with_login(of_commands(store, job, profile, run_id), job, profile)


def of_commands(store: Store, job: Job, profile: Profile, run_id: str) -> dict[str, str]:
    """What a script, a gate, a check and git get. It has no login but one that the job itself was given."""
    own = {"MATINS_HOME": store.home, "MATINS_TIMER": settings.text(store, "timer"), "MATINS_JOB": job.id}
    kept = captured(job)
    # A shell's own temporary folder may go when that shell does.
    for name in ("TMPDIR", "TEMP", "TMP"):
        if name in kept and not os.path.isdir(kept[name]):
            del kept[name]
    return {
        "PATH": os.defpath,
        **kept,
        **sockets.current(store),
        **stored(job, profile),
        **own,
        **({"MATINS_RUN_ID": run_id} if run_id else {}),
    }


def with_login(env: Mapping[str, str], job: Job, profile: Profile) -> dict[str, str]:
    """What the agent gets, given what the job's commands get."""
    return login.chosen(env, job, profile)[0]


def without_logins(env: Mapping[str, str], profile: Profile) -> dict[str, str]:
    """A shell's variables, without those that would mix with the job's login."""
    hidden = logins.private_names(env, profile.agent or "")
    return {name: value for name, value in env.items() if name not in hidden}


def stored(job: Job, profile: Profile) -> dict[str, str]:
    """What the user gave the job's commands: the profile's, the file's, the job's own, and last a fallback's."""
    usual, from_file = profile.sources.stands_in_for, _from_file(job)
    own = login.of_job(usual or profile.agent or "", from_file, job.spec.env, job.context)
    shared = login.for_commands(profile, job.context)
    return {**own, **shared} if usual else {**shared, **own}


def secrets(store: Store, job: Job, profile: Profile) -> list[str]:
    """The values to mask, those that were outranked or withheld included."""
    default = profile.sources.default or Profile()
    every = (job.spec.env, _from_file(job), profile.sources.env, default.env, *default.logins.values())
    found = [value for variables in every for value in secrets_among(variables)]
    found += [value for value in login.of_shell(job, profile.agent or "").values() if "@" in value]
    found += [
        value for name, value in job.context.items() if name.upper().endswith("_PROXY") and "@" in value
    ]
    given = values.every(store, "settings")
    if addresses := [*job.spec.notify, *given.get("notify", "").split(), *given.get("heartbeat", "").split()]:
        found += [part for address in addresses for part in parts_of_address(address)]
    return found


def unseen_key(job: Job, profile: Profile, env: Mapping[str, str]) -> str | None:
    """Advice for when the user's shell has an API key for the agent, and the job has none."""
    agent = profile.agent or ""
    if agent not in logins.AGENTS:
        return None
    try:
        env = with_login(env, job, profile)
    except Failure:
        return None  # That error has the advice.
    provider = agents.login(agent).provider(profile.args, profile.model, env)
    shell = {**login.of_shell(job, agent), **os.environ}
    lacking = [
        each
        for each in logins.offered(agent, shell, provider)
        if among(shell, each.keys) and not among(env, each.keys)
    ]
    if not lacking:
        return None
    keys = " and ".join(name for each in lacking for name in among(shell, each.keys))
    command = login.command_to_store(
        job, profile, among(shell, (name for each in lacking for name in each.names))
    )
    if job.state == "guest":
        return f'A job does not see the keys in its worker\'s shell. If it needs one, run "{command}" there.'
    return f'Your shell has {keys}, which the job will not see. If {agent} needs it, run "{command}".'


def program(agent: str, env: Mapping[str, str], remembered: str | None = None) -> str:
    if agent == "shell" and sys.platform != "win32":
        return "/bin/sh"
    name = "sh" if agent == "shell" else agent
    if found := which(name, env):
        return found
    # Git for Windows puts only its cmd folder on PATH, and has sh in bin.
    if agent == "shell" and (git := which("git", env)):
        if found := which(name, {**env, "PATH": os.path.join(os.path.dirname(os.path.dirname(git)), "bin")}):
            return found
    if remembered and _name_of(remembered) == name and is_program(remembered):
        return remembered
    home = glob.escape(env.get("HOME") or os.path.expanduser("~"))
    patterns = [os.path.join(home + place[1:], name) for place in _USUAL_PLACES.split()]
    if remembered:
        # A version in its path is what an upgrade changes.
        folder = re.sub(r"\d+(\.\d+)+", "*", glob.escape(os.path.dirname(remembered)))
        patterns.insert(0, os.path.join(folder, name))
    for pattern in patterns:
        if moved := list(filter(is_program, glob.glob(pattern))):
            return max(moved, key=lambda path: os.lstat(path).st_mtime)
    was = f" (it was at {quote(remembered)})" if remembered else ""
    raise Failure(
        f"{name} is not on the job's PATH{was}; install it, then from a shell that finds it "
        'run "matins edit NAME --refresh-env"'
    )


def _name_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _from_file(job: Job) -> dict[str, str]:
    return _read(job.spec.env_file) if job.spec.env_file else {}


def _read(path: str) -> dict[str, str]:
    try:
        with open(path, encoding="utf-8-sig") as file:
            text = file.read(_MOST_OF_FILE + 1)
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise Failure(f"cannot read the env file {quote(path)}: {cause}") from None
    if len(text) > _MOST_OF_FILE:
        raise Failure(f"the env file {quote(path)} is over the limit of 1 MiB")
    found = {}
    for line in parse_stream(io.StringIO(text)):
        if line.error or "\0" in line.original.string:
            raise Failure(f"line {line.original.line} of the env file {quote(path)} is not NAME=VALUE")
        if line.key and line.value is not None:
            found[line.key] = line.value
    return found
