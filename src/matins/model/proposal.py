"""What a run changed in a worktree."""

from typing import NamedTuple


class Worktree(NamedTuple):
    """Where a run worked, as its record gives it."""

    path: str
    branch: str
    base: str
    repository: str
    diffstat: str | None = None

    def as_json(self) -> dict[str, object]:
        return self._asdict()
