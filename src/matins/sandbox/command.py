"""One command, wrapped so that it runs inside the sandbox: launch.mjs starts srt, which starts inside.py."""

import json
import os
import shlex
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from subprocess import Popen

from matins import home
from matins.sandbox import git, hosts, installation, packages, paths, protection, view
from matins.sandbox.box import PRIVATE, Box, Extra, check_paths
from matins.sandbox.grants import Grants

_HERE = os.path.dirname(os.path.realpath(__file__))
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy")
# The job's other variables, such as NODE_OPTIONS, could name a file that was written inside.
_OF_LAUNCHER = (*_PROXIES, "HOME", "MATINS_HOME", "MATINS_RUN_ID")
_SOCKETS = "SSH_AUTH_SOCK DBUS_SESSION_BUS_ADDRESS DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR".split()
# srt lets every sandbox write here.
_SHARED_BY_SRT = ("/tmp/claude", "/private/tmp/claude")
_PLAN, _REPORT = "launch", "report"
_IS_LINUX = sys.platform == "linux"


class Confined:
    """The launcher, which is going. The other fields are filled when the `with` block ends."""

    def __init__(self, launcher: Popen[bytes]) -> None:
        self.launcher = launcher
        self.started = False
        """False if the sandbox could not be made. Standard error then says why."""
        self.blocked: list[str] = []
        self.set_aside: list[str] = []
        self.left: list[str] = []
        """The names of the processes that the command left behind."""


@contextmanager
def confine(
    box: Box,
    args: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    extra: Extra,
    start: Callable[[list[str], dict[str, str]], Popen[bytes]],
    private: str | None = None,
) -> Iterator[Confined]:
    """No process of the command may outlast the block. `private` is the folder of an agent's stand-in.

    `start` is given the launcher's arguments and environment. That loads srt while its plan is worked out, and does
    nothing else until the plan is written.
    """
    check_paths(box.folder, box.read, box.write, box.store, box.users_home)
    tools = installation.find(env, box.offered)
    private, plans = private or box.new_private_folder(), box.new_private_folder()
    confined = Confined(start(*_launcher(box, tools, env, os.path.join(plans, _PLAN))))
    with ExitStack() as held:
        try:
            _write_plans(box, tools, args, cwd, env, extra, private, plans, held)
        except BaseException:
            confined.launcher.kill()
            confined.launcher.communicate()
            raise
        try:
            yield confined
        finally:
            confined.set_aside = protection.end(os.path.join(plans, protection.RECORD))
            with open(os.path.join(plans, _REPORT), encoding="utf-8") as file:
                events = [json.loads(line) for line in file]
            confined.started = any("started" in event for event in events)
            confined.blocked = [event["blocked"] for event in events if "blocked" in event]
            confined.left = [name for event in events for name in event.get("left", ())]


def _write_plans(
    box: Box,
    tools: installation.Installation,
    args: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    extra: Extra,
    private: str,
    plans: str,
    held: ExitStack,
) -> None:
    """The launcher's comes last, since that starts the command."""
    inner_file, report = os.path.join(plans, "inside"), os.path.join(plans, _REPORT)
    grants = Grants(box, tools, env)
    config, temporary = os.path.join(private, "config"), home.make(box.scratch, "tmp")
    git_config = os.path.join(config, "git", "config")
    mirrors = packages.mirrors(
        box.net, box.users_home, box.env, config, list(map(os.path.realpath, box.read))
    )
    allowed = hosts.allowed(box.net, [*extra.addresses, *mirrors.addresses])
    seen = grants.view(args[0], extra, [box.scratch, plans], [home.make(box.cache), temporary, private])
    overrides = packages.cache_variables(box.cache) | mirrors.variables | hosts.proxy_variables(allowed)
    overrides |= {"PWD": cwd, "TMPDIR": temporary, "GIT_CONFIG_GLOBAL": git_config}
    overrides |= {"XDG_CONFIG_HOME": config, "XDG_STATE_HOME": home.make(private, "state")}
    inner = {
        "args": list(args),
        "cwd": cwd,
        "env": {name: value for name, value in env.items() if name not in _SOCKETS},
        "overrides": overrides,
        "links": {**(seen.links if _IS_LINUX else {}), **_config_links(box, config), **extra.links},
        "sealed": seen.sealed(box.users_home) if _IS_LINUX else [],
        "relays": hosts.on_loopback(allowed) if _IS_LINUX else {},
        "socat": tools.which("socat"),
    }
    python = [os.path.realpath(sys.executable), "-I", "-S", os.path.join(_HERE, "inside.py"), inner_file]
    record = os.path.join(plans, protection.RECORD)
    guard = protection.begin(
        grants.protected_paths(cwd),
        seen.writable,
        grants.persons_folders,
        tools.which("git"),
        record,
        held,
    )
    outer = {
        "command": f"exec {shlex.join(python)}",
        "settings": _srt_settings(seen, guard.read_only, allowed),
        "report": report,
    }
    files = {inner_file: json.dumps(inner), report: ""}
    for path, text in (files | mirrors.files | {git_config: git.global_config(grants.git_settings)}).items():
        home.make(os.path.dirname(path))
        home.write(path, text)
    home.write(os.path.join(plans, _PLAN), json.dumps(outer))


def after_death(scratch: str) -> list[str]:
    """End the protection of a command whose runner died. Returns the paths that were renamed."""
    records = (
        os.path.join(folder, protection.RECORD) for folder in paths.names_in(os.path.join(scratch, PRIVATE))
    )
    return [path for record in filter(os.path.isfile, records) for path in protection.end(record)]


def _launcher(
    box: Box, tools: installation.Installation, env: Mapping[str, str], plan_file: str
) -> tuple[list[str], dict[str, str]]:
    library = os.path.join(tools.srt, "dist", "sandbox", "sandbox-manager.js")
    args = [
        tools.node,
        os.path.join(_HERE, "launch.mjs"),
        library,
        home.make(box.store, "sandbox"),
        plan_file,
    ]
    outside = {name: env[name] for name in _OF_LAUNCHER if name in env}
    return args, outside | {"PATH": os.pathsep.join(tools.path), "TMPDIR": "/tmp"}


def _config_links(box: Box, config: str) -> dict[str, str]:
    """So that `--read ~/.config/gh` is found in the sandbox's own XDG_CONFIG_HOME."""
    real, given = paths.config_home(box.users_home, box.env), [*box.read, *box.write]
    shown = [path for path in given if paths.is_under(path, [real]) and path != real]
    shown += [path for path in paths.names_in(real) if paths.is_under(path, given)]
    shown.append(os.path.join(real, "git", "ignore"))
    return {os.path.join(config, os.path.relpath(path, real)): path for path in shown}


def _srt_settings(seen: view.View, read_only: list[str], allowed: list[hosts.Host]) -> dict[str, object]:
    # On Linux, srt mounts a readable folder over a writable one inside it, unless that is hidden first.
    covered = [path for path in seen.writable if _IS_LINUX and paths.is_under(path, seen.readable)]
    lists = {
        "denyRead": seen.hidden + covered,
        "allowRead": seen.readable if _IS_LINUX else [*seen.readable, *seen.writable, *seen.links],
        "allowWrite": seen.writable,
        "denyWrite": read_only + [path for path in _SHARED_BY_SRT if not paths.is_under(path, seen.writable)],
    }
    literal = {name: [{"path": path, "literal": True} for path in each] for name, each in lists.items()}
    return {
        "filesystem": literal,
        "network": {
            "allowedDomains": list(map(str, allowed)),
            "deniedDomains": [],
            "allowLocalPorts": list(hosts.on_loopback(allowed)),
        },
        "allowPty": True,
        # srt would search only its own folder, which has nothing to protect, so nobody need install ripgrep.
        "ripgrep": {"command": "true"},
    }
