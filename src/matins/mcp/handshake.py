"""Codex's handshake, answered before the SDK is loaded.

Codex 0.177 starts a turn without the tools of any server that takes over a second to list them, and the SDK
takes about that long to import. Marking the server as required would stop Codex whenever matins is broken.
"""

import io
import json
from typing import IO, Any

from matins import agents
from matins.mcp import CLIENTS, INSTRUCTIONS, identity, listed

_VERSIONS = ("2025-06-18", "2025-11-25")
_REPEATED = "answered-early"


class Wire(io.TextIOBase):
    """Standard input and output for the SDK, which hears the handshake again and answers it to nobody."""

    def __init__(self, source: IO[bytes], sink: IO[bytes]) -> None:
        self.source, self.sink = source, sink
        self.unread: list[bytes] = []

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return (self.unread.pop(0) if self.unread else self.source.readline()).decode(errors="replace")

    def write(self, text: str, /) -> int:
        if not text.startswith(f'{{"jsonrpc":"2.0","id":"{_REPEATED}",'):
            self.sink.write(text.encode(errors="replace"))
            self.sink.flush()
        return len(text)


def greet(wire: Wire) -> None:
    """Returns once Codex has the tools, or at the first message that is anything else."""
    while True:
        line = wire.source.readline()
        match _decode(line), bool(wire.unread):
            case {"method": "server/discover", "id": key, "params": {"_meta": dict(meta)}}, False if (
                _is_impatient(meta.get("io.modelcontextprotocol/clientInfo"))
            ):
                # It then opens with `initialize`, as its older versions do.
                _answer(wire, key, error={"code": -32601, "message": "Method not found"})
            case {"method": "initialize", "id": key, "params": dict(params)} as message, False if (
                _is_impatient(params.get("clientInfo")) and params.get("protocolVersion") in _VERSIONS
            ):
                offer = {"capabilities": {"tools": {"listChanged": False}}, "serverInfo": identity()}
                offer |= {"protocolVersion": params["protocolVersion"], "instructions": INSTRUCTIONS}
                _answer(wire, key, result=offer)
                wire.unread.append(json.dumps({**message, "id": _REPEATED}).encode() + b"\n")
            case {"method": "notifications/initialized"}, True:
                wire.unread.append(line)
            case {"method": "tools/list", "id": key}, True:
                _answer(wire, key, result={"tools": listed()})
                return
            case _:
                wire.unread.append(line)
                return


def _is_impatient(client: object) -> bool:
    agent = CLIENTS.get(str(client.get("name"))) if isinstance(client, dict) else None
    return agent is not None and agents.facts(agent).mcp_needs_quick_handshake


def _answer(wire: Wire, key: object, **body: object) -> None:
    wire.write(json.dumps({"jsonrpc": "2.0", "id": key, **body}) + "\n")


def _decode(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError, RecursionError:
        return None
