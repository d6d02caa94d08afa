"""What --sandbox adds to a run's start and to its whole, beside what `srt` takes by itself: python -m bench.sandbox"""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.rig import agents
from tests.rig.command import BIN, Matins

ROUNDS = 21
STAMP = "date +%s.%N > began"


def main():
    with tempfile.TemporaryDirectory() as root:
        matins = Matins(Path(root))
        matins.env["PATH"] = f"{BIN}:{agents.PATH}:{agents.TOOLS}/js/node_modules/.bin"
        subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], matins.folder], check=True)
        matins.shell("outside", STAMP)
        matins.shell("inside", STAMP, "--sandbox")
        files = {"denyRead": ["~"], "allowWrite": ["."], "denyWrite": []}
        settings = Path(root) / "srt.json"
        agents.save(settings, {"filesystem": files, "network": {"allowedDomains": [], "deniedDomains": []}})
        commands = {
            "run": matins.command("run", "outside"),
            "run, with --sandbox": matins.command("run", "inside"),
            "srt": ["srt", "--settings", settings, "-c", STAMP],
        }
        taken = {label: [] for label in commands}
        for _ in range(ROUNDS):
            for label, command in commands.items():
                began = time.time()
                subprocess.run(command, env=matins.env, cwd=matins.folder, capture_output=True, check=True)
                started = float((matins.folder / "began").read_text())
                taken[label].append((started - began, time.time() - began))
        matins.close()
    pairs = zip(taken["run, with --sandbox"], taken["run"], strict=True)
    taken["added by --sandbox"] = [
        (inside[0] - outside[0], inside[1] - outside[1]) for inside, outside in pairs
    ]
    print(f"{'ms':22}{'start':>6}{'whole':>7}")
    for label, times in taken.items():
        start, whole = (median(column) * 1000 for column in zip(*times, strict=True))
        print(f"{label:22}{start:6.0f}{whole:7.0f}")


if __name__ == "__main__":
    main()
