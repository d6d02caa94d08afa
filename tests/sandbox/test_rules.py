"""What `add` refuses and notes, and how hosts are read."""

import re

import pytest

from matins.errors import BadInput
from matins.sandbox import hosts
from tests.rig import agents
from tests.rig.model import Reply


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("Example.com.", "example.com"),
        ("https://example.com/path?x=1", "example.com:443"),
        ("http://me:secret@example.com", "example.com:80"),
        ("*.example.com:8443", "*.example.com:8443"),
        ("[::1]:5432", "[::1]:5432"),
        ("nexus:8081", "nexus:8081"),
        ("bücher.example", "xn--bcher-kva.example"),
    ],
)
def test_a_host_as_people_type_it(given, meant):
    hosts.check(given)
    assert str(hosts.parse(given)) == meant


@pytest.mark.parametrize(
    "given", ["", "*", "*.com", "a b", "a.com,b.com", "a.com:0", "a.com:x", "10.0.0.0/8", "pyhton"]
)
def test_what_is_no_host_is_refused(given):
    with pytest.raises(BadInput, match="--net"):
        hosts.check(given)


def test_the_flag_for_a_refused_host_is_its_preset_if_it_has_one():
    blocked = ["pypi.org:443", "raw.githubusercontent.com:443", "github.com:22", "[::1]:80"]
    assert list(map(hosts.flag_for, blocked)) == [
        "--net python",
        "--net github",
        "--net github.com:22",
        "--net '[::1]:80'",
    ]


def test_add_refuses_what_cannot_be_enforced(boxed):
    (boxed.folder / "link").symlink_to(boxed.user_home / ".gitconfig")
    for flags, words in {
        ("--net", "python"): "add --sandbox",
        ("--sandbox", "--cwd", "~"): "all your files",
        ("--sandbox", "--write", "/"): "all your files",
        ("--sandbox", "--read", "absent"): "does not exist",
        ("--sandbox", "--read", str(boxed.home)): "matins' own folder",
        ("--sandbox", "--read", "link"): "could point elsewhere",
        ("--sandbox", "--net", "pyhton"): 'did you mean "python"',
    }.items():
        assert words in boxed.shell("job", "true", *flags, status=2).stderr
    assert boxed.json("list") == []


def test_add_and_doctor_say_what_to_install(boxed):
    without = {"PATH": boxed.env["PATH"].rpartition(":")[0]}
    line = "npm install -g @anthropic-ai/sandbox-runtime@"
    assert line in boxed.shell("job", "true", "--sandbox", env=without, status=2).stderr
    assert line in boxed("doctor", env=without, status=None).stdout
    assert line not in boxed("doctor", status=None).stdout


def test_the_setting_is_the_default_and_add_says_what_stays_outside(boxed):
    boxed("config", "set", "sandbox", "true")
    added = boxed.shell("inside", "test -z $SANDBOX_RUNTIME || touch inside", "--gate", "true")
    assert "--gate will run outside the sandbox" in added.stdout + added.stderr
    boxed.shell("outside", 'test -n "$SANDBOX_RUNTIME" || touch outside', "--no-sandbox")
    boxed.run("inside"), boxed.run("outside")
    assert (boxed.folder / "inside").exists() and (boxed.folder / "outside").exists()


def test_a_refusal_by_the_agent_offers_the_sandbox_first(boxed, server):
    setup = boxed.use("claude", server)
    server.play([Reply(calls=[agents.shell("claude", "touch made")]), "Done."] * 2)
    boxed("add", "job", "--prompt", "Go.", "--when", "manual", *setup.flags)
    run = boxed.run("job")
    assert run["reason"] == "denied" and re.search(r"--[\w-]+", run["error"])[0] == "--sandbox"
    boxed("edit", "job", "--sandbox")
    assert boxed.run("job")["status"] == "ok" and (boxed.folder / "made").exists()
