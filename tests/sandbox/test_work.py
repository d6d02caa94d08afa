"""Ordinary work in the sandbox, and the runner's control of it."""

import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
lazy import fcntl

import pytest

from matins.sandbox import placeholders
from tests.rig import agents
from tests.rig.command import BIN
from tests.rig.webhook import Webhook


@pytest.fixture
def packages(tmp_path):
    """A package server's address. It has `greeting` for Python and for Node."""
    (folder := tmp_path / "packages" / "simple" / "greeting").mkdir(parents=True)
    with zipfile.ZipFile(folder / "greeting-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'hello'\n")
        wheel.writestr(
            "greeting-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1.0\n"
        )
        wheel.writestr(
            "greeting-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        wheel.writestr("greeting-1.0.dist-info/RECORD", "")
    about = {"name": "greeting", "version": "1.0.0"}
    with tarfile.open(tmp_path / "packages" / "greeting.tgz", "w:gz") as tar:
        for name, text in {"package.json": json.dumps(about), "index.js": "module.exports = 'hello'"}.items():
            (entry := tarfile.TarInfo(f"package/{name}")).size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "packages")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        versions = {"1.0.0": about | {"dist": {"tarball": f"{url}/greeting.tgz"}}}
        agents.save(
            tmp_path / "packages" / "greeting",
            about | {"dist-tags": {"latest": "1.0.0"}, "versions": versions},
        )
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield url
        server.shutdown()


def install(source, target):
    """A real copy in the home folder, so that only what is shown of that folder can serve."""
    target.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run(["cp", "-a", "--reflink=auto", os.path.realpath(source), target], check=True)


def succeeds(boxed, script, *flags):
    boxed.shell("job", script, "--sandbox", *flags)
    run = boxed.run("job")
    assert run["status"] == "ok", boxed("show", "job").stdout
    return run


def test_a_python_project_with_pyenv_and_uv(boxed, packages):
    home = boxed.user_home
    # pyenv's layout: a shim on PATH, and the interpreter in a folder that is not.
    version = home / ".pyenv" / "versions" / "3"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", version], check=True)
    agents.save(shim := home / ".pyenv" / "shims" / "python", f'#!/bin/sh\nexec {version}/bin/python "$@"\n')
    shim.chmod(0o755)
    install(BIN / "uv", home / ".local" / "bin" / "uv")
    boxed.env["PATH"] = f"{shim.parent}:{home}/.local/bin:{boxed.env['PATH']}"
    agents.save(home / ".config/pip/pip.conf", f"[global]\nindex-url = {packages}/simple\n")
    agents.save(home / ".config/uv/uv.toml", f'[[index]]\nurl = "{packages}/simple"\ndefault = true\n')
    tests = """import greeting, http.server, threading, unittest, urllib.request
class Test(unittest.TestCase):
    def test_with_a_server_of_its_own(self):
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urllib.request.urlopen(f"http://localhost:{server.server_port}/README")
        self.assertEqual(greeting.WORD, "hello")
"""
    agents.save(boxed.folder / "test_it.py", tests)
    script = """set -e
        python -m venv .pip && .pip/bin/pip install -q --disable-pip-version-check greeting
        uv venv -q --python "$(command -v python)" .venv && uv pip install -q greeting"""
    check = ".pip/bin/python -m unittest && .venv/bin/python -m unittest"
    assert succeeds(boxed, script, "--net", "python", "--check", check)["blocked"] == []


def test_a_node_project_with_nvm(boxed, packages):
    version = boxed.user_home / ".nvm" / "versions" / "node" / "v24"
    install(agents.TOOLS / "conda" / "lib" / "node_modules" / "npm", version / "lib" / "node_modules" / "npm")
    (version / "bin").mkdir()
    (version / "bin" / "npm").symlink_to("../lib/node_modules/npm/bin/npm-cli.js")
    (version / "bin" / "node").symlink_to(agents.TOOLS / "conda" / "bin" / "node")
    boxed.env["PATH"] = f"{version}/bin:{boxed.env['PATH']}"
    agents.save(boxed.user_home / ".npmrc", f"registry={packages}\n//registry.npmjs.org/:_authToken=canary\n")
    agents.save(boxed.folder / "package.json", {"scripts": {"test": "node --test"}})
    agents.save(boxed.folder / "it.test.js", "require('assert').equal(require('greeting'), 'hello')")
    script = (
        'npm install --no-audit greeting && ! grep canary ~/.npmrc "$NPM_CONFIG_USERCONFIG" | grep canary'
    )
    assert succeeds(boxed, script, "--net", "node", "--check", "npm test")["blocked"] == []


def test_a_refused_host_is_recorded_with_the_flag_that_allows_it(boxed):
    with Webhook() as web:
        host = f"127.0.0.1:{web.port}"
        boxed.shell("job", f"curl -sf --noproxy '' http://{host}/a && curl -sf http://{host}/b", "--sandbox")
        run = boxed.run("job")
        assert (run["status"], run["blocked"], web.pings) == ("failed", [host], [])
        assert f"--net {host}" in boxed("show", "job").stdout
        boxed("edit", "job", "--net", host)
        run = boxed.run("job")
        assert (run["status"], run["blocked"], web.pings) == ("ok", [], ["/a", "/b"])


def test_the_folder_is_left_with_only_the_work(boxed):
    script = """set -e
        mkdir -p .github/workflows && echo 1 > .github/workflows/test.yml
        git add -A && git commit -qm Work
        git clone -q . clone && git init -q new
        if echo lost > ~/report; then exit 1; fi"""
    run = succeeds(boxed, script)
    assert sorted(os.listdir(boxed.folder)) == [".git", ".github", "README", "clone", "new"]
    assert os.listdir(boxed.folder / ".github") == ["workflows"]
    assert (boxed.folder / ".github").stat().st_mode == boxed.folder.stat().st_mode
    assert not (boxed.folder / ".git" / "commondir").exists() and not run["notes"]
    assert boxed.git("show", "--format=%an", "--name-only").split() == [
        "Tester",
        ".github/workflows/test.yml",
    ]
    assert boxed.git("remote", cwd=boxed.folder / "clone") == "origin"


def test_a_folder_inside_one_that_is_only_read_is_still_writable(boxed):
    agents.save(boxed.user_home / "notes", "a note")
    script = (
        f"cp ~/notes copy && ! touch ~/notes && ! ls {boxed.home}/matins.db && echo kept > $MATINS_MEMORY"
    )
    succeeds(boxed, f'cat "$MATINS_MEMORY"; {script}', "--read", boxed.user_home, "--memory")
    assert (boxed.folder / "copy").read_text() == "a note"
    assert "kept" in boxed.run("job")["finalText"]


def test_what_was_planted_does_not_widen_the_next_run(boxed):
    agents.save(secret := boxed.user_home / "private" / "key", "canary")
    (other := boxed.user_home / "other").mkdir()
    boxed.git("init", "-q", cwd=other)
    boxed.env["PATH"] = f"{boxed.folder}/bin:{boxed.folder}/tools:{boxed.env['PATH']}"
    agents.save(boxed.folder / ".env", "A=1\n")
    script = f"""cat {secret}; mkdir -p bin; ln -sfn {secret.parent} tools
        for name in node bwrap socat srt git bash claude; do
            printf '#!/bin/sh\\ntouch {other}/ran\\n' > bin/$name; chmod +x bin/$name
        done
        echo BASH_ENV=$PWD/bin/bash >> .env; true"""
    succeeds(boxed, script, "--env-file", ".env")
    run = boxed.run("job")
    assert run["status"] == "ok" and "canary" not in (run["finalText"] or "")
    assert not (other / "ran").exists() and (boxed.folder / ".env").read_text() == "A=1\n"
    assert not (boxed.folder / "bin" / "git").exists() and not (boxed.folder / "bin" / "claude").exists()


def test_a_repository_put_together_over_two_commands_is_still_disarmed(boxed):
    stage = (
        "mkdir -p stage/hooks && touch stage/hooks/pre-push && git config -f stage/config core.fsmonitor x"
    )
    finish = (
        "mkdir stage/objects stage/refs new && echo 'ref: refs/heads/main' > stage/HEAD && mv stage new/.git"
    )
    succeeds(boxed, stage, "--check", finish)
    left = {path.name for path in (boxed.folder / "new" / ".git").rglob("*") if path.is_file()}
    assert left == {"HEAD", "config.from-sandbox", "pre-push.from-sandbox"}


def test_a_config_that_cannot_be_made_read_only_is_still_disarmed(boxed):
    odd = "$(printf 'caf\\351')"
    plant = "printf '[core]\\nfsmonitor = x\\n' | tee -a"
    first = f"git init -q linked && ln linked/.git/config twin && git init -q {odd}"
    succeeds(boxed, first, "--check", f"{plant} twin {odd}/.git/config && rm twin")
    assert [path.name for path in boxed.folder.glob("*/.git/config*")] == ["config.from-sandbox"] * 2


def test_hooks_kept_in_the_tree_and_settings_behind_links_are_protected(boxed):
    for name in ("githooks/pre-push", "scripts/hook", "shared/settings.json", "dotfiles/bashrc"):
        agents.save(boxed.folder / name, "mine\n")
    boxed.git("config", "core.hooksPath", "githooks")
    (boxed.folder / "githooks" / "pre-commit").symlink_to("../scripts/hook")
    (boxed.folder / ".claude").symlink_to("shared")
    (boxed.user_home / ".bashrc").symlink_to(boxed.folder / "dotfiles" / "bashrc")
    script = """for name in githooks/pre-push scripts/hook .claude/settings.json dotfiles/bashrc; do
            echo theirs > $name
        done
        rm .claude && mkdir .claude && echo theirs > .claude/settings.json"""
    run = succeeds(boxed, script)
    names = ("githooks/pre-push", "scripts/hook", ".claude/settings.json", "dotfiles/bashrc")
    assert [(boxed.folder / name).read_text() for name in names] == ["mine\n"] * 4
    assert (boxed.folder / ".claude.from-sandbox" / "settings.json").exists() and ".claude" in run["notes"][0]


def test_one_run_ending_does_not_undo_the_protection_of_another(boxed):
    boxed.shell(
        "long", "touch began; until [ -e go ]; do sleep 0.05; done; ! mkdir -p .claude/hooks", "--sandbox"
    )
    waiting = boxed.start("run", "long")
    boxed.until((boxed.folder / "began").exists)
    succeeds(boxed, "true")
    (boxed.folder / "go").touch()
    assert waiting.wait() == 0 and not (boxed.folder / ".claude").exists()


TIDY = """exec 2>&-
    setsid sleep 600 &
    trap 'sleep 0.3; touch tidied; exit' TERM
    touch opencode.json began
    while :; do sleep 0.05; done"""


@pytest.mark.parametrize("how", ["timeout", "kill", "crash"])
def test_a_run_is_ended_with_time_to_tidy_up_and_nothing_is_left(boxed, how):
    boxed.shell("job", TIDY, "--sandbox", "--timeout", "10s" if how == "timeout" else "5m")
    boxed.start("run", "job")
    boxed.until((boxed.folder / "began").exists)
    if how == "kill":
        boxed("kill", "job")
    elif how == "crash":
        [launcher] = [each for each in boxed.processes() if "launch.mjs" in " ".join(each.cmdline())]
        launcher.parent().kill()
        boxed.until(lambda: boxed("tick") and boxed.json("log")[0]["status"] != "running")
    [run] = boxed.settled()
    assert run["reason"] == {"timeout": "timeout", "kill": "killed", "crash": "interrupted"}[how]
    assert (boxed.folder / "tidied").exists()
    boxed.until(lambda: not boxed.processes())
    assert sorted(os.listdir(boxed.folder)) == [
        ".git",
        "README",
        "began",
        "opencode.json.from-sandbox",
        "tidied",
    ]


def test_leftovers_are_ended_as_outside_and_the_status_is_the_commands(boxed):
    leftover = "(trap 'touch tidied; exit' TERM; touch began; while :; do sleep 0.05; done) &"
    boxed.shell("job", f"{leftover}\nuntil [ -e began ]; do sleep 0.05; done; exit 7", "--sandbox")
    run = boxed.run("job")
    assert run["exitCode"] == 7 and "left running was ended (sh)" in run["notes"][0]
    assert (boxed.folder / "tidied").exists()
    boxed.until(lambda: not boxed.processes())


def test_a_launcher_whose_plan_cannot_be_made_runs_nothing_and_is_ended(boxed):
    boxed.shell("job", "touch ran", "--sandbox")
    placeholders._make(path := str(boxed.folder / ".vscode"))
    fcntl.flock(lock := os.open(path, os.O_RDONLY), fcntl.LOCK_EX)
    run = boxed.run("job")
    os.close(lock)
    assert run["reason"] == "start" and "keeps it locked" in run["error"]
    boxed.until(lambda: not boxed.processes())
    assert not (boxed.folder / "ran").exists()


def test_a_run_fails_as_start_rather_than_run_unconfined(boxed, tmp_path):
    agents.save(broken := tmp_path / "tools" / "bwrap", f'#!/bin/sh\nexec {shutil.which("bwrap")} "$@"\n')
    broken.chmod(0o755)
    boxed.env["PATH"] = f"{broken.parent}:{boxed.env['PATH']}"
    boxed.shell("job", "touch ran", "--sandbox")
    broken.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2; exit 1\n")
    run = boxed.run("job")
    assert run["reason"] == "start" and "No permissions to create new namespace" in run["error"]
    assert not (boxed.folder / "ran").exists()
    assert "No permissions" in boxed.shell("other", "true", "--sandbox", status=2).stderr


def test_a_bare_or_deep_repository_keeps_what_the_run_did_not_change(boxed):
    boxed.git("clone", "-q", "--mirror", ".", bare := boxed.user_home / "backup.git")
    agents.save(bare / "hooks" / "post-receive", "#!/bin/sh\n")
    agents.save(bare / "hooks" / "update", "#!/bin/sh\n")
    boxed.git("clone", "-q", ".", deep := boxed.folder / "a" / "b" / "c" / "d")
    boxed.git("config", "pull.rebase", "true", cwd=deep)
    script = f"""set -e; cd {deep}
        git commit -q --allow-empty -m Work && git push -q {bare} main
        echo theirs >> {bare}/hooks/update; touch {bare}/hooks/new"""
    succeeds(boxed, script, "--write", bare)
    renamed = sorted(boxed.user_home.rglob("*.from-sandbox"))
    assert renamed == [bare / "hooks" / "new.from-sandbox", bare / "hooks" / "update.from-sandbox"]


def test_a_protected_path_needs_no_folders_above_it(boxed):
    boxed.git("config", "core.hooksPath", "web/.husky/_")
    succeeds(boxed, "mkdir -p web/.husky/_")
    assert os.listdir(boxed.folder / "web" / ".husky") == ["_.from-sandbox"]


def test_node_modules_on_path_can_be_installed_afresh(boxed):
    (programs := boxed.folder / "node_modules" / ".bin").mkdir(parents=True)
    boxed.env["PATH"] = f"{programs}:{boxed.env['PATH']}"
    succeeds(boxed, f"rm -r node_modules && mkdir -p {programs} && touch {programs}/git {programs}/tsc")
    assert sorted(os.listdir(programs)) == ["git.from-sandbox", "tsc"]


def test_a_hidden_project_gets_no_folder_in_place_of_a_settings_file(boxed):
    """OpenCode stops at an opencode.json that is a folder."""
    boxed.folder = boxed.folder.rename(boxed.user_home / ".dotfiles")
    assert succeeds(boxed, "ls")["finalText"] == "README"
