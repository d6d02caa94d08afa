"""What reaches each service: a real ntfy server, a webhook, and the chats' requests turned to loopback."""

import html
import json
import re
import socket
import ssl
import subprocess
import urllib.request
from contextlib import ExitStack, suppress
from types import SimpleNamespace

import pytest
from apprise.plugins import discord, pushover, telegram

from matins.model.worktree import Worktree
from matins.notify import inbox, outbox
from tests.rig.agents import TOOLS
from tests.rig.release import Installed
from tests.rig.webhook import TOKEN, Webhook

PROPOSAL = Worktree("/w", "matins/digest", "abc", "/r", "2 files changed", "main", "3fa9c1d2", "passed")
LONG = {"ascii": "word <b> & ", "wide": "日本語のレポート", "emoji": "🙂", "escaped": '"\n\\'}


@pytest.fixture
def ntfy(matins, tmp_path):
    program = TOOLS / "conda" / "bin" / "ntfy"
    if not program.exists():
        pytest.skip("ntfy is not installed under .tools (.ci/run installs it)")
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    names = ["-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 36500".split()
    subprocess.run([*request, *names, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
        plain, secure = (f"127.0.0.1:{each.getsockname()[1]}" for each in sockets)
    (config := tmp_path / "ntfy.yml").write_text("web-root: disable\n")
    flags = ["-c", config, "--listen-http", plain, "--listen-https", secure, "-K", key, "-E", certificate]
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)

    def received():
        with opener.open(f"https://{secure}/night/json?poll=1") as answer:
            return [json.loads(line) for line in answer]

    def is_up():
        with suppress(OSError), opener.open(f"http://{plain}/v1/health"):
            return received() == []

    with subprocess.Popen([program, "serve", *flags], env={}, stderr=subprocess.DEVNULL) as server:
        try:
            matins.until(is_up)
            yield SimpleNamespace(plain=plain, secure=secure, certificate=str(certificate), received=received)
        finally:
            server.kill()


def test_ntfy_takes_a_long_answer_in_any_script_as_one_message(night, ntfy):
    night.set("notify", f"ntfy://{ntfy.plain}/night")
    job = night.job()
    runs = [night.close(job, final_text=text * 9000, worktree=PROPOSAL) for text in LONG.values()]
    assert outbox.backlog(night.store) == []
    for message, run in zip(ntfy.received(), runs, strict=True):
        start, ending = message["message"].split("…\n")
        assert (message["title"], "attachment" in message) == ("digest", False)
        assert run.final_text.startswith(start) and len(start.encode()) >= 3500
        assert ending.splitlines() == [
            f"The rest: matins show digest --run-id {run.id}",
            "It left proposal 3fa9c1d2: 2 files changed; check passed",
            "Read it: matins diff 3fa9c1d2",
        ]


@pytest.mark.parametrize("text", LONG.values(), ids=LONG)
def test_a_chat_gets_as_much_as_it_takes_and_the_command_for_the_rest(night, hook, monkeypatch, text):
    for service in (discord.NotifyDiscord, pushover.NotifyPushover, telegram.NotifyTelegram):
        monkeypatch.setattr(service, "notify_url", hook.url("http") + "/")
    chats = [
        (f"discord://{'1' * 18}/{'a' * 64}", "content", 2000),
        (f"pover://{'u' * 30}@{'a' * 30}", "message", 1024),
        ("tgram://123456789:abcdefg_hijklmnop/12345", "text", 4096),
    ]
    job = night.job()
    for address, field, limit in chats:
        night.set("notify", address)
        run = night.close(job, "failed", field, error=text * 9000)
        sent = hook.messages.pop()[field]
        shown = html.unescape(re.sub("</?b>", "", sent)) if field == "text" else sent
        assert 0.8 * limit < len(shown.encode("utf-16-le")) // 2 <= limit
        assert shown.endswith(f"See: matins show digest --run-id {run.id}")
    assert hook.messages == []


def test_a_webhook_gets_the_whole_answer_and_the_record(night, hook):
    job, answer = night.job(), "A long report. " * 10_000 + "The end."
    night.close(job, final_text=answer, cost=0.25)
    night.close(job, "failed", "check", error="2 tests fail")
    good, bad = hook.messages
    assert (good["message"], good["run"]["finalText"], good["run"]["costUsd"]) == (answer, answer, 0.25)
    assert [bad["run"][key] for key in ("jobId", "status", "reason")] == ["digest", "failed", "check"]
    assert len(inbox.entries(night.store)[-1].text) < 3600


def test_a_silent_run_still_files_its_proposal_or_its_note(night, hook):
    night.close(night.job("a"), final_text="[SILENT]", worktree=PROPOSAL)
    night.close(night.job("b"), final_text="[SILENT]", notes=["a server did not start"])
    noted, proposed = (entry.text for entry in inbox.entries(night.store))
    assert ("matins diff 3fa9c1d2" in proposed, "a server did not start" in noted) == (True, True)
    assert hook.requests == 0


def from_a_timer(matins):
    """A tick that has none of the person's variables, and all that it starts."""
    matins.shell("hello", "echo hi", "--notify-on", "always", "--enable", when="2031-03-01T00:30:00Z")
    matins("tick", at="2031-03-01T00:30:05Z")
    matins.until(lambda: not matins.processes())


def test_a_timer_sends_through_the_proxy_that_the_test_message_took(matins, hook):
    with Webhook() as beyond:
        beyond.down()
        matins("config", "set", "notify", beyond.url())
        matins("config", "set", "heartbeat", beyond.url("http"))
        matins("notify", "test", env={"http_proxy": f"http://127.0.0.1:{hook.port}"})
        from_a_timer(matins)
        assert hook.titles == ["matins test", "hello"]
        assert hook.pings == [f"http://127.0.0.1:{beyond.port}/{TOKEN}"] * 2

        beyond.up()
        matins("notify", "test")
        matins("tick")
        matins.until(lambda: len(beyond.pings) == 2)
        assert (beyond.titles, hook.requests) == (["matins test"], 4)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"])
def test_a_timer_trusts_the_persons_certificates_and_no_others(matins, ntfy, variable):
    matins("config", "set", "notify", f"ntfys://{ntfy.secure}/night")
    matins("config", "set", "heartbeat", f"https://{ntfy.secure}/v1/health")
    assert [each["sent"] for each in matins.json("notify", "test", status=1)] == [False, False]
    assert "certificate is not trusted" in matins("notify").stdout
    matins("notify", "test", env={variable: ntfy.certificate})
    from_a_timer(matins)
    assert [message["title"] for message in ntfy.received()] == ["matins test", "hello"]
    assert "no failure seen" in matins("notify").stdout


def test_a_job_that_was_added_behind_a_proxy_notifies_through_it(matins, hook):
    with Webhook() as beyond:
        beyond.down()
        matins.shell("other", "true", env={"HTTP_PROXY": f"http://127.0.0.1:{hook.port}"})
        matins.shell("hello", "echo hi", "--notify-on", "always", "--notify", beyond.url())
        matins("run", "hello")
        matins.until(lambda: not matins.processes())
        assert hook.titles == ["hello"]


def test_the_proxy_of_a_job_that_the_release_added_is_used_after_the_upgrade(matins, hook, tmp_path):
    release = Installed(tmp_path / "site")
    matins.env |= release.env
    with Webhook() as beyond:
        beyond.down()
        proxy = {"http_proxy": f"http://127.0.0.1:{hook.port}"}
        matins.shell("old", "true", "--enable", when="2040-01-01T00:00:00Z", env=proxy)
        matins("config", "set", "notify", beyond.url())
        release.upgrade()
        from_a_timer(matins)
    assert hook.titles == ["hello"]
