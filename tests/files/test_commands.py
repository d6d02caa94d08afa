import shlex
import sys
from pathlib import Path

import pytest

from matins.service import lookup

# Each argument is one session: "old=>new" pairs with "|" between, "" for no change, or "!" to fail.
EDITOR = """
import pathlib, sys
log, *sessions, path = sys.argv[1:]
seen, path = pathlib.Path(log), pathlib.Path(path)
number = len(list(seen.iterdir()))
text = path.read_text()
(seen / str(number)).write_text(text)
for pair in filter(None, sessions[number].removesuffix("!").split("|")):
    old, new = pair.split("=>")
    assert old in text
    text = text.replace(old, new)
path.write_text(text)
sys.exit(sessions[number].endswith("!"))
"""


@pytest.fixture
def edit(matins, tmp_path):
    if sys.platform == "win32":
        pytest.skip("the editor is given as a POSIX command")
    (tmp_path / "seen").mkdir()
    secrets = [
        "--env",
        "KEEP=a-secret-value",
        "--env",
        "DROP=x",
        "--notify",
        "json://127.0.0.1/a-secret-token",
    ]
    matins.shell("job", "echo hello", *secrets, "--enable", when="in 2 hours")

    def edit(*sessions, status=0):
        editor = shlex.join([sys.executable, "-c", EDITOR, str(tmp_path / "seen"), *sessions])
        done = matins("edit", "job", env={"EDITOR": editor}, status=status)
        return done, [path.read_text() for path in sorted((tmp_path / "seen").iterdir())]

    return edit


def test_an_edit_changes_only_what_was_edited(matins, store, edit):

    before = lookup.find(store, "job")
    _, [form] = edit("hello=>again|  - DROP\n=>")
    after = lookup.find(store, "job")
    assert "secret" not in form
    assert after.spec == before.spec._replace(prompt="echo again", env={"KEEP": "a-secret-value"})
    assert after.next_at == before.next_at
    assert not list((matins.home / "edits").iterdir())


def test_leaving_the_editor_changes_nothing(matins, edit):
    before = matins.json("get", "job")
    edit("")
    assert matins.json("get", "job") == before


def test_a_mistake_reopens_the_edit_with_the_message_and_its_line(matins, edit):
    _, forms = edit("hello=>again|when:=>wen:", "wen: in 2 hours=>when: soon", "when: soon=>when: 5m")
    assert forms[1].startswith('# matins: line 4: unknown key "wen"')
    assert forms[1].split("\n")[3] == "wen: in 2 hours"
    assert "soon" in forms[2].split("\n")[0] and forms[2].count("# matins: ") == 2
    [job] = matins.json("get", "job")
    assert (job["prompt"], job["when"]) == ("echo again", "5m")


@pytest.mark.parametrize(
    ("sessions", "status"), [(("hello=>precious|when:=>wen:", ""), 2), (("hello=>precious!",), 1)]
)
def test_an_edit_that_is_given_up_is_kept(matins, edit, sessions, status):
    done, _ = edit(*sessions, status=status)
    assert "echo precious" in Path(done.stderr.split("your edit is in ")[1].strip()).read_text()
    assert matins.json("get", "job")[0]["prompt"] == "echo hello"


def test_an_applied_file_fires_and_a_later_change_is_only_marked(matins):
    (matins.folder / ".matins").mkdir()
    file = matins.folder / ".matins/greet.md"
    file.write_text("---\nwhen: in 1s\nagent: shell\nenabled: true\n---\necho hello\n")
    assert "1 created" in matins("apply").stdout
    assert "file" not in matins("list").stdout
    file.write_text(file.read_text().replace("hello", "\x1b[2Jpulled"))
    assert "file" in matins("list").stdout
    matins.start("serve")
    assert [run["finalText"].strip() for run in matins.settled()] == ["hello"]
    shown = matins("apply", "--dry-run").stdout
    assert "- echo hello" in shown and r"+ echo \x1b[2Jpulled" in shown
    assert [step["action"] for step in matins.json("apply")] == ["change"]
    assert len(matins.json("log")) == 1


def test_a_job_can_be_printed_and_applied_elsewhere(matins, tmp_path):
    matins.shell("job", "echo hello\n", "--timeout", "5m")
    (matins.folder / "any name.md").write_text(matins("export", "job", "--to", "-").stdout)
    other = {"MATINS_HOME": str(tmp_path / "other")}
    matins("apply", "any name.md", env=other)
    [job] = matins.json("get", "job", env=other)
    assert (job["prompt"], job["timeout"]) == ("echo hello\n", "5m")


@pytest.mark.parametrize("command", [["apply", "job.md"], ["import", "tide"], ["edit", "job"]])
def test_a_run_may_not_change_jobs_through_files(matins, command):
    matins.shell("job", "true")
    assert "a run may not" in matins(*command, env={"MATINS_RUN_ID": "1", "EDITOR": "true"}, status=1).stderr
