"""What a run's record says of its worktree."""

from typing import Literal, NamedTuple

type Check = Literal["passed", "failed"]


class Worktree(NamedTuple):
    """Where a run worked and what it left there, as its record gives it."""

    path: str
    branch: str
    base: str
    """A commit."""
    repository: str
    diffstat: str | None = None
    base_name: str | None = None
    proposal: str | None = None
    check: Check | None = None
    pr: str | None = None

    def as_json(self) -> dict[str, str | None]:
        return {"baseName" if key == "base_name" else key: value for key, value in self._asdict().items()}

    def summary(self) -> str | None:
        """The one wording of a run's proposal: `proposal 3fa9c1d2: 2 files changed, ...; check passed`."""
        if not self.diffstat:
            return None
        name = f"proposal {self.proposal}" if self.proposal else f"branch {self.branch}"
        return "; ".join(
            filter(None, (f"{name}: {self.diffstat}", self.check and f"check {self.check}", self.pr))
        )
