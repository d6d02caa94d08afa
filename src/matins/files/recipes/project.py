"""How a project installs, tests and lints, by the files in its folder."""

import os
import re
from contextlib import suppress

BLANKS = {
    "install": "The command that installs the dependencies in a new worktree",
    "test": "The command that runs the tests",
    "lint": "The command that runs the linter",
    "registry": "The `--net` preset or host of the package registry",
    "label": "The label of the issues to work on",
}
MAY_BE_EMPTY = ("install", "registry")

KINDS = {
    "pnpm-lock.yaml": ("pnpm install --frozen-lockfile", "pnpm test", "pnpm run lint", "node"),
    "yarn.lock": ("yarn install", "yarn test", "yarn run lint", "node"),
    "package-lock.json": ("npm ci", "npm test", "npm run lint", "node"),
    "uv.lock": ("uv sync", "uv run pytest", "uv run ruff check .", "python"),
    "poetry.lock": ("poetry install", "poetry run pytest", "poetry run ruff check .", "python"),
    "Cargo.toml": ("", "cargo test", "cargo clippy -- -D warnings", "rust"),
    "go.mod": ("", "go test ./...", "go vet ./...", "go"),
    "pyproject.toml": ("", "python3 -m pytest", "ruff check .", "python"),
    "package.json": ("npm install", "npm test", "npm run lint", "node"),
}
"""The first four blanks, by the first of these files that is there."""


def guess(folder: str) -> dict[str, str]:
    """A blank that the files say nothing of is left out."""
    found = {"install": "", "registry": "", "label": "matins"}
    if marker := next((name for name in KINDS if os.path.exists(os.path.join(folder, name))), None):
        found |= zip(BLANKS, KINDS[marker], strict=False)
    for command, tool in (("test", "pytest"), ("lint", "ruff")):
        if re.search(rf"(?m)^{command} *:(?!=)", _read(folder, "Makefile")):
            found[command] = f"make {command}"
        elif found["registry"] == "node" and not re.search(
            rf'"{command}"\s*:', _read(folder, "package.json")
        ):
            del found[command]
        elif found["registry"] == "python" and tool not in _read(folder, "pyproject.toml"):
            del found[command]
    return found


def _read(folder: str, name: str) -> str:
    with suppress(OSError), open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
        return file.read(1_000_000)
    return ""
