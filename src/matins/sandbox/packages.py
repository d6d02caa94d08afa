"""Package managers inside: their caches, and the mirrors that the person has set for them."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from matins.sandbox import paths

_CACHES = {
    "XDG_CACHE_HOME": "",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "npm_config_cache": "npm",
    "PNPM_HOME": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "YARN_GLOBAL_FOLDER": "yarn-global",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "CARGO_HOME": "cargo",
    "GOPATH": "go",
    "GOCACHE": "go-build",
    "GRADLE_USER_HOME": "gradle",
}


class _Settings(NamedTuple):
    copy: str
    """Where the copy goes, in the sandbox's XDG_CONFIG_HOME."""
    places: tuple[str, ...]
    """The first that exists is copied. `$NAME` is a variable, and `%` is XDG_CONFIG_HOME."""
    variable: str | None = None
    """It names the copy."""


# Never a project's own settings: a command inside could write any host there.
_SETTINGS = {
    "python": (
        _Settings(
            "pip/pip.conf", ("$PIP_CONFIG_FILE", "%/pip/pip.conf", "~/.pip/pip.conf"), "PIP_CONFIG_FILE"
        ),
        _Settings("uv/uv.toml", ("%/uv/uv.toml",)),
    ),
    "node": (_Settings("npmrc", ("$NPM_CONFIG_USERCONFIG", "~/.npmrc"), "NPM_CONFIG_USERCONFIG"),),
    "go": (_Settings("go/env", ("%/go/env",), "GOENV"),),
}
_SYSTEM_SETTINGS = {"python": ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "/etc/uv/uv.toml")}
_MIRROR_VARIABLES = {
    "python": r"PIP_(EXTRA_)?INDEX_URL|PIP_FIND_LINKS|UV_(DEFAULT_INDEX|INDEX|(EXTRA_)?INDEX_URL)",
    "node": r"(?i)(npm_config|yarn)_registry|YARN_NPM_REGISTRY_SERVER",
    "rust": r"CARGO_REGISTRIES_\w+_INDEX|RUSTUP_DIST_SERVER",
    "go": r"GOPROXY",
}
_ADDRESS = r"https?://[^\s,|\"']+"
# Lines with a secret, with a place that is out of reach inside, or that are comments.
_LEFT_OUT = r"(?im)^\s*([#;].*|[^=\n]*(auth|token|password|key|proxy(?<!goproxy)|cache|prefix)[\w-]*\s*=.*)$"


class Mirrors(NamedTuple):
    addresses: list[str]
    files: dict[str, str]
    """The text of each copy, by its path."""
    variables: dict[str, str]


def cache_variables(cache: str) -> dict[str, str]:
    """The person's own caches are no place to write: what is in them runs outside."""
    found = {name: os.path.normpath(os.path.join(cache, folder)) for name, folder in _CACHES.items()}
    return found | {"UV_LINK_MODE": "copy"}


def mirrors(
    presets: Sequence[str], home: str, env: Mapping[str, str], config: str, shown: Sequence[str]
) -> Mirrors:
    """Copies go in `config`, less their passwords unless the file is among those `shown`."""
    found, said = Mirrors([], {}, {}), []
    for preset in presets:
        pattern = _MIRROR_VARIABLES.get(preset)
        said += [value for name, value in env.items() if pattern and re.fullmatch(pattern, name)]
        said += [re.sub(_LEFT_OUT, "", _read(path)) for path in _SYSTEM_SETTINGS.get(preset, ())]
        for settings in _SETTINGS.get(preset, ()):
            places = (_expand(place, home, env) for place in settings.places)
            if path := next(filter(os.path.isfile, places), None):
                copy, text = os.path.join(config, settings.copy), _read(path)
                said.append(re.sub(r"://[^\s/]*@", "://", re.sub(_LEFT_OUT, "", text)))
                found.files[copy] = text if os.path.realpath(path) in shown else said[-1]
                found.variables.update({settings.variable: copy} if settings.variable else {})
    found.addresses.extend(re.findall(_ADDRESS, "\n".join(said)))
    return found


def _expand(place: str, home: str, env: Mapping[str, str]) -> str:
    if place.startswith("$"):
        return env.get(place[1:], "")
    return (home if place.startswith("~") else paths.config_home(home, env)) + place[1:]


def _read(path: str) -> str:
    with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        return file.read()
    return ""
