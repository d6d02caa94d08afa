"""Reading a transcript from either end, and wrapping text."""

import json
import random

import pytest
from rich.cells import cell_len

from matins.tui.chat import conversation, lines, markdown, window
from matins.tui.chat.scroll import Scroll


def record(kind, text):
    return json.dumps({"type": f"matins.{kind}", "text": text}).encode() + b"\n"


def drawn(scroll, path, *how):
    with conversation.opened([str(path)]) as file:
        return scroll.draw(file, None, *how)


def transcript(seed):
    chance = random.Random(seed)
    makers = (
        lambda n: record("said", f"said {n}"),
        lambda n: record("output", f"half {n} "),
        lambda n: record("output", f"whole {n}\n" * chance.choice((1, 1, 30))),
        lambda n: record("result", f"résultat {n}\n" * chance.choice((1, 9000))),
        lambda n: b'{"type":"unknown","pad":"%s"}\n' % (b"x" * chance.choice((0, 0, 70_000))),
        lambda n: b"not JSON \xff\n",
        lambda n: b"\n",
    )
    return b"".join(chance.choice(makers)(n) for n in range(150)) + b'{"torn' * (seed % 2)


@pytest.mark.parametrize("seed", range(6))
def test_blocks_are_the_same_forwards_and_backwards(tmp_path, seed):
    (tmp_path / "t").write_bytes(transcript(seed))
    with open(tmp_path / "t", "rb") as file:
        size = window.size(file, False)
        forwards, backwards = [window.after(file, 0, size, None)], [window.before(file, size, None)]
        while forwards[-1].end < size:
            forwards.append(window.after(file, forwards[-1].end, size, None))
        while backwards[-1].start:
            backwards.append(window.before(file, backwards[-1].start, None))
        assert forwards == backwards[::-1]
        wanted = [block for block in forwards if any("résultat" in event.text for event in block.events)]
        assert window.find(file, "RÉSULTAT", wanted[1].end, size, None) == wanted[2]


@pytest.mark.parametrize("seed", range(2))
def test_paging_either_way_passes_every_line_once(tmp_path, seed):
    (tmp_path / "t").write_bytes(transcript(seed))

    def draw(scroll, height):
        return [
            lines.text_of(line)
            for line in drawn(scroll, tmp_path / "t", False, [lines.put("end")], 60, height)
        ]

    every, scroll = draw(Scroll(), 10_000), Scroll()
    tops = range(len(every) - 10, 0, -7)
    for top in tops:
        assert draw(scroll, 10) == every[top : top + 10]
        scroll.move(-7)
    assert draw(scroll, 10) == every[:10]
    for top in range(7, len(every) - 10, 7):
        scroll.move(7)
        assert draw(scroll, 10) == every[top : top + 10]


def test_the_turns_of_a_conversation_read_as_one_file(tmp_path):
    whole = transcript(0)
    (tmp_path / "t").write_bytes(whole[100:-100])
    with conversation.opened(
        [whole[:100], str(tmp_path / "gone"), str(tmp_path / "t"), whole[-100:]]
    ) as file:
        assert window.size(file, False) == len(whole)
        for start in (0, 99, 100, len(whole) - 101):
            file.seek(start)
            assert file.read() == whole[start:]


def test_a_record_still_being_written_is_left_for_later(tmp_path):
    whole, scroll = record("output", "one, ") + record("output", "two\n"), Scroll()
    for data, expected in ((whole[:-5], "one, "), (whole, "one, two")):
        (tmp_path / "t").write_bytes(data)
        assert list(map(lines.text_of, drawn(scroll, tmp_path / "t", True, [], 60, 5))) == [expected]


def test_opening_reads_only_what_is_in_sight(tmp_path, monkeypatch):
    (tmp_path / "t").write_bytes(record("output", "a line\n") * 200_000)
    decoded, decode = [], window.view.decode
    monkeypatch.setattr(
        window.view, "decode", lambda line, agent: decoded.append(line) or decode(line, agent)
    )
    assert len(drawn(Scroll(), tmp_path / "t", False, [], 60, 20)) == 20
    assert 20 <= len(decoded) < 100


@pytest.mark.parametrize("start", ["", "> " * 30, "- " * 30, "|a|\n|-|\n|b|", "<!-- ", "[a]: b '", "    "])
def test_markdown_hides_no_sentence(start):
    sentence = "the backup was not made, and nobody was told'"
    shown = " ".join(map(lines.text_of, markdown.rendered(start + sentence, 60)))
    assert sentence in " ".join(shown.split())


def test_wrapping_keeps_every_character_within_the_width():
    chance = random.Random(1)
    for _ in range(500):
        text = "".join(chance.choices(["a", "word", " ", "  ", "日本", "é", "e\u0301", "🎉", "\n"], k=40))
        width = chance.randrange(2, 30)
        rows = list(map(lines.text_of, lines.wrapped(text, width)))
        assert max(map(cell_len, rows)) <= width
        assert "".join("".join(rows).split()) == "".join(text.split())
