"""What only macOS or Windows needs, as far as it can be run anywhere."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from matins import programs
from matins.errors import Failure
from matins.execute import tree
from matins.service import lookup
from tests.rig import agents

WORDS = ['say "hi" & exit', "100%PATH%", "two\nlines"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX sessions and signals")


def npm_shim(target, command):
    library = agents.TOOLS / "conda/lib/node_modules/npm/node_modules/cmd-shim"
    if not library.exists():
        pytest.skip("npm is not installed under .tools (.ci/run installs it)")
    script = "require(process.argv[1])(process.argv[2], process.argv[3])"
    subprocess.run([agents.TOOLS / "conda/bin/node", "-e", script, library, target, command], check=True)
    return f"{command}.cmd"


@pytest.mark.parametrize("node", ["node", "-S node --no-warnings"])
def test_a_script_behind_npms_batch_file_gets_its_arguments_as_they_are(tmp_path, node):
    script = tmp_path / "node_modules/an agent/cli.js"
    script.parent.mkdir(parents=True)
    script.write_text(f"#!/usr/bin/env {node}\nconsole.log(JSON.stringify(process.argv.slice(2)))")
    args = programs.direct([npm_shim(script, tmp_path / "agent"), *WORDS], {"PATH": agents.PATH})
    assert json.loads(subprocess.check_output(args)) == WORDS


def test_a_program_behind_npms_batch_file_is_started_itself(tmp_path):
    program = shutil.copy(sys.executable, tmp_path / "agent.exe")
    assert programs.direct([npm_shim(program, tmp_path / "agent"), *WORDS], {}) == [str(program), *WORDS]


@pytest.mark.parametrize("word", WORDS)
def test_another_batch_file_is_given_nothing_that_it_would_misread(tmp_path, word):
    (batch := tmp_path / "agent.bat").write_text("@agent.exe %*\r\n")
    assert programs.direct([str(batch), "--model", "a/b"], {}) == [str(batch), "--model", "a/b"]
    with pytest.raises(Failure, match="would misread"):
        programs.direct([str(batch), word], {})


@posix
def test_an_orphan_that_shows_no_variables_is_found_by_its_session():
    script = ["sh", "-c", "env -i sleep 60 >/dev/null & echo $!"]
    with subprocess.Popen(script, stdout=subprocess.PIPE, start_new_session=True) as child:
        orphan = int(child.stdout.read())
    found = [process.pid for process in tree.in_session(child.pid)]
    os.kill(orphan, 9)
    assert found == [orphan]


@posix
def test_a_spawned_runner_leaves_a_run_its_signals(matins, store):
    from matins import clock
    from matins.service import manual

    matins.shell("job", "sh -c 'kill -INT $$; echo ignored'; echo done")
    run = manual.wait(store, manual.start(store, lookup.find(store, "job"), clock.now()), 120)
    assert run.final_text.strip() == "done"
