"""`matins` alone: everything since the last look is listed or counted."""

import re
import shlex
from argparse import Namespace

import pytest

from matins.cli.overview import overview_command
from matins.clock import DAY, HOUR, MINUTE
from matins.engine import idle
from matins.model.quota import Reading
from matins.service import operations, overview
from matins.store import accounts
from tests.proposals.repository import Repository, night
from tests.rig.engine import broken, limit


@pytest.fixture
def look(world, capsys):
    def look():
        world.now += 1
        idle.stamp(world.store, world.now)
        overview_command(world.store, Namespace(json=False))
        return " ".join(capsys.readouterr().out.split())

    return look


def test_each_run_is_listed_or_counted_and_a_failure_is_never_crowded_out(world, look):
    world.at("01:09")
    world.add("poll", "every 5m", gate="take")
    for number in range(15):
        world.add(f"job-{number}", f"daily at 01:{number + 10}")
    for number in range(15):
        world.at(f"01:{number + 10}")
        world.finish(f"job-{number}", *([broken] if number == 0 else []))
    seen = look()
    assert "15 runs, 1 failed job-0 14m00s ago failed: reported" in seen
    assert len(re.findall(r"job-\d+ (\S+ ago|just now) ok Done", seen)) == overview.ROWS - 1
    assert "and 3 more jobs: 3 ok 1 job found nothing to do [matins log --since" in seen
    assert "Spent these runs $15.00, 165 tokens" in seen
    assert "job-0 is failing (reported): it could not be done [matins show job-0]" in seen


def test_it_counts_from_the_last_look_and_looking_twice_loses_nothing(world, look, monkeypatch):
    world.add("quick", "30 * * * *")
    world.add("slow", "daily at 01:45")
    for hour in ("00", "01"):
        world.at(f"{hour}:30")
        world.finish("quick")
    world.at("01:45")
    assert "2 runs quick 15m00s ago ok [2 ok] Done." in look()
    world.later(MINUTE)
    assert "2 runs" in look()

    world.later(HOUR // 2)
    world.finish("slow")
    with monkeypatch.context() as patch:
        patch.setenv("MATINS_RUN_ID", "some-run")
        look()
    world.later(11 * MINUTE)
    assert ": 1 run slow 11m00s ago ok" in look()
    world.now += overview.SAME_LOOK
    assert "Nothing has run since" in look()
    world.now -= HOUR
    assert ": 3 runs" in look()


def test_past_its_limit_it_says_at_least(world, look, monkeypatch):
    for module in ("matins.store.overview", "matins.cli.overview"):
        monkeypatch.setattr(f"{module}.MOST_RECORDS", 2)
    world.add("quick", "30 * * * *")
    for hour in range(3):
        world.at(f"0{hour}:30")
        world.finish("quick")
    assert "at least 2 runs" in look()


def test_a_hold_and_what_waits_for_it_show_only_while_it_stands(world, look):
    world.add("digest", "daily at 01:00")
    world.at("01:00")
    run = world.finish("digest", limit, reset=world.now + 3 * HOUR)
    accounts.put_reading(
        world.store, Reading("5h", 0.75, world.now + 3 * HOUR, world.now, "", run.account), world.now
    )
    seen = look()
    assert re.search(r"is on hold until .* Owed digest: 1 item for \S+ .* \[matins holds\]", seen)
    assert f"Quota left {run.account} 25% of 5h resets in 3h00m" in seen
    world.at("04:10")
    assert not re.search("on hold|Quota", look())
    world.finish("digest")
    assert not re.search("Needs attention|Owed", look())


def test_work_that_was_set_aside_needs_attention_until_it_is_dealt_with(world, look):
    world.add("digest", "daily at 01:00", gate="take")
    world.queue["digest"] = ["one"]
    world.at("01:00")
    world.finish("digest", limit, reset=world.now + HOUR)
    operations.change(world.store, "digest", {}, world.now, enable=False)
    world.later(2 * HOUR)
    assert "[matins enable digest]" in look()
    operations.change(world.store, "digest", {"window": "05:00-06:00"}, world.now, enable=True)
    world.later(8 * DAY)
    assert re.search(r"digest has 1 item set aside: .*\[matins retry digest\]", look())
    assert "has work set aside" not in look()


def test_more_failing_jobs_than_fit_are_counted(world):
    for number in range(overview.ROWS + 3):
        world.add(f"job-{number}", f"daily at 01:{number + 10}")
        world.at(f"01:{number + 10}")
        world.finish(f"job-{number}", broken)
    assert world.attention()[overview.ROWS :] == ["and 3 more failing jobs"]


def test_a_proposal_is_named_everywhere_and_each_command_works(matins):
    Repository.alone(matins, matins.folder)
    for _ in range(2):
        made = night(matins, "date +%N >> code; seq 20")["worktree"]
    seen = matins().stdout
    assert made["branch"] in seen and "matins ui" in seen
    commands = re.findall(r"\[matins (.*)\]", seen)
    assert [command.split()[0] for command in commands] == ["diff", "log"]
    diff, log = (matins(*shlex.split(command)).stdout for command in commands)
    assert ("+++ b/code" in diff, log.count(f"[proposal {made['proposal']}]")) == (True, 2)
    for words in (["inbox"], ["show", "job"]):
        assert f"matins diff {made['proposal']}" in matins(*words).stdout
    (record,) = matins.json()
    assert record["counts"] == [{"jobId": "job", "ok": 2, "failed": 0, "skipped": 0}]
    matins("discard", "job")
    assert "Needs attention" not in matins().stdout
