"""A scripted model on loopback, for the real agent CLIs to talk to.

with ModelServer([Reply(calls=[shell("pi", "date")]), "It is Monday."]) as server:
    ...
    assert "2027" in server.requests[1].tool_results[0]
"""

import json
import threading
from collections.abc import Mapping, Sequence
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.rig.model_dialects import dialect_of


class Usage(NamedTuple):
    """As matins records it: `input` is without cached tokens. Only Anthropic's dialect has `cache_write`."""

    input: int = 100
    output: int = 10
    cache_read: int = 0
    cache_write: int = 0


class Call(NamedTuple):
    name: str
    arguments: dict | str
    """Text for a free-form tool of the responses dialect."""
    namespace: str | None = None


class Reply(NamedTuple):
    text: str = ""
    calls: Sequence[Call] = ()
    usage: Usage = Usage()
    thought: str = ""
    status: int = 200
    """Any other makes an HTTP error, with `text` as its message."""
    headers: Mapping[str, str] = {}
    body: dict | None = None
    """An error's whole body, in place of the dialect's usual one."""
    delay: float = 0
    """Seconds before the first byte."""
    until: threading.Event | None = None
    """Say nothing until this is set."""
    hang: bool = False
    """Say nothing, ever."""
    stall: bool = False
    """Stream the text, then never finish."""
    piece: int = 0
    """Characters of text to a delta; by default it comes in two."""
    cut: bool = False
    """It ends at the model's output limit."""
    filtered: bool = False
    """It is ended by the provider's content filter."""


class Asked(NamedTuple):
    """One request, the same for every dialect."""

    dialect: str
    path: str
    headers: dict[str, str]
    body: dict
    model: str
    system: str
    user: list[str]
    assistant: list[str]
    tool_results: list[str]
    tools: list[str]

    @property
    def text(self):
        """All that the model was told."""
        return "\n".join([self.system, *self.user, *self.assistant, *self.tool_results])


def side_reply(asked):
    """For titles, routers and the like, which cost nothing here so that totals stay exact."""
    wants_json = "json" in asked.body.get("generationConfig", {}).get("responseMimeType", "")
    verdict = {"reasoning": "", "next_speaker": "user", "model_choice": "flash", "complexity_score": 1}
    return Reply(json.dumps(verdict) if wants_json else "Title", usage=Usage(0, 0))


class ModelServer:
    """Serves `script`: a list of replies, or a function from `Asked` to one. A string is a reply of text.

    The last reply of a list repeats, so one error stands for every retry. A request that offers no tool is
    an agent's side request: it goes to `side`, and leaves the script alone.
    """

    def __init__(self, script=("Done.",), side=side_reply):
        self.side = side
        self.side_requests = []
        self.closing = threading.Event()
        self._changed = threading.Condition()
        self.play(script)
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def play(self, script):
        """Start afresh with another script, and forget the requests so far."""
        with self._changed:
            self._script = script if callable(script) else list(script)
            self.requests = []

    def wait_for(self, count=1, timeout=120):
        """The request with that number, once it has come."""
        with self._changed:
            came = self._changed.wait_for(lambda: len(self.requests) >= count, timeout)
            assert came, f"the model got {len(self.requests)} requests, not {count}"
            return self.requests[count - 1]

    def reply_to(self, asked):
        if not asked.tools:
            self.side_requests.append(asked)
            reply = self.side(asked)
        else:
            with self._changed:
                script, turn = self._script, len(self.requests)
                self.requests.append(asked)
                self._changed.notify_all()
            reply = script(asked) if callable(script) else script[min(turn, len(script) - 1)]
        return Reply(reply) if isinstance(reply, str) else reply

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def server_bind(self):
        # HTTPServer's own looks up the host's name, which can take seconds.
        self.socket.bind(self.server_address)
        self.server_port = self.socket.getsockname()[1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # Tests end agents in mid-request.

    def do_HEAD(self):
        self._start(200, {"content-length": "0"})

    def do_GET(self):
        if self.path.partition("?")[0].endswith("/models"):
            self._json(200, {"object": "list", "data": [], "models": []})
        else:
            self._json(404, {})

    def do_POST(self):
        model, body = self.server.model, json.loads(self._body() or "{}")
        if "count_tokens" in self.path or "countTokens" in self.path:
            return self._json(200, {"input_tokens": 1, "totalTokens": 1})
        dialect = dialect_of(self.path)
        if dialect is None:
            return self._json(404, {})
        headers = {name.lower(): value for name, value in self.headers.items()}
        asked = Asked(dialect.name, self.path, headers, body, **dialect.read(self.path, body))
        reply = model.reply_to(asked)
        model.closing.wait(None if reply.hang else reply.delay)
        while reply.until and not reply.until.wait(0.05) and not model.closing.is_set():
            pass
        if model.closing.is_set():
            self.close_connection = True
        elif reply.status != 200:
            self._json(reply.status, reply.body or dialect.error(reply), reply.headers)
        elif body.get("stream") or "streamGenerateContent" in self.path:
            self._stream(dialect.stream(asked, reply), reply)
        else:
            self._json(200, dialect.whole(asked, reply), reply.headers)
        return None

    def _body(self):
        if "chunked" not in self.headers.get("transfer-encoding", ""):
            return self.rfile.read(int(self.headers.get("content-length", 0)))
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _json(self, status, value, headers=()):
        data = json.dumps(value).encode()
        self._start(
            status, {"content-type": "application/json", "content-length": len(data), **dict(headers)}
        )
        self.wfile.write(data)

    def _stream(self, events, reply):
        self._start(200, {"content-type": "text/event-stream", "connection": "close", **reply.headers})
        for event in events:
            if event is None:  # The text is out.
                if reply.stall:
                    self.server.model.closing.wait()
                    return
            elif isinstance(event, str):
                self.wfile.write(f"data: {event}\n\n".encode())
            else:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
