import os

import pytest

from matins.errors import BadInput
from matins.files import folder

PROMPT = "Sum up the day.\n\n---\n\n  - keep it short: café\n# No heading"
KEYS = "when: '*/5 * * * *'\nidle-timeout: 5m\nworktree: true\nallow:\n  - git log*\nenv:\n  A: b c\nenabled: true"
CLEAN = f"---\n{KEYS}\n---\n{PROMPT}\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "job.md").write_bytes(content if isinstance(content, bytes) else content.encode())
        return folder.read(str(tmp_path / "job.md"), ()).forms["job"]

    return read


def test_a_clean_file_gives_its_values(read, tmp_path):
    form = read(CLEAN)
    assert form.enabled is True
    assert form.values == {
        "when": "*/5 * * * *",
        "idle_timeout": "5m",
        "worktree": True,
        "allow": ("git log*",),
        "env": {"A": "b c"},
        "prompt": PROMPT,
        "cwd": str(tmp_path),
    }


def swap(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


SAVED = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CRLF twice": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 4),
    "byte-order mark": "\ufeff" + CLEAN,
    "two marks": "\ufeff\ufeff" + CLEAN,
    "blank lines first": "\n \n\n" + CLEAN,
    "blank lines around the prompt": swap("true\n---\n", "true\n\n---\n\n \n") + "\n\n",
    "no last newline": CLEAN[:-1],
    "spaces after lines": "--- \n" + KEYS.replace("\n", " \t\n") + f" \n---  \n{PROMPT}  \n",
    "longer rules": f"-----\n{KEYS}\n----\n{PROMPT}",
    "closed with dots": swap("true\n---", "true\n..."),
    "capitals": swap("idle-timeout", "Idle-Timeout").replace("when", "WHEN"),
    "underscore": swap("idle-timeout", "idle_timeout"),
    "camel case": swap("idle-timeout", "idleTimeout"),
    "quoted key": swap("when:", '"when":'),
    "space before the colon": swap("when:", "when :"),
    "no space after the colon": swap("timeout: ", "timeout:"),
    "no-break space": swap("timeout: ", "timeout:\xa0").replace("  A", "\xa0\xa0A"),
    "yes": CLEAN.replace("true", "yes"),
    "True": CLEAN.replace("true", '"True"'),
    "the flag's name": swap("enabled", "enable"),
    "unquoted cron": swap("'*/5 * * * *'", "*/5 * * * *"),
    "double quotes": CLEAN.replace("'", '"'),
    "curly quotes": swap("'*/5 * * * *'", "“*/5 * * * *”"),
    "comments": swap("when: '*/5 * * * *'", "# it's a job\nwhen: */5 * * * *  # often\n\n  # more"),
    "a comment after quotes": swap("* *'", "* *' # it's often").replace("env:", "env: # plain"),
    "value on the next line": swap("when: ", "when:\n  "),
    "folded by a formatter": swap("'*/5 * * * *'", "*/5 * *\n  * *"),
    "a block": swap("'*/5 * * * *'", ">-\n  */5 * *\n  * *"),
    "all indented": "---\n  " + KEYS.replace("\n", "\n  ") + f"\n---\n{PROMPT}",
    "tabs": swap("  - git", "\t- git").replace("  A", "\tA"),
    "a list not indented": swap("  - git", "- git"),
    "a list with stars": swap("  - git", "  * git"),
    "brackets": swap("\n  - git log*", " [git log*]").replace("\n  A: b c", " {A: b c}"),
    "one value for a list": swap("\n  - git log*", " git log*"),
    "variables as flags": swap("A: b c", "- A=b c"),
    "variables as in a shell": swap("A: b c", 'A="b c"'),
    "variables as a list of pairs": swap("A: b c", "- A: b c"),
    "one variable": swap("\n  A: b c", " A=b c"),
}


@pytest.mark.parametrize("how", SAVED)
def test_files_as_people_save_them_give_the_same_job(read, how):
    clean, saved = read(CLEAN), read(SAVED[how])
    assert (saved.values, saved.enabled) == (clean.values, clean.enabled)


@pytest.mark.parametrize(
    "command",
    [
        "! git diff --quiet",
        "[ -f inbox ]",
        "{ a; b; } > out",
        'grep "todo: #1" notes',
        "grep -c '^ #' notes",
        '"$HOME/my bin/x" --flag',
        "'a' && 'b'",
        "> log date",
        "test $# = 0 && echo ${#x}",
        "echo it's: late",
        "17:30",
        "no",
        "010",
        r"C:\tools\new.exe",
    ],
)
def test_an_unquoted_value_is_taken_as_it_stands(read, command):
    assert read(f"---\nwhen: @daily\ngate: {command}\n---\nGo").values["gate"] == command


def test_a_block_keeps_its_lines(read):
    form = read("---\nwhen: 5m\ngate: |\n  # why\n  cat <<E\n  ---\n  \ta: b\n  E\nlate: 0\n---\nGo")
    assert form.values["gate"] == "# why\ncat <<E\n---\n\ta: b\nE"


def test_paths_count_from_the_file_or_the_home(read, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "me"))
    monkeypatch.setenv("USERPROFILE", str(tmp_path / "me"))
    assert read("---\nwhen: 5m\ncwd: ~\n---\nGo").values["cwd"] == str(tmp_path / "me")
    values = read("---\nwhen: 5m\ncwd: ../x/\nenv-file: ~/.env\n---\nGo").values
    assert (values["cwd"], values["env_file"]) == (str(tmp_path.parent / "x"), str(tmp_path / "me/.env"))


def test_listed_folders_count_from_the_files_folder_too(read, tmp_path):
    values = read("---\nwhen: 5m\nread: ../docs\nfolders:\n  - apps/*\n---\nGo").values
    assert (values["read"], values["folders"]) == (
        (str(tmp_path.parent / "docs"),),
        (str(tmp_path / "apps/*"),),
    )


def test_a_description_is_for_the_reader(read):
    assert read(swap("when:", "description: Daily: it's\n  - a note\nwhen:")).values == read(CLEAN).values


def test_the_other_flags_of_add_are_keys_too(read, tmp_path):
    (tmp_path / "words.txt").write_text("From a file.\n")
    values = read("---\nkind: daily\ntime: 17:30\nprompt-file: words.txt\n---\n").values
    assert (values["when"], values["prompt"]) == ("every day at 17:30", "From a file.")


@pytest.mark.parametrize("written", ["\n  A:\n  B: ''\n  C: null", " {A, B: '', C: ~}"])
def test_a_variable_may_be_only_named_or_empty_or_removed(read, written):
    form = read(f"---\nwhen: 5m\nenv:{written}\n---\nGo")
    assert (form.values["env"], form.dropped) == ({"A": None, "B": ""}, ["C"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (swap("worktree", "worktre"), 'line 4: unknown key "worktre"; did you mean "worktree"?'),
        (swap("when", "schedule"), 'write "when"'),
        ("---\n_id: 1a2b\nname: Mine\nschedule: 1h\n---\nGo", "matins import tide"),
        (swap("worktree: true", "Idle_Timeout: 1m"), "line 4: .* given twice, first on line 3"),
        (swap("  A: b c", "  A: b\n  A: c"), '"A" is given twice'),
        (CLEAN.encode("cp1252"), "line 15 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (CLEAN.replace("é", "e").encode("utf-16-le"), "not UTF-8"),
        ("", "no front matter"),
        ("---\nwhen: 5m\nGo on", "never ends"),
        ("---\nwhen: 5m\nGo on.\n---\nMore", 'line 3: expected "key: value"'),
        ("---\nwhen: 5m\n---\n\n", "no prompt"),
        ("---\n---\nGo", "does not say when"),
        ("---\nwhen: 5m\nprompt: One\n---\nTwo", "more than one prompt"),
        ("---\nwhen: 5m\nmodel: x\n  timeout: 5m\n---\nGo", "is indented under it"),
        ("---\nwhen: 5m\ngate:\n  - a\n  - b\n---\nGo", "takes one value"),
        ("---\nwhen: '5m\n---\nGo", "never closed"),
        ('---\nwhen: 5m\ngate: "grep a\\|b"\n---\nGo', "single quotes"),
        ("---\nwhen: 5m\nallow: git log*, git diff*\n---\nGo", "one value or several"),
        ("---\nwhen: 5m\nenv: A=1 B=2\n---\nGo", "one value or several"),
        ("---\nwhen: 5m\nenabled: maybe\n---\nGo", "neither true nor false"),
        ("---\nwhen: 5m\nallow: " + "[" * 5000 + "\n---\nGo", "cannot read"),
        ("---\nwhen: 5m\n---\n" + "x" * (2**20 + 1), "limit of 1 MiB"),
        ("---\n" + "x" * 6 * 2**20, "limit of 5 MiB"),
    ],
    ids=lambda value: "" if len(value) > 40 or isinstance(value, bytes) else None,
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(read, content, cause):
    with pytest.raises(BadInput, match=f"job.md: .*{cause}"):
        read(content)


def test_what_else_lies_in_the_folder_is_not_a_job(tmp_path):
    for name in ("a.md", "B.MD", "README.md", "readme.de.md", "._a.md", ".#a.md", "a.md~", "c.md.txt"):
        (tmp_path / name).write_text(CLEAN)
    (tmp_path / "notes.md").write_text("# Notes")
    (tmp_path / "old.md").mkdir()
    reading = folder.read(str(tmp_path), ())
    assert sorted(reading.forms) == ["B", "a"]
    assert [os.path.basename(path) for path, _ in reading.skipped] == ["c.md.txt", "notes.md"]


def test_a_job_whose_first_rule_an_editor_made_a_dash_is_refused_and_not_skipped(tmp_path):
    (tmp_path / "a.md").write_text(CLEAN.replace("---", "—"), encoding="utf-8")
    with pytest.raises(BadInput, match="no front matter"):
        folder.read(str(tmp_path), ())
