import itertools
import json

import pytest

from matins.agents import jsonc

PATH = ("mcp", "matins")
ENTRY = {"command": ["a", "// b", "}"]}
FILES = [
    "{}",
    "{\n}\n",
    '{"model": "a/b"}',
    '{"mcp": {}}',
    '\ufeff{\r\n  "mcp": {\r\n    "other": {"url": "http://x/*y*/"}\r\n  }\r\n}\r\n',
    '// "mcp": {\n{\n  /* "matins": 1, */\n  "a": {"mcp": {"matins": 1}}, // why\n  "mcp": {"b": [1, 2,],},\n}',
    '{"note": "\\"mcp\\": {", "mcp": /* here */ {\n    // first\n    "b": 1\n  }\n}',
]


@pytest.mark.parametrize("text", FILES)
def test_a_member_that_is_added_and_removed_leaves_the_text_as_it_was(text):
    before, added = jsonc.loads(text), jsonc.adding(text, PATH, ENTRY)
    assert jsonc.loads(added) == {**before, "mcp": {**before.get("mcp", {}), "matins": ENTRY}}
    assert jsonc.without(added, *(PATH if "mcp" in before else PATH[:1])) == text


@pytest.mark.parametrize("gap", ["", " ", "\n  ", " // note\n  ", " /* note */ ", "\r\n"])
@pytest.mark.parametrize("trailing", ["", ","])
def test_a_member_is_removed_from_any_place_and_comments_stay(gap, trailing):
    for count in (1, 2, 3):
        for names in itertools.permutations(["matins", "a", "b"][:count]):
            members = f"{gap},{gap}".join(f'"{name}":{gap}{json.dumps(ENTRY)}' for name in names)
            text = f'{{"mcp": {{{gap}{members}{trailing}{gap}}}}}'
            less = jsonc.without(text, *PATH)
            assert jsonc.loads(less) == {"mcp": {name: ENTRY for name in names if name != "matins"}}
            assert less.count("note") == max(0, text.count("note") - 1)
            if "note" not in gap and not trailing:
                json.loads(less)


def test_an_empty_file_becomes_an_object():
    assert json.loads(jsonc.adding("", PATH, ENTRY)) == {"mcp": {"matins": ENTRY}}


def test_a_table_of_another_shape_is_refused():
    with pytest.raises(ValueError, match='"mcp" is not an object'):
        jsonc.adding('{"mcp": []}', PATH, ENTRY)
