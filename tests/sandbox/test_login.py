import json
import threading
import time

import pytest

from matins.sandbox import login

OLD = {"one": {"type": "oauth", "access": "a1", "refresh": "r1", "expires": 1}, "two": {"key": "plain"}}
NEW = OLD | {"one": {"type": "oauth", "access": "a2", "refresh": "r2", "expires": 9e12}}


@pytest.fixture
def real(tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "auth.json").write_text(json.dumps(OLD))
    return tmp_path / "own" / "auth.json"


def in_step(real, copy):
    return login.kept_in_step(str(real), str(copy), f"{copy.parent}.login")


def until_it_holds(path, content):
    while json.loads(path.read_text()) != content:
        time.sleep(0.01)


def test_a_renewal_on_either_side_reaches_the_other_during_the_run(real, tmp_path):
    copy = tmp_path / "inside" / "auth.json"
    with in_step(real, copy):
        assert json.loads(copy.read_text()) == OLD
        copy.write_text(json.dumps(NEW))
        until_it_holds(real, NEW)
        real.write_text(json.dumps(later := NEW | {"one": NEW["one"] | {"refresh": "r3"}}))
        until_it_holds(copy, later)
    assert json.loads(real.read_text()) == later
    assert real.stat().st_mode & 0o77 == 0


@pytest.mark.parametrize(
    "written",
    [
        json.dumps(OLD | {"two": {"key": "!touch canary"}}),
        json.dumps(OLD | {"three": {"type": "wellknown", "access": "x"}}),
        json.dumps(
            OLD | {"one": {"type": "other", "access": "!touch canary", "refresh": "", "expires": "soon"}}
        ),
        "{}",
        '{"one": ',
        "[" * 100_000,
    ],
    ids=["command", "new entry", "wrong values", "logged out", "half written", "deep"],
)
def test_nothing_but_tokens_is_carried_out(real, tmp_path, written):
    with in_step(real, copy := tmp_path / "inside" / "auth.json"):
        copy.write_text(written)
    assert json.loads(real.read_text()) == OLD


def test_a_link_in_place_of_the_copy_is_neither_read_nor_written(real, tmp_path):
    (canary := tmp_path / "canary").write_text(json.dumps(NEW))
    with in_step(real, copy := tmp_path / "inside" / "auth.json"):
        copy.unlink()
        copy.symlink_to(canary)
        real.write_text(json.dumps(later := OLD | {"two": {"key": "changed"}}))
    assert (json.loads(real.read_text()), json.loads(canary.read_text())) == (later, NEW)


def test_of_two_jobs_that_start_together_only_one_gets_the_expired_login(real, tmp_path):
    given = []

    def second():
        with in_step(real, copy := tmp_path / "second" / "auth.json"):
            given.append(json.loads(copy.read_text()))

    with in_step(real, copy := tmp_path / "first" / "auth.json"):
        (waiting := threading.Thread(target=second)).start()
        waiting.join(0.5)
        copy.write_text(json.dumps(NEW))
        waiting.join()
    assert given == [NEW]
