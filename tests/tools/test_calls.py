"""Arguments and replies."""

import json
import re
import subprocess
from datetime import datetime

import jsonschema
import pytest

from matins import clock, mcp, tools
from matins.engine import close, runner
from matins.errors import BadInput
from matins.model.options import MAX_PROMPT, OPTIONS
from matins.service import lookup, manual, operations
from matins.service.rules import Actor
from matins.tools import size
from matins.tools.definitions import OTHERS

JOB = {"id": "look", "prompt": "Look.", "when": "daily at 9am"}
NOON = int(datetime.fromisoformat("2031-03-07T12:00:00Z").timestamp() * 1000)


def finish(store, text, failed=False):
    started = manual.start(store, lookup.find(store, "look"), clock.now())
    run = runner.take_up(store, started.id, clock.now())[2]._replace(
        status="ok", final_text=text, transcript=None
    )
    return close.close(store, run.failed("agent", text) if failed else run, clock.now()).id


def test_the_seven_have_sound_and_short_schemas_that_name_every_option(tool):
    names = "create list get update delete run log".split()
    assert [each["name"] for each in tools.DEFINITIONS] == [f"schedule_{name}" for name in names]
    for each in tools.DEFINITIONS:
        jsonschema.Draft202012Validator.check_schema(each["inputSchema"])
    assert len(json.dumps(mcp.listed())) <= 5000
    fields = tools.DEFINITIONS[0]["inputSchema"]["properties"]
    assert set(fields) == set(tools.DEFINITIONS[3]["inputSchema"]["properties"])
    others = {option.field for option in OPTIONS.values()} - set(fields)
    assert others == set(tool("get")["options"]) <= set(re.findall(r"\w+", fields["options"]["description"]))


def test_an_option_is_understood_inside_options_and_beside_it(tool, matins):
    given = {"gate": "true", "retries": 2, "folders": ["src/*"]}
    (matins.folder / "src/one").mkdir(parents=True)
    for number, arguments in enumerate((given, {"options": given}, {"options": json.dumps(given)})):
        made = tool("create", **JOB | {"id": f"j{number}", "prompt": f"{number}."}, **arguments)
        assert (made["gate"], made["retries"], made["folders"]) == ("true", 2, [f"{matins.folder}/src/*"])


def test_every_schedule_that_the_model_is_shown_can_be_read(tool):
    shown = tools.DEFINITIONS[0]["inputSchema"]["properties"]["when"]["description"].split("'")[1::2]
    tool("create", **JOB | {"id": "JOB"})
    now = int(datetime.fromisoformat("2027-01-04T12:00:00Z").timestamp() * 1000)
    assert len(shown) >= 10
    for number, when in enumerate(shown):
        assert tool("create", now=now, id=f"j{number}", prompt=when, when=when)["enabled"]


def test_a_new_job_is_the_callers_and_the_reply_says_when_it_fires(tool, matins):
    made = tool("create", now=NOON, **JOB | {"when": "9am weekdays", "tz": "Europe/Paris"})
    assert (made["agent"], made["model"], made["cwd"]) == ("pi", "mock/m1", str(matins.folder))
    assert (made["enabled"], made["createdBy"], made["existed"]) == (True, "pi", False)
    assert "09:00" in made["schedule"] and "Europe/Paris" in made["schedule"]
    assert made["next"] == [f"2031-03-{day}T08:00:00.000Z" for day in (10, 11, 12)]


def test_paths_count_from_the_callers_folder(store, matins, launched):
    (theirs := matins.folder / "theirs" / "sub").mkdir(parents=True)
    made = tools.call(
        store, "schedule_create", JOB | {"cwd": "sub"}, Actor("agent", "pi"), str(theirs.parent), NOON
    )
    assert made["cwd"] == str(theirs)


def test_the_same_job_again_is_returned_as_it_is(tool):
    tool("create", **JOB)
    again = tool("create", **JOB | {"id": "twice", "when": "every day at 09:00", "timeout": "1h"})
    assert (again["id"], again["existed"], tool("get", id="look")["timeout"]) == ("look", True, "30m")
    assert tool("list")["total"] == 1


def test_null_leaves_a_field_and_an_empty_string_unsets_it(tool):
    tool("create", **JOB, tz="Asia/Tokyo", timeout="1h")
    tool("update", id="look", tz=None, enabled=None, timeout="")
    job = tool("get", id="look")
    assert (job["tz"], job["timeout"], job["enabled"]) == ("Asia/Tokyo", "30m", True)


def test_a_run_is_found_by_its_id_and_after_its_job_is_deleted(tool, store):
    tool("create", **JOB)
    first, second = finish(store, "Seen."), finish(store, "Broke.", failed=True)
    assert tool("list")["jobs"][0]["lastRun"]["runId"] == second
    assert tool("delete", id="look")["deleted"] and tool("list") == {"jobs": [], "total": 0}
    assert [run["finalText"] for run in tool("log", runId=first)["runs"]] == ["Seen."]
    for filters, expected in (({}, [first, second]), ({"failed": True}, [second]), ({"limit": 1}, [second])):
        assert [run["runId"] for run in tool("log", id="look", **filters)["runs"]] == expected


def test_stored_secrets_are_not_in_replies(tool):
    secrets = {"env": {"TOKEN": "canary-one"}, "notify": ["json://user:canary-two@127.0.0.1:9/"]}
    said = json.dumps([tool("create", **JOB, **secrets), tool("get", id="look"), tool("list")])
    assert "TOKEN" in said and "canary" not in said


WRONG = [
    ("create", {}, "id and prompt and when must be given"),
    ("create", JOB | {"id": "a b"}, '"a b" cannot name a job'),
    ("create", JOB | {"id": ["x"]}, "id: expected text"),
    ("create", JOB | {"prompt": "  "}, "prompt must be given"),
    ("create", JOB | {"prompt": "x" * (MAX_PROMPT + 1)}, "over the limit"),
    ("create", JOB | {"prompt": "a\0b"}, "not UTF-8"),
    ("create", JOB | {"when": "every thrusday at 9am"}, "thursday"),
    ("create", JOB | {"when": "2020-01-01 09:00"}, "pas"),
    ("create", JOB | {"promt": "x"}, 'did you mean "prompt"'),
    ("create", JOB | {"enabled": "perhaps"}, "neither true nor false"),
    ("create", JOB | {"cwd": "nowhere"}, "no folder"),
    ("create", JOB | {"tz": "Mars/Base"}, "Mars/Base"),
    ("create", JOB | {"deliver": "lve"}, 'did you mean "live"'),
    ("create", JOB | {"env": ["A"]}, "names with their values"),
    ("create", JOB | {"retries": 1.5}, "whole number"),
    ("create", JOB | {"idle_timeout": "1h", "idleTimeout": "2h"}, "given twice"),
    ("create", JOB | {"options": ["gate"]}, "must be an object"),
    ("create", JOB | {"options": {"gte": "true"}}, 'did you mean "gate"'),
    ("create", JOB | {"id": "there"}, "is taken"),
    ("update", {"id": "there"}, "at least one field"),
    ("update", {"id": "there", "prompt": "New.", "when": "soonish"}, "soonish"),
    ("update", {"id": "there", "prompt": ""}, "prompt is empty"),
    ("update", {"id": "thre", "prompt": "New."}, 'did you mean "there"'),
    ("get", {"name": "there"}, "this tool takes id"),
    ("run", {"id": "\ud800"}, "not UTF-8"),
    ("delete", {"id": "*"}, "no job"),
    ("list", {"offset": -1}, "whole number"),
    ("log", {"limit": 10**30}, "from 1 to 20"),
    ("log", {"id": "nothing"}, "no job"),
    ("log", {"runId": "nothing"}, "no run"),
    ("get", ["there"], "must be an object"),
    ("pause", {}, "unknown tool"),
]


def test_a_wrong_argument_is_named_and_changes_nothing(tool, store, matins):
    tool("create", id="there", prompt="Here.", when="1h")
    before = list(store.db.iterdump())
    for name, arguments, words in WRONG:
        with pytest.raises(BadInput, match=words):
            tools.call(
                store, f"schedule_{name}", arguments, Actor("agent", "pi"), str(matins.folder), clock.now()
            )
        assert list(store.db.iterdump()) == before, words


def test_a_value_of_any_type_in_any_field_is_taken_or_cleanly_refused(tool, store):
    odd = [True, 0, -1, 1e300, float("nan"), "", " ", "\n", "~nobody", "-x", [], [None], [[]], {}, {"": {}}]
    for definition in tools.DEFINITIONS:
        name, schema = definition["name"].removeprefix("schedule_"), definition["inputSchema"]
        for field in [*schema["properties"], *(OTHERS if name == "create" else ())]:
            for value in odd:
                store.db.execute("BEGIN IMMEDIATE")
                if name != "create":
                    tool("create", **JOB)
                try:
                    json.dumps(
                        tool(
                            name,
                            **{key: JOB[key] for key in schema["required"] or ["id"] * (name == "get")}
                            | {field: value},
                        )
                    )
                except BadInput as error:
                    assert len(str(error)) < 600
                store.db.rollback()


def test_replies_are_bounded_and_say_where_they_were_cut(tool, store):
    long = "鷺" * (MAX_PROMPT // 3)
    tool("create", **JOB | {"prompt": long})
    for _ in range(20):
        finish(store, long[:60_000])
    with store.write():
        for number in range(60):
            operations.create(
                store,
                f"j{number}",
                {"prompt": long[:5000], "when": "1h", "agent": "pi", "gate": long[:5000]},
                NOON,
            )
    job, log, page = tool("get", id="look"), tool("log", limit=20), tool("list")
    for reply in (job, log, page):
        assert size.CUT in size.text(reply) and len(size.text(reply).encode()) <= size.MOST_BYTES
    assert len(log["runs"]) == 20 and log["runs"][-1]["finalText"].startswith("鷺" * 100)
    with pytest.raises(BadInput, match="shortened copy"):
        tool("update", id="look", prompt=job["prompt"] + " More.")

    seen = [job["id"] for job in page["jobs"]]
    while "nextOffset" in page:
        page = tool("list", offset=page["nextOffset"])
        seen += [job["id"] for job in page["jobs"]]
    assert len(seen) == len(set(seen)) == page["total"] == 61


def test_a_path_that_is_not_text_can_still_be_sent():
    assert size.text({"cwd": "/caf\udce9"}).encode() == b'{"cwd":"/caf?"}'


def test_proposals_can_be_read(tool, matins):
    for words in (
        "init -q",
        "config user.name Test",
        "config user.email test@example.com",
        "commit -q --allow-empty -m First",
    ):
        subprocess.run(["git", *words.split()], check=True)
    matins.shell("look", "echo heron >birds", "--worktree")
    matins("run", "look")
    [listed], [whole] = tool("list")["proposals"], tool("get", id="look", diff=True)["proposals"]
    assert listed == {"id": whole["id"], "jobId": "look"} and "+heron" in whole["diff"]
    assert "diff" not in tool("get", id="look")["proposals"][0]


def test_a_job_for_the_backlog_has_read_access(tool):
    made = tool("create", **JOB | {"when": "later"})
    assert (made["enabled"], made["access"]) == (True, "read")
