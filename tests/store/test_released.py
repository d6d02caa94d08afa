"""A state folder of each released format opens whole. `said.json` has what that release printed of it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from matins.store import VERSION

RELEASED = sorted((Path(__file__).parent / "released").iterdir())


def within(then, now):
    """A later version may add fields, and nothing else."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(key in now and within(then[key], now[key]) for key in then)
    if isinstance(then, list):
        return isinstance(now, list) and len(then) == len(now) and all(map(within, then, now, strict=True))
    return then == now


@pytest.mark.parametrize("kept", RELEASED, ids=lambda path: path.name)
def test_a_released_store_opens_whole(matins, kept):
    shutil.copytree(kept / "state", matins.home, dirs_exist_ok=True)
    said = json.loads((kept / "said.json").read_text())
    for command, then in said.items():
        printed = matins(*command.split(), "--json").stdout.replace(matins.home.as_posix(), "/srv/state")
        now = [json.loads(line) for line in printed.splitlines()]
        if command == "config get":
            now = [next(each for each in now if each["name"] == old["name"]) for old in then]
        assert within(then, now), command
    chat = matins("show", "recap").stdout
    assert "● bash echo three" in chat and "Three commits." in chat

    matins("edit", "script", "--cwd", ".")
    assert matins.json("run", "script")[0]["finalText"] == "DETAILS-OF-THE-JOB DETAILS-OF-THE-PROFILE"


def test_todays_format_is_kept_and_its_schema_has_not_changed_since(matins, tmp_path):
    def schema(path):
        with closing(sqlite3.connect(path)) as db:
            return sorted(db.execute("SELECT name, sql FROM sqlite_schema"))

    matins("list")
    shutil.copy(RELEASED[VERSION - 1] / "state/matins.db", tmp_path / "kept.db")
    assert schema(tmp_path / "kept.db") == schema(matins.home / "matins.db")


def test_what_format_2_owed_is_done_and_what_it_had_seen_is_not(matins):
    shutil.copytree(RELEASED[1] / "state", matins.home, dirs_exist_ok=True)
    matins("edit", "given", "--cwd", ".", "--enable")
    assert matins.json("run", "given", "--input", "-", "--key", "k1", input="again")[0]["reason"] == "seen"
    matins("tick")
    matins.until(lambda: [run["finalText"] for run in matins.json("log", "given")] == ["AN-INPUT"])
