"""A shim in front of the real Pi, as version managers make, says which version it is."""

import pytest

from matins import agents
from matins.execute import versions
from matins.store import values
from tests.rig.agents import AGENT_BIN, AGENTS, configure, save


@pytest.fixture
def add(matins, server):
    flags, folder = matins.use("pi", server).flags, matins.user_home / "shims"
    asked = '[ "$1" = --version ] && echo >> ~/asked && exec cat ~/version'
    save(folder / "pi", f'#!/bin/sh\n{asked}\nexec {AGENT_BIN / "pi"} "$@"\n')
    (folder / "pi").chmod(0o755)
    matins.env["PATH"] = f"{folder}:{matins.env['PATH']}"
    return lambda **options: matins("add", "a", "--prompt", "Go.", "--when", "manual", *flags, **options)


def test_an_old_agent_is_refused_by_name_at_add_doctor_and_the_run(matins, server, add):
    version = matins.user_home / "version"
    version.write_text("1.0.3\n")
    assert "pi 1.0.3" in (said := add(status=2).stderr) and "too old" in said and "1.1.0" in said
    version.write_text("1.10.0\n")
    add()

    version.write_text("0.99.0\n")
    (matins.user_home / "shims/pi").touch()
    assert "too old" in matins("doctor", status=1).stdout
    [run] = matins.json("run", "a", status=1)
    assert (run["reason"], server.requests) == ("start", []) and "pi 0.99.0" in run["error"]


def test_the_version_is_asked_once_and_not_at_each_run(matins, add):
    (matins.user_home / "version").write_text("1.10.0\n")
    add()
    matins("run", "a")
    assert (matins.user_home / "asked").read_text() == "\n"


@pytest.mark.parametrize(
    ("agent", "level", "advice"),
    [
        ("claude", "hard", "low, medium, high"),
        ("codex", 'x" y', "such as low"),
        ("shell", "low", "--agent shell"),
    ],
)
def test_a_level_of_effort_that_the_agent_lacks_is_refused(matins, agent, level, advice):
    flags = ["--prompt", "Go.", "--when", "manual", "--agent", agent, "--effort", level]
    assert advice in matins("add", "a", *flags, status=2).stderr


@pytest.mark.parametrize("agent", AGENTS)
def test_the_version_of_an_npm_package_is_read_without_a_start(store, server, tmp_path, agent):
    program, package = configure(agent, tmp_path, server).program, agents.facts(agent).package
    assert versions.refusal(store, agent, program, {}) is None
    assert not [name for name in values.every(store, "facts") if name.startswith("version")]
    save(tmp_path / "old/package.json", {"name": package, "version": "0.0.9"})
    assert f"{agent} 0.0.9" in versions.refusal(
        store, agent, str(tmp_path / "old/bin/cli"), {}, may_start=False
    )
