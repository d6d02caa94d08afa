"""The first program inside the sandbox: it finishes setting up, runs the command, and reports its end.

It is run as a script, with the standard library alone, as the rest of matins is hidden there.
"""

import json
import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
lazy import ctypes

_TO_LAUNCHER = 3
_PR_CAPBSET_DROP, _PR_SET_CHILD_SUBREAPER = 24, 36
_RELAY_START_SECONDS = 20
# What the launcher, bash and Python put in this process's environment. The rest of it is srt's.
_NOT_SRT = ("PATH", "PWD", "OLDPWD", "SHLVL", "_", "LC_CTYPE")

if sys.platform != "win32":

    def main(plan_file: str) -> None:
        with open(plan_file, encoding="utf-8") as file:
            plan = json.load(file)
        os.set_inheritable(_TO_LAUNCHER, False)
        for name, target in plan["links"].items():
            with suppress(OSError):
                os.makedirs(os.path.dirname(name), exist_ok=True)
                os.symlink(target, name)
        # A hidden folder is an empty one in memory. What was written there would be lost without a word.
        for folder in plan["sealed"]:
            os.makedirs(folder, exist_ok=True)
        for folder in plan["sealed"]:
            os.chmod(folder, 0o555)
        os.chdir(plan["cwd"])
        relays = [_start_relay(plan["socat"], host, int(port)) for port, host in plan["relays"].items()]
        of_srt = {name: value for name, value in os.environ.items() if name not in _NOT_SRT}
        _adopt_orphans_and_drop_powers()
        os.environ["PATH"] = plan["env"].get("PATH", os.defpath)
        command = _spawn(plan["args"], plan["env"] | of_srt | plan["overrides"])
        _tell(started=True)
        while (ended := os.wait())[0] != command:
            pass
        for relay in relays:
            with suppress(OSError):
                os.killpg(relay, signal.SIGKILL)
                while True:
                    os.waitpid(-relay, 0)
        stays = _has_children()
        _tell(
            status=os.waitstatus_to_exitcode(ended[1]),
            stays=stays,
            left=_names_of_children() if stays else [],
        )
        # On Linux, every process in the sandbox is killed when this one ends.
        with suppress(ChildProcessError):
            while True:
                os.wait()

    def _tell(**event: object) -> None:
        os.write(_TO_LAUNCHER, json.dumps(event).encode() + b"\n")

    def _names_of_children() -> list[str]:
        """Only Linux tells."""
        names = []
        with suppress(OSError), open("/proc/thread-self/children", encoding="ascii") as children:
            for pid in children.read().split():
                with open(f"/proc/{pid}/comm", encoding="utf-8", errors="replace") as file:
                    names.append(file.read().strip())
        return list(dict.fromkeys(names))

    def _spawn(args: list[str], env: Mapping[str, str]) -> int:
        usual = (signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ)
        try:
            # Not `setsid`, which conda-forge's Python 3.15 lacks.
            return os.posix_spawnp(args[0], args, env, setsigdef=usual, setpgroup=0)
        except OSError as error:
            sys.exit(f"cannot start {args[0]}: {error.strerror}")

    def _start_relay(socat: str, host: str, port: int) -> int:
        """The sandbox has a loopback of its own. This joins one of its ports to the machine's, by srt's proxy."""
        login, _, proxy = os.environ["HTTP_PROXY"].removeprefix("http://").rpartition("@")
        token, proxy_port = login.partition(":")[2], proxy.partition(":")[2]
        listen = f"TCP6-LISTEN:{port},bind={host}" if host.startswith("[") else f"TCP4-LISTEN:{port}"
        onward = f"PROXY:localhost:{host}:{port},proxyport={proxy_port},proxyauth=srt:{token}"
        relay = _spawn([socat, "-lf/dev/null", f"{listen},fork,reuseaddr,backlog=512", onward], {})
        deadline = time.monotonic() + _RELAY_START_SECONDS
        while not _is_listening("tcp6" if host.startswith("[") else "tcp", port):
            if os.waitpid(relay, os.WNOHANG)[0] or time.monotonic() > deadline:
                sys.exit(f"cannot open port {port} inside the sandbox, to reach {host}:{port}")
            time.sleep(0.001)
        return relay

    def _is_listening(protocol: str, port: int) -> bool:
        with open(f"/proc/net/{protocol}", encoding="ascii") as table:
            return any(row[1].endswith(f":{port:04X}") and row[3] == "0A" for row in map(str.split, table))

    def _adopt_orphans_and_drop_powers() -> None:
        """srt leaves root its capabilities within the sandbox, with which it could write in sealed folders."""
        if sys.platform == "linux":
            prctl = ctypes.CDLL(None).prctl
            prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            for capability in range(64):
                prctl(_PR_CAPBSET_DROP, capability, 0, 0, 0)

    def _has_children() -> bool:
        try:
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        except ChildProcessError:
            return False
        return True

    if __name__ == "__main__":
        main(sys.argv[1])
