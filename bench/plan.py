"""What one run of the benchmark is to measure, and with what."""

import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

CHECKOUT = Path(__file__).resolve().parents[1]


class Size(NamedTuple):
    jobs: int
    runs: int

    def __str__(self):
        return f"{self.jobs:,} / {self.runs:,}"


SIZES = (Size(5, 200), Size(100, 10_000), Size(1000, 100_000), Size(10_000, 1_000_000))


class Plan(NamedTuple):
    matins: Path
    pi_tick: Path | None
    """The folder that has pi-tick.mjs."""
    earlier: Path | None
    """The bin/matins of an earlier release."""
    sizes: list[Size]
    repeats: int
    minutes: int
    match: str
    seed: int
    now: int
    """The instant that the data is made for."""
    root: Path
    open: ExitStack
    """Closed when the benchmark ends."""
    worlds: dict

    @property
    def python(self):
        return self.matins.with_name("python")

    @property
    def few(self):
        """Repeats for what is slow, or has no target."""
        return max(1, self.repeats // 2)


def install():
    """A wheel of the checkout, compiled, in an environment with no .pth file to slow Python's start."""
    venv = CHECKOUT / "build/bench"
    if not venv.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", venv / "bin/python"]
    how = ["--compile-bytecode", "--reinstall-package", "matins", "--constraint", "requirements-dev.txt"]
    subprocess.run([*uv, *how, ".[fleet]"], cwd=CHECKOUT, check=True)
    return venv / "bin/matins"
