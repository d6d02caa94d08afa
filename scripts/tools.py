"""Installs the programs that the tests use under .tools/, with no root: `pi`, or `all`."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path

import rattler

TOOLS = Path(__file__).resolve().parents[1] / ".tools"
FOR_PI = {"conda": ["nodejs=26"], "npm": ["@earendil-works/pi-coding-agent@1.12.0"], "js": []}
FOR_THE_REST = {
    "conda": ["gh", "gitea", "ntfy", "ripgrep", "temporalio-cli"],
    "npm": [
        "@anthropic-ai/claude-code@2.1.361",
        "@openai/codex@0.182.0",
        "@google/gemini-cli@0.72.0",
        "@github/copilot@1.0.102",
        "opencode-ai@1.19.6",
    ],
    "js": ["typescript@7", "@biomejs/biome@2", "@anthropic-ai/sandbox-runtime@0.0.84"],
}


async def from_conda_forge(specs):
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, TOOLS / "conda", show_progress=False)


def main(what):
    wanted = {key: names + (FOR_THE_REST[key] if what == "all" else []) for key, names in FOR_PI.items()}
    if what == "pi" and (TOOLS / "npm/node_modules/.bin/pi").exists():
        return  # Installing Node alone would remove the rest.
    asyncio.run(from_conda_forge(wanted.pop("conda")))
    env = os.environ | {"PATH": f"{TOOLS / 'conda/bin'}{os.pathsep}{os.environ['PATH']}"}
    for folder, packages in wanted.items():
        if packages:
            command = ["npm", "install", "--no-audit", "--no-fund", "--prefix", TOOLS / folder, *packages]
            subprocess.run(command, env=env, check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
