"""Real agents renew an expired login inside, at a server on loopback, and the person's file gets the new one."""

import base64
import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.rig import agents


def token(expires):
    claims = {"exp": int(expires), "https://api.openai.com/auth": {"chatgpt_account_id": "account"}}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


class Renewal(BaseHTTPRequestHandler):
    """As a proxy, it answers in the place of any host."""

    def do_CONNECT(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            Renewal(inner, self.client_address, self.server)

    def do_POST(self):
        self.server.asked.append(self.rfile.read(int(self.headers["content-length"])).decode())
        tokens = {
            "id_token": token(0),
            "access_token": token(4e9),
            "refresh_token": "second",
            "expires_in": 36000,
        }
        body = json.dumps(tokens | {"scope": "user:inference"}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def renewal(boxed):
    key, certificate = boxed.user_home / "key.pem", boxed.user_home / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=DNS:platform.claude.com"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), Renewal) as made:
        made.asked, made.tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        made.tls.load_cert_chain(certificate, key)
        made.url = f"http://127.0.0.1:{made.server_port}"
        boxed.env |= {"HTTPS_PROXY": made.url, "NODE_EXTRA_CA_CERTS": str(certificate)}
        threading.Thread(target=made.serve_forever, args=(0.02,), daemon=True).start()
        yield made
        made.shutdown()


def codex(home, model_url, renewal_url):
    settings = (
        (home / ".codex/config.toml")
        .read_text()
        .replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true")
    )
    agents.save(home / ".codex/config.toml", f'chatgpt_base_url = "{model_url}"\n{settings}')
    tokens = {
        "id_token": token(0),
        "access_token": token(1),
        "refresh_token": "first",
        "account_id": "account",
    }
    agents.save(home / ".codex/auth.json", {"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})
    return ".codex/auth.json", [
        "--model=gpt-5.5",
        f"--env=CODEX_REFRESH_TOKEN_URL_OVERRIDE={renewal_url}/token",
    ]


def claude(home, model_url, _):
    tokens = {"accessToken": token(1), "refreshToken": "first", "expiresAt": 1, "scopes": ["user:inference"]}
    agents.save(home / ".claude/.credentials.json", {"claudeAiOauth": tokens})
    return ".claude/.credentials.json", ["--model=claude-sonnet-4-6", f"--env=ANTHROPIC_BASE_URL={model_url}"]


def pi(home, model_url, _):
    agents.save(home / ".pi/agent/models.json", {"providers": {"anthropic": {"baseUrl": model_url}}})
    tokens = {"type": "oauth", "access": token(1), "refresh": "first", "expires": 1}
    agents.save(home / ".pi/agent/auth.json", {"anthropic": tokens})
    return ".pi/agent/auth.json", ["--model=anthropic/claude-sonnet-4-6"]


@pytest.mark.parametrize("log_in", [codex, claude, pi])
def test_an_expired_login_is_renewed(boxed, server, renewal, log_in):
    boxed.use(log_in.__name__, server)
    file, flags = log_in(boxed.user_home, server.url, renewal.url)
    boxed(
        "add", "job", "--prompt", "Go.", "--when", "manual", "--sandbox", "--agent", log_in.__name__, *flags
    )
    run = boxed.run("job")
    assert run["status"] == "ok", run
    assert len(renewal.asked) == 1 and "first" in renewal.asked[0]
    assert token(4e9) in str(server.requests[0].headers)
    kept = (boxed.user_home / file).read_text()
    assert '"second"' in kept and '"first"' not in kept
