"""What the store and its backup keep, and what they let go of."""

import sqlite3
from contextlib import closing

import pytest

from matins import clock
from matins.engine import upkeep
from matins.notify import inbox
from matins.service import lookup
from matins.store import accounts, answers, backup, runs, values
from tests.rig.agents import save
from tests.rig.webhook import Webhook

SECRETS = [
    "--env",
    "KEY=canary-key",
    "--notify",
    "json://me:canary-hook@127.0.0.1:9/",
    "--notify-on",
    "never",
]


def upkeep_at(store, now):
    values.put(store, "facts", "upkeep_at", None)
    upkeep.if_due(store, now)


def files_with_canaries(matins):
    return sorted(
        path.name for path in matins.home.rglob("*") if path.is_file() and b"canary" in path.read_bytes()
    )


@pytest.mark.parametrize("purge", [True, False])
def test_a_deleted_jobs_secrets_go_at_once_or_after_30_days(matins, store, purge):
    matins.shell("job", "true", *SECRETS, env={"HTTPS_PROXY": "http://me:canary-proxy@127.0.0.1:9"})
    matins("edit", "job", "--env", "KEY=canary-rotated" + "x" * 9000)
    matins("delete", "job")
    matins("config", "unset", "notify")  # Notifications forget the proxy of the shell too.
    upkeep_at(store, clock.now() + 29 * clock.DAY)
    assert "backup.db" in files_with_canaries(matins)
    if purge:
        matins("delete", "job", "--purge")
    else:
        upkeep_at(store, clock.now() + 31 * clock.DAY)
    store.close()
    assert files_with_canaries(matins) == []
    assert "matins edit job --env KEY" in matins("restore", "job").stdout
    assert matins.json("get", "job")[0]["env"] == []


def test_a_lost_store_is_reported_and_its_backup_kept(matins, store):
    matins.shell("old", "true")
    backup.take(store)
    store.close()
    (matins.home / "matins.db").unlink()

    assert "doctor --restore" in matins("list").stderr
    assert "doctor --restore" in matins.shell("new", "true").stdout
    matins("run", "new")
    matins.until(lambda: not matins.processes())
    upkeep_at(store, clock.now())
    assert "The store was lost" in [entry.title for entry in inbox.entries(store)]
    store.close()
    assert "--restore" in matins.json("doctor", status=1)[0]["fix"]
    matins("doctor", "--restore")
    assert [job["id"] for job in matins.json("list")] == ["old"]


@pytest.mark.parametrize("lost", [True, False])
def test_a_budget_stays_spent_after_a_restore(matins, store, add, lost):
    add(agent="pi", budget_day="1k")
    backup.take(store)
    today = clock.local(clock.now(), "%Y-%m-%d")
    for _ in range(2):
        with store.write():
            accounts.add_spend(store, "job", today, 600, 0.25)
    store.close()
    if lost:
        (matins.home / "matins.db").unlink()
    matins("doctor", "--restore", status=None)
    assert (
        tuple(accounts.spent(store, "job", today)) == tuple(accounts.spent(store, "*", today)) == (1200, 0.5)
    )


def test_the_oldest_answers_are_cut_short_past_the_size(matins, store):
    matins("config", "set", "retention-size", "50KB")
    matins.shell("job", "seq 4000")
    for _ in range(4):
        matins("run", "job")
    matins.until(lambda: not matins.processes())
    texts = [run.final_text for run in runs.history(store)]
    assert [text.endswith(answers.CUT) for text in texts] == [True, True, False, False]
    assert texts[0].startswith("1\n2\n") and len(texts[0]) < 400 and texts[3].split()[-1] == "4000"


def test_damage_that_the_backup_finds_reaches_the_person(matins, store):
    hook = Webhook()
    hook.up()
    matins("config", "set", "notify", hook.url())
    matins.shell("job", "true")
    backup.take(store)
    store.close()
    sound = (matins.home / "backup.db").read_bytes()
    with closing(sqlite3.connect(store.path)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'jobs_content'").fetchone()
    with open(store.path, "r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    assert matins.json("doctor", status=None)[0]["status"] == "ok", "doctor itself reads no index through"

    for _ in range(2):
        upkeep_at(store, clock.now())
    assert [entry.title for entry in inbox.entries(store)] == ["The backup failed"]
    assert len(hook.messages) == 1 and (matins.home / "backup.db").read_bytes() == sound
    store.close()
    assert "--restore" in matins.json("doctor", status=1)[0]["fix"]
    matins("doctor", "--restore")
    assert lookup.find(store, "job") and backup.last_failure(store) is None


def test_a_sandboxs_caches_go_once_they_pass_the_size(matins, store):
    matins.shell("job", "echo done")
    matins("run", "job")
    matins.until(lambda: not matins.processes())
    save(package := matins.home / "jobs/1-job/cache/go/package", "x" * 100_000)
    package.parent.chmod(0o555)
    for limit, stays in (("1MB", True), ("50KB", False)):
        matins("config", "set", "retention-size", limit)
        upkeep_at(store, clock.now())
        assert package.exists() == stays
