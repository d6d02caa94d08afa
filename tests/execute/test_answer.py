import json

import pytest

from matins.agents import errors
from matins.agents.contract import Fault
from matins.execute import answer


@pytest.mark.parametrize(
    "text",
    [
        "[FAILED] why",
        "  \n[failed]: why",
        "> [FAILED] why",
        "I tried.\n\n[FAILED] why",
        "I tried.\r\n\r\n**[FAILED]** why",
        "I tried.\n \n_[FAILED]_ why",
        "I tried.\n\n`[FAILED]` why",
        "I tried.\n## [FAILED] why",
        "## Result\n[FAILED] why",
        "I tried.\n\n---\n[FAILED] why",
        "```\n[FAILED] a test\n```\n[FAILED] why",
        "[FAILED] why\n<memory>notes</memory>",
    ],
)
def test_the_marker_counts_at_the_start_of_a_paragraph(text):
    assert answer.failure(text) == "why"


@pytest.mark.parametrize(
    "text",
    [
        "No test printed [FAILED] today.",
        "The log's last line is\n[FAILED] mount",
        "* [FAILED] job a\n* [OK] job b",
        "Jobs:\n\n- [FAILED] a",
        "Jobs:\n\n1. a\n\n   [FAILED] twice",
        "The log:\n\n> [FAILED] mount",
        "The log:\n\n    [FAILED] mount",
        "```\n[FAILED] mount\n```",
        "The log:\n~~~text\nboot\n\n[FAILED] mount\n~~~",
        "````\n```\n\n[FAILED] mount\n```\n````",
        "[Failed](https://ci.example/1) builds were restarted.",
        "Done.\n<memory>\n\n[FAILED] was yesterday's.\n</memory>",
    ],
)
def test_the_marker_does_not_count_in_a_sentence_a_list_a_quotation_code_or_notes(text):
    assert answer.failure(text) is None


@pytest.mark.parametrize(
    ("messages", "whole"),
    [
        ([], None),
        (["Two bugs.", "Lint is clean."], "Two bugs.\n\nLint is clean."),
        (["Two bugs.", "[SILENT]"], "Two bugs."),
        (["[SILENT]", "**[SILENT]**"], "[SILENT]"),
        (["Two bugs.", "Two bugs."], "Two bugs."),
        (["Two bugs.\n<memory>2</memory>", "Clean."], "Two bugs.\n\nClean.\n\n<memory>2</memory>"),
    ],
)
def test_what_follows_a_report_neither_replaces_it_nor_hides_its_notes(messages, whole):
    assert answer.joined(messages) == whole


@pytest.mark.parametrize(
    ("message", "words"),
    [
        (
            '400 {"type":"error","error":{"type":"x","message":"prompt is too long"}}',
            "400 prompt is too long",
        ),
        ('[API Error: [{\n "error": {"code": 400, "message": "No."}}]]', "[API Error: No.]"),
        (json.dumps({"error": {"message": json.dumps({"error": {"message": "Deep."}})}}), "Deep."),
        ('{"error":{"message":"Provider error","metadata":{"raw":"Busy."}}}', "Provider error: Busy."),
        ('status 403: {"detail":"No plan."}, url: x', "status 403: No plan., url: x"),
        ('500 {"code":7}', '500 {"code":7}'),
        ('500 {"error":{"mess', '500 {"error":{"mess'),
    ],
)
def test_an_errors_words_stand_in_place_of_its_json(message, words):
    assert errors.readable(message) == words


def test_a_limit_on_tokens_by_the_minute_is_no_overflow():
    assert errors.is_overflow(Fault("prompt token count of 140000 exceeds the limit of 128000", 400))
    assert not errors.is_overflow(Fault("Request too large for gpt-5.5 on tokens per min (TPM)"))
    assert not errors.is_overflow(Fault("Rate limit reached. Reduce the context length.", 429))


def test_show_prints_the_answer_alone(matins):
    matins.shell("a", "echo noise >&2; printf 'one\\n\\ttwo\\n'")
    matins.shell("b", "exit 3")
    matins("run", "a")
    matins("run", "b", status=1)
    assert matins("show", "a", "--answer").stdout == "one\n\ttwo\n"
    assert "status 3" in matins("show", "b", "--answer", status=1).stderr
    assert "--raw" in matins("show", "a", "--answer", "--raw", status=2).stderr


@pytest.mark.parametrize("ending", ["&", ">/dev/null 2>&1 &", "& wait"])
def test_work_that_a_script_leaves_running_is_named_in_the_inbox(matins, ending):
    waits = ending.endswith("wait")
    matins.shell("a", f"sleep {0.5 if waits else 1000} {ending}")
    matins("run", "a", "--detach")
    [run] = matins.settled("a")
    assert run["status"] == "ok" and len(run["notes"]) == (not waits)
    assert waits or "left running" in matins("inbox", "--json").stdout
