import json

import pytest

from matins.execute import jsonline


@pytest.mark.parametrize("unit", ["x", "é", "😀", '"', "\\", "\n", "\x01a"])
@pytest.mark.parametrize("ascii_only", [True, False])
@pytest.mark.parametrize("shift", range(3))
def test_a_long_string_keeps_its_start_and_what_follows_it(unit, ascii_only, shift):
    text = "-" * shift + unit * 600_000
    record = jsonline.decode(
        json.dumps({"text": text, "usage": {"input": 7}}, ensure_ascii=ascii_only).encode()
    )
    start, _, mark = record["text"].rpartition("\n")
    assert record["usage"] == {"input": 7} and mark.endswith("more bytes are left out]")
    assert len(start) > 40_000 and text.startswith(start[:-1])


@pytest.mark.parametrize("line", [b"[1]", b"{torn", b'{"a":' * 200_000, b'"' + b'\\"' * 2_000_000], ids=len)
def test_what_is_no_object_is_none(line):
    assert jsonline.decode(line) is None
