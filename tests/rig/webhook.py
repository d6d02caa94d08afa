"""Receivers of notifications: a webhook on loopback, and a desktop on a session bus of its own."""

import json
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest

TOKEN = "tok3n-0f-the-h00k"


class Webhook:
    """`messages` has the fields of each POST that it accepted, and `pings` the path of each GET."""

    def __init__(self):
        self.messages, self.pings, self.requests = [], [], 0
        self.status = lambda message: 200
        self.stall = threading.Event()
        """While it is set, an answer comes a byte at a time and never ends."""
        self.port = 0
        self._server = self._placeholder = None

    def url(self, scheme="json"):
        return f"{scheme}://127.0.0.1:{self.port}/{TOKEN}"

    @property
    def titles(self):
        return [message["title"] for message in self.messages]

    def up(self):
        if self._placeholder:
            self._placeholder.close()
        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _Handler)
        self._server.hook, self.port = self, self._server.server_port
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def down(self):
        """Connections are refused, and the port stays ours."""
        self._stop()
        self._placeholder = socket.socket()
        self._placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._placeholder.bind(("127.0.0.1", self.port))

    def _stop(self):
        self.stall.clear()
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    def __enter__(self):
        self.up()
        return self

    def __exit__(self, *_):
        self._stop()
        if self._placeholder:
            self._placeholder.close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._answer(self.path, self.server.hook.pings)

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        message = json.loads(body) if body.startswith("{") else dict(parse_qsl(body))
        self._answer(message, self.server.hook.messages)

    def _answer(self, received, accepted):
        hook = self.server.hook
        hook.requests += 1
        if hook.stall.is_set():
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while hook.stall.is_set():
                    self.wfile.write(b"z")
                    threading.Event().wait(0.1)
            return
        status = hook.status(received)
        if status == 200:
            accepted.append(received)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


# With no folder of services, the bus cannot start a real notification daemon.
_BUS = """<busconfig><type>session</type><listen>unix:path={}</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


@contextmanager
def session_bus(folder):
    """Gives the address of a real bus with nobody on it."""
    if sys.platform != "linux" or not (shutil.which("dbus-daemon") and shutil.which("notify-send")):
        pytest.skip("needs dbus-daemon and notify-send")
    (folder / "bus.conf").write_text(_BUS.format(folder / "bus"))
    argv = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={folder / 'bus.conf'}"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as daemon:
        try:
            yield daemon.stdout.readline().strip()
        finally:
            daemon.terminate()


@contextmanager
def notification_daemon(bus):
    """Gives the list of (application, title, body) that it was asked to show."""
    from jeepney import HeaderFields, MessageType, message_bus, new_method_return
    from jeepney.io.blocking import open_dbus_connection

    shown, stop = [], threading.Event()
    answers = {
        "Notify": ("u", (1,)),
        "GetCapabilities": ("as", (["body", "body-markup"],)),
        "GetServerInformation": ("ssss", ("test", "test", "1", "1.2")),
    }

    def serve():
        while not stop.is_set():
            with suppress(TimeoutError):
                call = connection.receive(timeout=0.05)
                if call.header.message_type == MessageType.method_call:
                    method = call.header.fields[HeaderFields.member]
                    if method == "Notify":
                        shown.append((call.body[0], *call.body[3:5]))
                    connection.send(new_method_return(call, *answers.get(method, ())))

    with open_dbus_connection(bus) as connection:
        connection.send_and_get_reply(message_bus.RequestName("org.freedesktop.Notifications"))
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield shown
        finally:
            stop.set()
            thread.join()
