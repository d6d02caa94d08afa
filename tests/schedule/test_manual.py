"""The tables of docs/schedules.md against the grammar."""

import re
from pathlib import Path

import pytest

from matins.errors import BadInput
from tests.schedule.cases import coming

PAGE = (Path(__file__).parents[2] / "docs" / "schedules.md").read_text(encoding="utf-8")
SECTIONS = ("Calendar", "What matins picks", "Intervals", "Once", "Cron", "Other notations")


def examples(heading, column=1):
    section = PAGE.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    cells = [line.split("|")[column] for line in section.splitlines() if line.startswith("|")]
    found = re.findall("`([^`]+)`", " ".join(cells))
    assert found
    return found


def test_every_example_fires():
    texts = [text for heading in SECTIONS for text in examples(heading)]
    texts += [f"{start} {end}" for start in ("every 5m", "0 * * * *") for end in examples("Starts and ends")]
    texts += [f"daily at 9am {zone}" for zone in examples("Zones")]
    texts += examples("What is refused", 3)
    assert [text for text in texts if not coming(text, 1)] == []


@pytest.mark.parametrize("text", examples("What is refused"))
def test_what_is_said_to_be_refused_is(text):
    with pytest.raises(BadInput):
        coming(text, 1)
