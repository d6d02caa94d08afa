import os
import shutil

import pytest

from matins import clock, files
from matins.errors import BadInput
from matins.files.apply import apply
from matins.files.export import export
from matins.service import lookup, operations
from matins.store import jobs

URL = "json://example.invalid/a-secret-token"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project/.matins").mkdir(parents=True)
    return tmp_path / "project/.matins"


def write(folder, name, keys="when: 1h", prompt="echo hello"):
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.md").write_text(f"---\nagent: shell\n{keys}\n---\n{prompt}\n")


def run(store, path, **flags):
    return {step.job.id: step for step in apply(store, str(path), clock.now(), **flags) if step.job}


def by_hand(store, name, **changes):
    changes = {"prompt": "echo hello", "when": "1h", "agent": "shell"} | changes
    return operations.create(store, name, changes, clock.now()).job


def dump(store):
    return [line for line in store.db.iterdump() if "sources" not in line]


def test_a_new_job_is_disabled_unless_its_file_says_otherwise(store, folder):
    write(folder, "off")
    write(folder, "file", "when: 1h\nname: on\nenabled: yes")
    steps = run(store, folder)
    assert {name: step.job.state for name, step in steps.items()} == {"off": "disabled", "on": "enabled"}
    assert steps["on"].job.spec.cwd == str(folder.parent)


def test_bare_apply_takes_the_folder_of_this_repository(store, folder, monkeypatch):
    write(folder, "a")
    for path in (".git", "src/deep", "inner/.git"):
        (folder.parent / path).mkdir(parents=True)
    monkeypatch.chdir(folder.parent / "inner")
    with pytest.raises(BadInput, match="there is no .*inner"):
        apply(store, None, clock.now())
    monkeypatch.chdir(folder.parent / "src/deep")
    assert [step.job.id for step in apply(store, None, clock.now())] == ["a"]


@pytest.mark.parametrize("dry_run", [False, True])
def test_one_bad_file_stops_all_and_each_bad_one_is_named(store, folder, dry_run):
    write(folder, "a")
    write(folder, "b", "when: every thrusday at 9am")
    write(folder, "c", "when: 1h\ncwd: nowhere")
    with pytest.raises(BadInput, match="(?s)b.md: .*thrusday.*c.md: there is no folder"):
        run(store, folder, dry_run=dry_run)
    assert jobs.names(store) == []


def test_a_dry_run_shows_what_a_real_one_does_and_changes_nothing(store, folder):
    write(folder, "a")
    write(folder, "b")
    run(store, folder)
    write(folder, "a", "when: 2h\nenabled: true")
    (folder / "b.md").unlink()
    write(folder, "c")
    before = list(store.db.iterdump())
    tried = run(store, folder, prune=True, dry_run=True)
    assert list(store.db.iterdump()) == before
    assert tried["a"].differences == [("when", "1h", "2h"), ("enabled", "false", "true")]
    for steps in (tried, run(store, folder, prune=True)):
        assert {name: step.action for name, step in steps.items()} == {
            "a": "change",
            "b": "delete",
            "c": "create",
        }
    assert jobs.names(store) == ["a", "c"]


def test_a_key_that_did_not_change_changes_nothing(store, folder):
    write(folder, "a", "when: 1h\nenabled: true\ntimeout: 5m\nlate: 1m")
    run(store, folder)
    operations.change(store, "a", {"timeout": "9m"}, clock.now(), enable=False)
    write(folder, "a", "when: 1h\nenabled: yes\ntimeout: 5 minutes", "echo new")
    step = run(store, folder)["a"]
    spec = step.job.spec
    assert (step.job.state, spec.timeout, spec.late, spec.prompt) == ("disabled", "9m", None, "echo new")
    assert "keeps its own timeout" in step.notes[0]
    job = run(store, folder, adopt=True)["a"].job
    assert (job.state, job.spec.timeout) == ("enabled", "5m")


def test_a_relative_one_shot_neither_moves_nor_fires_again(store, folder, tmp_path):
    write(folder, "once", "when: in 2 hours\nenabled: true")
    first = run(store, folder)["once"].job
    write(folder, "once", "when: in 2 hours\nenabled: true", "echo new")
    assert apply(store, str(folder), clock.now() + clock.HOUR)[0].job.next_at == first.next_at
    jobs.update(store, first.key, state="done", next_at=None)
    write(folder, "once", "when: in 2 hours\nenabled: true", "echo newer")
    moved = tmp_path / "moved"
    for path, adopt in ((folder, False), (folder, True), (moved, False)):
        if path == moved:
            shutil.move(folder, moved)
        job = run(store, path, adopt=adopt)["once"].job
        assert (job.key, job.state, job.next_at) == (first.key, "done", None)
    write(moved, "once", "when: in 3 hours\nenabled: true")
    assert run(store, moved)["once"].job.state == "enabled"


def test_a_job_that_a_person_deleted_comes_back_disabled_with_its_secrets(store, folder, monkeypatch):
    write(folder, "a", "when: 1h\nenabled: true\nenv: TOKEN")
    monkeypatch.setenv("TOKEN", "s3cret")
    run(store, folder)
    monkeypatch.delenv("TOKEN")
    operations.delete(store, "a", clock.now())
    for _ in range(2):
        job = run(store, folder)["a"].job
        assert (job.state, job.spec.env) == ("disabled", {"TOKEN": "s3cret"})


def test_a_name_from_another_source_is_refused_until_it_is_adopted(store, folder, tmp_path):
    by_hand(store, "mine")
    write(folder, "a")
    run(store, folder)
    for name, source in (("a", "comes from .*a.md"), ("mine", "was made by hand")):
        write(tmp_path / "other", name, prompt="echo other")
        with pytest.raises(BadInput, match=source):
            run(store, tmp_path / "other" / f"{name}.md")
    run(store, tmp_path / "other", adopt=True)
    assert [job.spec.prompt for job in jobs.listed(store)] == ["echo other"] * 2
    with pytest.raises(BadInput, match="comes from .*other"):
        run(store, folder)


def test_two_files_may_not_share_a_name(store, folder):
    write(folder, "a")
    write(folder, "b", "when: 1h\nname: a")
    with pytest.raises(BadInput, match='b.md: .*a.md is the job "a" too'):
        run(store, folder)


def test_a_renamed_file_keeps_its_job(store, folder):
    write(folder, "a", "when: 1h\nname: a")
    key = run(store, folder)["a"].job.key
    (folder / "a.md").rename(folder / "b.md")
    step = run(store, folder, prune=True)["a"]
    assert (step.action, step.job.key, files.changed(store)) == ("none", key, set())


def test_prune_deletes_only_what_came_from_this_folder(store, folder):
    by_hand(store, "mine")
    export(store, ["mine"], str(folder))
    (folder / "mine.md").unlink()
    write(folder, "a")
    write(folder / "below", "b")
    run(store, folder)
    run(store, folder / "below")
    (folder / "a.md").unlink()
    assert "--prune deletes it" in run(store, folder)["a"].notes[0]
    run(store, folder, prune=True)
    assert jobs.names(store) == ["b", "mine"]


def test_a_file_that_lost_its_front_matter_is_not_pruned(store, folder):
    write(folder, "a")
    run(store, folder)
    (folder / "a.md").write_text("")
    with pytest.raises(BadInput, match="no front matter"):
        run(store, folder, prune=True)


def test_a_job_may_follow_one_from_a_later_file(store, folder):
    for name, when in (("a", "after b"), ("b", "after c"), ("c", "1h")):
        write(folder, name, f"when: {when}")
    assert list(run(store, folder)) == ["c", "b", "a"]


def test_a_secret_left_out_stays_and_null_removes_it(store, folder, monkeypatch):
    write(folder, "a", f"when: 1h\nnotify: {URL}\nenv:\n  A: first-secret\n  B: second-secret")
    assert "-secret" not in repr(run(store, folder)["a"].differences)
    monkeypatch.setenv("A", "the shell's")
    write(folder, "a", "when: 1h\nenv: [A]")
    step = run(store, folder)["a"]
    assert (step.job.spec.env, step.job.spec.notify) == ({"A": "first-secret", "B": "second-secret"}, (URL,))
    assert len(step.notes) == 2
    write(folder, "a", "when: 1h\nnotify: []\nenv:\n  A:\n  B: null")
    spec = run(store, folder)["a"].job.spec
    assert (spec.env, spec.notify) == ({"A": "first-secret"}, ())


def test_a_hidden_address_must_stand_for_exactly_one(store, folder):
    write(folder, "a", f"when: 1h\nnotify: [{URL}, {URL}-2]")
    run(store, folder)
    for hidden, count in (("json://example.invalid/***", "2"), ("ntfy://***", "none")):
        write(folder, "a", f"when: 1h\nnotify: {hidden}")
        with pytest.raises(BadInput, match=f"the job has {count} like it"):
            run(store, folder)


def test_a_secret_with_no_value_anywhere_is_refused(store, folder):
    write(folder, "a", "when: 1h\nenv: [NOT_SET_ANYWHERE]")
    with pytest.raises(BadInput, match="NOT_SET_ANYWHERE: there is no value"):
        run(store, folder)


def test_a_changed_file_is_noticed_and_not_picked_up(store, folder):
    (folder / "words.txt").write_text("echo hello")
    write(folder, "indirect", "when: 1h\nprompt-file: words.txt", "")
    for name in ("touched", "edited", "gone"):
        write(folder, name)
    keys = {name: step.job.key for name, step in run(store, folder).items()}
    assert files.changed(store) == set()
    os.utime(folder / "touched.md", (1, 1))
    write(folder, "edited", prompt="echo HELLO")
    (folder / "words.txt").write_text("echo other words")
    (folder / "gone.md").unlink()
    assert files.changed(store) == {keys["edited"], keys["gone"], keys["indirect"]}
    assert lookup.find(store, "edited").spec.prompt == "echo hello"
    run(store, folder, prune=True)
    assert files.changed(store) == set()


def test_an_exported_file_can_be_edited_and_applied(store, folder):
    by_hand(store, "a", env={"TOKEN": "a-secret-value"}, notify=[URL], cwd=str(folder.parent))
    operations.enable(store, "a", clock.now())
    export(store, [], str(folder))
    text = (folder / "a.md").read_text()
    assert "secret" not in text and "cwd: ..\n" in text
    operations.disable(store, "a", clock.now())
    (folder / "a.md").write_text(text.replace("hello", "again"))
    job = run(store, folder)["a"].job
    assert (job.spec.prompt, job.state, job.spec.notify) == ("echo again", "disabled", (URL,))


def test_export_replaces_a_differing_file_only_by_force(store, folder):
    write(folder, "file", "when: 1h # hourly\nname: a")
    run(store, folder)
    assert not export(store, [], str(folder))[0].written
    operations.change(store, "a", {"when": "2h"}, clock.now())
    with pytest.raises(BadInput, match="file.md differs"):
        export(store, [], str(folder))
    assert "# hourly" in (folder / "file.md").read_text()
    export(store, [], str(folder), force=True)
    before = dump(store)
    assert (files.changed(store), run(store, folder)["a"].action, dump(store)) == (set(), "none", before)
    assert os.listdir(folder) == ["file.md"]


def test_exporting_elsewhere_leaves_the_source_as_it_is(store, folder, tmp_path):
    write(folder, "a")
    run(store, folder)
    export(store, [], str(tmp_path / "backup"))
    assert run(store, tmp_path / "backup")["a"].action == "none"
    write(folder, "a", "when: 2h")
    assert run(store, folder)["a"].action == "change"
