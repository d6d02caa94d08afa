import random
from datetime import datetime
from pathlib import Path

import pytest

from matins.accounts.limits import Diagnosis, read
from matins.agents.contract import Fault
from matins.clock import DAY, HOUR, SECOND

ZONE = "Europe/Berlin"
LINES = Path(__file__).with_name("limits.tsv").read_text(encoding="utf-8").splitlines()
ROWS = [line.split("\t")[1:] for line in LINES if not line.startswith("#")][1:]


def ms(iso):
    return round(datetime.fromisoformat(iso).timestamp() * 1000)


NOW = ms("2027-01-04T12:00:00Z")


@pytest.mark.parametrize(("message", "expected"), ROWS)
def test_a_message_is_read_as_labelled(message, expected):
    reading = read(Fault(message), NOW, ZONE)._replace(model=None)
    if expected == "RETRY":
        assert reading.passing and reading.reason in ("quota", "network")
    else:
        labels = {"WAIT": Diagnosis("quota"), "PERSON": Diagnosis("auth"), "OTHER": Diagnosis("agent")}
        assert reading == (labels.get(expected) or Diagnosis("quota", ms(expected)))


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        (Fault("usage limit, resets 3pm", 429, "quota", NOW + DAY), Diagnosis("quota", NOW + DAY)),
        (Fault("out of extra usage", 429, "quota", NOW + HOUR), Diagnosis("quota", NOW + HOUR)),
        (Fault("", 429, "quota", NOW + SECOND), Diagnosis("quota", NOW + SECOND)),
        (Fault("usage limit, resets 11am", 429, "quota", NOW - SECOND), Diagnosis("quota")),
        (Fault("usage limit", kind="auth"), Diagnosis("auth")),
        (Fault("not logged in", kind="network"), Diagnosis("network", passing=True)),
        (Fault("You have no quota", 402, "quota"), Diagnosis("auth")),
        (Fault("slow down", 429, resets_at=NOW + HOUR), Diagnosis("quota", NOW + HOUR)),
        (Fault("slow down", 429, resets_at=NOW + SECOND), Diagnosis("quota", NOW + SECOND, passing=True)),
        (Fault("slow down", 429, resets_at=NOW - 1), Diagnosis("quota", passing=True)),
        (Fault("usage limit, resets 3pm", 429, resets_at=NOW + SECOND), Diagnosis("quota", NOW + SECOND)),
        (Fault("insufficient balance", 429, resets_at=NOW + SECOND), Diagnosis("auth")),
        (Fault("", 503, resets_at=NOW + HOUR), Diagnosis("network", NOW + HOUR, passing=True)),
        (Fault("usage limit", 401), Diagnosis("quota")),
        (Fault("API key not valid", 400), Diagnosis("auth")),
        (Fault("", 401), Diagnosis("auth")),
        (Fault("", 429), Diagnosis("quota")),
        (Fault("", 529), Diagnosis("network", passing=True)),
        (Fault("", 400), Diagnosis("agent")),
        (Fault(""), Diagnosis("agent")),
    ],
)
def test_fields_come_before_words_and_words_before_the_status(fault, expected):
    assert read(fault, NOW, ZONE) == expected


@pytest.mark.parametrize(
    ("message", "model"),
    [
        ("You've hit your Opus limit · resets Jan 5, 8:52pm (UTC)", "any-opus"),
        ("You've hit your usage limit for gpt-5.5. Switch to another model now, or try again later.", ""),
        ("You have exhausted your daily quota on this model.", ""),
        ("You have reached your daily gemini-2.5-pro quota limit.", ""),
        ("Quota exceeded for quota metric 'Gemini 2.5 Pro Requests' and limit 'Requests per day'", ""),
        ('429 {"quotaId": "GenerateContentInputTokensPerModelPerDay-FreeTier"}', ""),
        ("429 Rate limit reached for model `llama-3.3-70b` on tokens per day (TPD)", ""),
        ("You've hit your weekly limit · resets Mon 12:00am", None),
        ("Usage limit reached for 5 hour.", None),
        ("You've hit your rate limit. Please wait, or switch to auto model to continue.", None),
        ("402 You need to buy more credits for this model", None),
    ],
)
def test_a_limit_on_one_model_is_told_from_one_on_the_account(message, model):
    assert read(Fault(message), NOW, ZONE).model == model


@pytest.mark.parametrize(
    "fault",
    [
        Fault("Failed to authenticate: OAuth session expired and could not be refreshed"),
        Fault("OAuth token refresh failed for openai-codex: Please try again or re-authenticate."),
        Fault("401 OAuth token has expired", 401, "refresh"),
    ],
)
def test_a_login_that_could_not_be_refreshed_may_work_soon(fault):
    assert read(fault, NOW, ZONE) == Diagnosis("auth", passing=True)


@pytest.mark.parametrize(
    ("words", "now", "zone", "until"),
    [
        ("resets Jan 2 at 9am", "2026-12-30T12:00Z", "UTC", "2027-01-02T09:00Z"),
        ("resets 11:55pm", "2027-01-05T00:02Z", "UTC", None),
        ("resets 9am", "2027-03-27T20:00Z", ZONE, "2027-03-28T07:00Z"),
        ("resets 2:30am", "2027-03-27T20:00Z", ZONE, "2027-03-28T01:00Z"),
        ("resets 9pm CST", "2027-01-04T12:00Z", "Asia/Shanghai", "2027-01-04T13:00Z"),
    ],
)
def test_a_time_is_placed_across_midnights_years_and_clock_changes(words, now, zone, until):
    assert read(Fault(f"usage limit, {words}"), ms(now), zone) == Diagnosis("quota", until and ms(until))


@pytest.mark.parametrize(
    "filler", ["9", "\\", '"/', "resets ", "wait 1h", "hit your ", "2027-01-01", "\x1b["]
)
def test_both_ends_of_a_huge_message_are_read(filler):
    middle = filler * (4_000_000 // len(filler))
    assert read(Fault(f"usage limit {middle}"), NOW, ZONE).reason == "quota"
    assert read(Fault(f"{middle} . usage limit"), NOW, ZONE).reason == "quota"


def test_mangled_messages_always_get_a_sound_reading():
    rng = random.Random(5)
    pieces = [word for message, _ in ROWS for word in message.split()]
    odd = [*'0123456789:-+./|[]"\\ \0٣²\ud800', "9999", "0000", "9" * 40]
    for _ in range(6000):
        text = rng.choice(ROWS)[0]
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(rng.choice([pieces, odd, odd])) + text[at + rng.randrange(3) :]
        fault = Fault(
            text, rng.choice([None, 400, 429, 503]), None, rng.choice([None, None, None, 0, 10**30])
        )
        reason, until, passing, _ = read(fault, NOW, rng.choice([ZONE, "UTC", "Pacific/Kiritimati"]))
        assert until is None or NOW < until <= NOW + 35 * DAY, text
        assert reason in ("quota", "network") or until is None, text
        assert reason != "agent" or not passing, text
