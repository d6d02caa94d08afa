"""Runs this checkout as a Windows program under Wine, with the real Pi on a scripted model.

It needs Debian's wine, and the .venv and the Pi that `make test` installs. Wine has no Task Scheduler and no `sh`.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rattler

from tests.rig import agents
from tests.rig.model import ModelServer

REPOSITORY = Path(__file__).resolve().parents[1]
PI = agents.TOOLS / "npm/node_modules/.bin/pi"
PYTHON = (REPOSITORY / ".python-version").read_text().strip()
# Node 26.15 aborts under Wine 8 as V8 reserves its memory ("SegmentedTable::InitializeTable").
NODE = "22"

# Wine 8 lacks the calls behind these.
FOR_PSUTIL = """\
import psutil._psutil_windows as calls
calls.proc_is_suspended = lambda pid: False
calls.proc_exe = lambda pid: r"\\Device\\HarddiskVolume1\\unknown.exe"
"""
FOR_NODE = "require('net').Socket.prototype.setKeepAlive = function () { return this }\n"
AS_PNPM_WRITES = '@SETLOCAL\r\n@"{node}" --require=C:\\wine.cjs "{script}" %*\r\n'
HOLD_THE_STORE = "from matins.store import Store; s = Store(); s.db; print(flush=True); input()"


def windows(path):
    return "Z:" + str(path).replace("/", "\\")


async def install_python_and_node(prefix):
    records = await rattler.solve(
        ["conda-forge"], [f"python={PYTHON}", f"nodejs={NODE}"], platforms=["win-64", "noarch"]
    )
    programs = [record for record in records if record.subdir == "win-64"]
    await rattler.install(programs, prefix, platform=rattler.Platform("win-64"), show_progress=False)


def build(root, env):
    prefix, packages = root / "python", root / "python/Lib/site-packages"
    asyncio.run(install_python_and_node(prefix))
    target = ["--python-platform", "windows", "--python-version", PYTHON, "--target", packages]
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "-q", *target, REPOSITORY], check=True)
    (prefix / "DLLs/_wmi.pyd").unlink()
    (packages / "sitecustomize.py").write_text(FOR_PSUTIL)
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=env, check=True, capture_output=True)
    (root / "wine/drive_c/wine.cjs").write_text(FOR_NODE)
    shim = AS_PNPM_WRITES.format(node=windows(prefix / "node.exe"), script=windows(PI.resolve()))
    (prefix / "pi.cmd").write_text(shim, newline="")


def check(root, env, server):
    python = ["wine", root / "python/python.exe"]

    def matins(*words, status=0):
        done = subprocess.run(
            [*python, "-m", "matins", *words], env=env, cwd=root, input=b"", capture_output=True
        )
        said = (done.stdout + done.stderr).decode()
        assert done.returncode == status, said
        return said

    setup = agents.configure("pi", root / "home", server)
    settings = f"PI_CODING_AGENT_DIR={windows(root / 'home/.pi/agent')}"
    matins("add", "job", 'Say "✓" & 100%PATH%', "--when", "manual", "--env", settings, *setup.flags)
    assert "✓" in matins("get", "job")
    print("ok: piped output keeps its letters")

    assert "Done." in matins("run", "job") and 'Say "✓" & 100%PATH%' in server.requests[0].text
    print("ok: Pi runs from behind pnpm's batch file")

    matins("edit", "job", "--when", "in 5 seconds", "--enable")
    time.sleep(5)
    matins("tick")
    deadline = time.monotonic() + 300
    while [json.loads(line)["status"] for line in matins("log", "--json").splitlines()] != ["ok", "ok"]:
        assert time.monotonic() < deadline, matins("log")
    print("ok: a run outlives its tick")

    take = "from matins.store import Store, backup; backup.take(Store())"
    ask = "from matins.timers import job_object; assert not job_object.ends_its_processes()"
    subprocess.run([*python, "-c", f"{take}; {ask}"], env=env, input=b"", capture_output=True, check=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*python, "-c", HOLD_THE_STORE], env=env, **pipes) as holder:
        holder.stdout.readline()
        assert "another program has" in matins("doctor", "--restore", status=1)
    print("ok: a restore says that the store is open")


def main(root):
    (root / "home").mkdir(exist_ok=True)
    env = {
        "HOME": str(root / "home"),
        "PATH": os.defpath,
        "LANG": "C.UTF-8",
        "WINEPREFIX": str(root / "wine"),
        "WINEDEBUG": "-all",
        "WINEPATH": windows(root / "python"),
        "MATINS_HOME": windows(root / "state"),
        "MATINS_TIMER": "none",
    }
    try:
        build(root, env)
        with ModelServer() as server:
            check(root, env, server)
    finally:
        subprocess.run(["wineserver", "--kill"], env=env)  # Only that of this prefix.
    print("All checks passed")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        main(Path(folder))
