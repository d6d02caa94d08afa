"""The manual is run, a page at a time, with the real Pi on a scripted model."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from matins.engine.transitions import MOVES

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def script_of(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


@pytest.mark.parametrize("page", [page for page in PAGES if script_of(page)], ids=lambda page: page.name)
def test_the_commands_of_a_page_work(matins, server, page):
    setup = matins.use("pi", server)
    matins("profile", "set", "default", *(f"--env={name}={value}" for name, value in setup.variables.items()))
    matins("config", "set", "default-agent", "pi")
    env = matins.env | setup.variables
    start = "git init -q; git -c user.name=test -c user.email=test@localhost commit -q --allow-empty -m First"
    command = ["bash", "-exo", "pipefail", "-c", f"{start}\n{script_of(page)}"]
    done = subprocess.run(command, env=env, cwd=matins.folder, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def links_of(page):
    """Each as a file and an anchor, which may be empty."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [(page.parent / target if target else page, anchor) for target, anchor in found]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = links_of(page)
    assert [linked for linked, _ in links if not linked.exists()] == []
    assert [(linked, anchor) for linked, anchor in links if anchor and anchor not in anchors_of(linked)] == []


def test_the_readme_leads_to_every_page():
    readme, *others = PAGES
    assert set(others) - {linked for linked, _ in links_of(readme)} == set()


def test_the_reference_has_every_command_and_flag():
    """Each Python lays out its help a little differently."""
    fresh = subprocess.check_output(
        [sys.executable, "-Xutf8", ROOT / "scripts/reference.py"], encoding="utf-8"
    )
    kept = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"[\w-]+", fresh)) == set(re.findall(r"[\w-]+", kept)), "run: make reference"


def test_the_architecture_page_has_the_table_of_moves_and_every_package():
    page = (ROOT / "docs/architecture.md").read_text()
    drawn = re.findall(r"^\| `(\w+)` \| ([a-z ,]+) \| `(\w+)` \|$", page, re.M)
    moves = {(before, event, after) for before, events, after in drawn for event in events.split(", ")}
    assert moves == {(before, *move) for before, each in MOVES.items() for move in each.items()}
    packages = (path.parent.name for path in ROOT.glob("src/matins/*/__init__.py"))
    assert [name for name in packages if f"`{name}`" not in page] == []
