"""The text and styles of every page at two sizes. After a change that is meant, run `make screenshot`."""

import re
import subprocess
import sys

from scripts import screenshot


def read(folder):
    return {path.stem: path.read_text(encoding="utf-8") for path in folder.glob("*.txt")}


def test_every_page_looks_as_it_did_in_colours_that_suit_light_and_dark(tmp_path):
    command = [sys.executable, "-m", "scripts.screenshot", tmp_path, "--pictures"]
    subprocess.run(command, cwd=screenshot.ROOT, check=True)
    found, kept = read(tmp_path), read(screenshot.SNAPSHOTS)
    assert set(found) == set(kept) == set(screenshot.TOUR)
    for page, text in found.items():
        assert text == kept[page], page
        # No background, no black or white, and no colour that the terminal's scheme does not choose.
        looks = {word for look in re.findall("‹([^:]*):", text) for word in look.split()}
        assert looks <= {"bold", "dim", "italic", "underline", "reverse", *"1234568"}, page
    picture = (tmp_path / "jobs-80x24-light.svg").read_text(encoding="utf-8")
    assert "flaky-tests" in picture and "https://cdn" not in picture
