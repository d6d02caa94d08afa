"""Calls to the OS's own commands, made the same way from a terminal and from a timer."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple
lazy import subprocess

NOT_FOUND = 127


class Reply(NamedTuple):
    code: int
    out: bytes
    err: bytes

    @property
    def complaint(self) -> str:
        words = (self.err or self.out).decode(errors="replace").split()
        return " ".join(words)[:300].rstrip(".") or f"exit status {self.code}"


if sys.platform == "win32":

    def account_home() -> str:
        return os.path.expanduser("~")

    def user_id() -> int:
        raise NotImplementedError("Windows has no numeric user id")

    def account_name() -> str:
        return os.getlogin()

    def call(argv: list[str], env: dict[str, str] | None = None, feed: bytes = b"") -> Reply:
        try:
            done = subprocess.run(
                argv,
                env={**os.environ, **(env or {})},
                input=feed,
                capture_output=True,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
        except OSError as error:
            return Reply(NOT_FOUND, b"", f"{argv[0]}: {error.strerror}".encode())
        return Reply(done.returncode, done.stdout, done.stderr)

else:
    import pwd

    user_id = os.getuid

    def account_name() -> str:
        return pwd.getpwuid(user_id()).pw_name

    def account_home() -> str:
        """The home that the OS's timers know, whatever $HOME says here."""
        try:
            return pwd.getpwuid(user_id()).pw_dir
        except KeyError:
            return os.path.expanduser("~")

    def call(argv: list[str], env: dict[str, str] | None = None, feed: bytes = b"") -> Reply:
        # Every `enable` comes here, and importing subprocess costs more than running `crontab -l`.
        # The C locale keeps "no crontab for" in English.
        full = {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C", **(env or {})}
        (stdin, to_stdin), (from_out, out), (from_err, err) = os.pipe(), os.pipe(), os.pipe()
        wiring = [(os.POSIX_SPAWN_DUP2, fd, number) for number, fd in enumerate((stdin, out, err))]
        with open(to_stdin, "wb") as inward, open(from_out, "rb") as output, open(from_err, "rb") as errors:
            try:
                pid = os.posix_spawn(_find(argv[0]), argv, full, file_actions=wiring)
            except OSError as error:
                return Reply(NOT_FOUND, b"", os.fsencode(f"{argv[0]}: {error.strerror}"))
            finally:
                for fd in (stdin, out, err):
                    os.close(fd)
            with suppress(BrokenPipeError), inward:
                inward.write(feed)
            said, complained = output.read(), errors.read()
        return Reply(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), said, complained)

    def _find(program: str) -> str:
        # A runner has its job's PATH, which need not hold the system's folders.
        folders = [*filter(os.path.isabs, os.get_exec_path()), "/usr/bin", "/bin"]
        paths = [os.path.join(folder, program) for folder in folders]
        return next((path for path in paths if os.access(path, os.X_OK)), paths[-1])
