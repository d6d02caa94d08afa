"""The environment of a run: the same whether a timer starts it or a person does."""

import os
import sys
from collections.abc import Mapping

from matins import agents
from matins.errors import Failure, quote
from matins.model.job import Job
from matins.model.profiles import Profile
from matins.programs import is_program, which
from matins.store import Store, settings, sockets, values

# In a job's context, beside the variables.
PROGRAM = "=program"
KEYS_IN_SHELL = "=keys"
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
    return kept | {UMASK: f"{umask:03o}"}


def with_agent(context: Mapping[str, str], agent: str) -> dict[str, str]:
    """A context that also says where the agent is now, and which of its keys this shell has."""
    kept = {name: value for name, value in context.items() if name not in (PROGRAM, KEYS_IN_SHELL)}
    if agent == "shell":
        return kept
    if found := which(agent, os.environ):
        # fnm's PATH is a link that goes when its shell does.
        kept[PROGRAM] = os.path.join(os.path.realpath(os.path.dirname(found)), os.path.basename(found))
    if keys := [name for name in agents.facts(agent).keys if os.environ.get(name)]:
        kept[KEYS_IN_SHELL] = " ".join(keys)
    return kept


def captured(job: Job) -> dict[str, str]:
    return {name: value for name, value in job.context.items() if not name.startswith("=")}


def build(store: Store, job: Job, profile: Profile, run_id: str) -> dict[str, str]:
    own = {"MATINS_HOME": store.home, "MATINS_TIMER": settings.text(store, "timer"), "MATINS_JOB": job.id}
    return {
        "PATH": os.defpath,
        **captured(job),
        **sockets.current(store),
        **stored(job, profile),
        **own,
        **({"MATINS_RUN_ID": run_id} if run_id else {}),
    }


def of_commands(store: Store, job: Job, profile: Profile, run_id: str) -> dict[str, str]:
    """What a script, a gate, a check and git get."""
    return build(store, job, profile, run_id)


def with_login(env: Mapping[str, str], job: Job, profile: Profile) -> dict[str, str]:
    """What the agent gets, given what the job's commands get."""
    return dict(env)


def stored(job: Job, profile: Profile) -> dict[str, str]:
    """The variables that the user gave: the profile's, then the file's, then the job's own."""
    from_file = _read(job.spec.env_file) if job.spec.env_file else {}
    own = {name: value for name, value in profile.env.items() if name in job.spec.env}
    return {**profile.env, **from_file, **own}


def secrets(store: Store, job: Job, profile: Profile) -> list[str]:
    found = list(stored(job, profile).values())
    found += [
        value for name, value in job.context.items() if name.upper().endswith("_PROXY") and "@" in value
    ]
    given = values.every(store, "settings")
    if addresses := [*job.spec.notify, *given.get("notify", "").split(), *given.get("heartbeat", "").split()]:
        from matins.model.mask import parts_of_address

        found += [part for address in addresses for part in parts_of_address(address)]
    return found


def unseen_key(job: Job, profile: Profile, env: Mapping[str, str]) -> str | None:
    """Advice for when the user's shell has an API key for the agent, and the job has none."""
    known = agents.facts(profile.agent).keys if profile.agent else ()
    in_shell = job.context.get(KEYS_IN_SHELL, "").split()
    names = [name for name in known if (name in in_shell or os.environ.get(name)) and name not in env]
    if not names:
        return None
    flags = " ".join(f"--env {name}" for name in names)
    if job.state == "guest":
        profile_set = f"matins profile set {job.spec.profile or 'default'} {flags}"
        return (
            f'A job does not see the keys in its worker\'s shell. If it needs one, run "{profile_set}" there.'
        )
    return (
        f"Your shell has {' and '.join(names)}, which the job will not see. "
        f'If {profile.agent} needs it, run "matins edit {job.id} {flags}".'
    )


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
    import glob

    home = glob.escape(env.get("HOME") or os.path.expanduser("~"))
    patterns = [os.path.join(home + place[1:], name) for place in _USUAL_PLACES.split()]
    if remembered:
        import re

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


def _read(path: str) -> dict[str, str]:
    import io

    from dotenv.parser import parse_stream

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
