"""The released matins, taken from this repository's history, and an upgrade from it in place."""

import io
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FORMAT_1 = "6bb659c"


class Installed:
    """A folder that comes first on Python's path."""

    def __init__(self, folder, commit=FORMAT_1):
        taken = subprocess.run(["git", "archive", f"{commit}:src"], cwd=ROOT, capture_output=True)
        if taken.returncode:
            pytest.skip(f"this checkout does not have the commit {commit}")
        with tarfile.open(fileobj=io.BytesIO(taken.stdout)) as archive:
            for member in archive:
                if member.isfile():
                    (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / member.name).write_bytes(archive.extractfile(member).read())
        self.package, self.env = folder / "matins", {"PYTHONPATH": str(folder)}

    def upgrade(self):
        """To the files of today's wheel."""
        new = shutil.copytree(ROOT / "src/matins", self.package.with_name("new"))
        (new / "dispatch").mkdir()
        shutil.copy(ROOT / "packaging/loop.py", new / "dispatch")
        self.package.rename(self.package.with_name("old"))
        new.rename(self.package)
