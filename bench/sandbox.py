"""What --sandbox adds to a run, beside what `srt` takes by itself: python -m bench.sandbox"""

import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.rig import agents
from tests.rig.command import BIN, Matins

ROUNDS = 21


def main():
    with tempfile.TemporaryDirectory() as root:
        matins = Matins(Path(root))
        matins.env["PATH"] = f"{BIN}:{agents.PATH}:{agents.TOOLS}/js/node_modules/.bin"
        subprocess.run(["git", "clone", "-q", Path(__file__).parents[1], matins.folder], check=True)
        matins.shell("outside", "true")
        matins.shell("inside", "true", "--sandbox")
        commands = {
            "run": matins.command("run", "outside"),
            "run, with --sandbox": matins.command("run", "inside"),
            "srt true": ["srt", "true"],
        }
        taken = {label: [] for label in commands}
        for _ in range(ROUNDS):
            for label, command in commands.items():
                began = time.perf_counter()
                subprocess.run(command, env=matins.env, cwd=matins.folder, capture_output=True, check=True)
                taken[label].append((time.perf_counter() - began) * 1000)
        matins.close()
    taken["added by --sandbox"] = [
        inside - outside for inside, outside in zip(taken["run, with --sandbox"], taken["run"], strict=True)
    ]
    for label, times in taken.items():
        print(f"{label:22}{median(times):6.0f} ms")


if __name__ == "__main__":
    main()
