"""What `--net` takes: hosts, and presets that stand for several."""

import ipaddress
import re
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

from matins.errors import BadInput, quote, suggest

PRESETS = {
    "python": ("pypi.org", "files.pythonhosted.org"),
    "node": ("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com"),
    "rust": ("crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"),
    "go": ("proxy.golang.org", "sum.golang.org"),
    "github": ("github.com", "api.github.com", "codeload.github.com", "*.githubusercontent.com"),
}
"""Each on port 443."""

_NAME = re.compile(r"(\*\.(?=.+\.))?[a-z0-9_]([a-z0-9_.-]{0,251}[a-z0-9])?")
_PORTS = {"http": 80, "https": 443}


class Host(NamedTuple):
    name: str
    """An IPv6 address has its brackets."""
    port: int | None

    def __str__(self) -> str:
        return f"{self.name}:{self.port}" if self.port else self.name

    @property
    def is_loopback(self) -> bool:
        return self.name in ("localhost", "127.0.0.1", "[::1]")


def parse(text: str) -> Host:
    """A name, a name with a port, or an address as a browser takes it."""
    try:
        parts = urlsplit(text if "://" in text else f"//{text}")
        name, port = (parts.hostname or "").removesuffix("."), parts.port
        if ":" in name:
            return Host(f"[{ipaddress.IPv6Address(name)}]", port or _PORTS.get(parts.scheme))
        name = name if name.isascii() else name.encode("idna").decode()
    except ValueError:
        name, port = "", None
    if not _NAME.fullmatch(name) or port == 0 or re.fullmatch(r"[\d.]+/\d+", text):
        raise BadInput(
            f"--net {quote(text)} is not a host; give one such as example.com, *.example.com or localhost:5432,"
            f" or a preset: {', '.join(PRESETS)}"
        )
    return Host(name, port or _PORTS.get(parts.scheme))


def check(text: str) -> None:
    """Raises `BadInput` unless it is a preset or a host. A bare word is more likely a mistyped preset."""
    if text not in PRESETS and (host := parse(text)).port is None and re.fullmatch(r"[\w-]+", host.name):
        if not host.is_loopback:
            raise BadInput(
                f"--net {quote(text)} is not a preset ({', '.join(PRESETS)}); for a host of that name, give its"
                f" port too, as in {host.name}:443{suggest(text, PRESETS)}"
            )


def allowed(net: Sequence[str], addresses: Sequence[str]) -> list[Host]:
    """From `--net`, and from the addresses of the provider and the mirrors."""
    of_presets = [name for each in net for name in PRESETS.get(each, ())]
    found = [parse(each) for each in net if each not in PRESETS]
    found += [host for each in (*of_presets, *addresses) for host in _of_address(each)]
    return list(dict.fromkeys(found))


def on_loopback(allowed: Sequence[Host]) -> dict[int, str]:
    """The machine's own ports that may be reached, each with its host."""
    return {host.port: host.name for host in allowed if host.is_loopback and host.port}


def proxy_variables(allowed: Sequence[Host]) -> dict[str, str]:
    """Servers that a command starts are on its own loopback. With no port given, only the proxy can pass on."""
    direct = "" if any(host.is_loopback and not host.port for host in allowed) else "localhost,127.0.0.1,::1"
    return {"NO_PROXY": direct, "no_proxy": direct, "NODE_USE_ENV_PROXY": "1"}


def _of_address(text: str) -> list[Host]:
    """The host of an address from someone's settings, on port 443 unless it says; none if it is not one."""
    try:
        host = parse(text)
    except BadInput:
        return []
    return [host._replace(port=host.port or 443)]


def flag_for(blocked: str) -> str:
    """The flag that would allow a refused HOST:PORT."""
    name = blocked.removesuffix(":443")
    for preset, names in PRESETS.items():
        if name in names or any(each.startswith("*") and name.endswith(each[1:]) for each in names):
            return f"--net {preset}"
    return f"--net '{blocked}'" if blocked.startswith("[") else f"--net {blocked}"
