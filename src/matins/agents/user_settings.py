"""Reading and changing an agent's settings, in its files or through its own program."""

import os
from typing import Any
lazy import shutil
lazy import subprocess
lazy import tempfile
lazy import tomllib

from matins.errors import Failure, quote
lazy from matins import home, plain, programs
lazy from matins.agents import jsonc

PATIENCE = 120


def program(agent: str) -> str:
    if found := shutil.which(agent):
        return os.path.abspath(found)
    raise Failure(f"there is no {quote(agent)} on PATH; install it, or use a shell in which it runs")


def start(agent: str, *words: str) -> subprocess.CompletedProcess[bytes]:
    # In an empty folder, no project's settings are read in place of the user's, or changed.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
        try:
            return subprocess.run(
                programs.direct([program(agent), *words], os.environ),
                input=b"",
                cwd=empty,
                env={**os.environ, "PWD": empty},
                capture_output=True,
                timeout=PATIENCE,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"`{agent} {words[0]}` did not end within {PATIENCE} s") from None
        except OSError as error:
            raise Failure(f"cannot start {agent}: {error.strerror}") from None


def command(agent: str, *words: str) -> None:
    done = start(agent, *words)
    if done.returncode:
        said = plain.line((done.stderr or done.stdout).decode(errors="replace")[-500:], 500)
        raise Failure(f"`{agent} {words[0]}` failed: {said or f'exit status {done.returncode}'}")


def folder(variable: str, *usual: str) -> str:
    return os.path.abspath(os.path.expanduser(os.environ.get(variable) or os.path.join("~", *usual)))


def read(path: str) -> str:
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
            return file.read()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None


def settings(path: str) -> dict[str, Any]:
    """Refuses a file that does not parse, which the agent's own command might write over."""
    text = read(path).removeprefix("\ufeff")
    try:
        found = tomllib.loads(text) if path.endswith(".toml") else jsonc.loads(text)
        if not isinstance(found, dict):
            raise ValueError("it is not an object")
        return found
    except (ValueError, RecursionError) as error:
        raise Failure(
            f"cannot read {path}: {error}; it was left as it is, so mend it and try again"
        ) from None


def rewrite(path: str, text: str) -> None:
    """At one stroke, keeping the file's mode and any link to it."""
    real = os.path.realpath(path)
    try:
        mode = os.stat(real).st_mode if os.path.exists(real) else 0o600
        home.make(os.path.dirname(real))
        home.write(real, text)
        os.chmod(real, mode)
    except OSError as error:
        raise Failure(f"cannot write {path}: {error.strerror}") from None
