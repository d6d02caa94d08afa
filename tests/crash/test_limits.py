"""Each limit refuses under a cap on memory and on processor time."""

import subprocess
import sys

import pytest

from matins import clock
from matins.errors import BadInput
from matins.service import operations
from matins.store import jobs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
ADD = "matins add a --agent shell"


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (f"matins add {'n' * 65} --agent shell --prompt true --when 1h", "up to 64 letters"),
        ("matins add ../up --agent shell --prompt true --when 1h", "cannot name a job"),
        (f"yes | {ADD} --when 1h --prompt-file -", "limit of 1 MiB"),
        (f"{ADD} --when 1h --prompt-file /dev/zero", "prompt"),
        (f"yes é | head -c 1048578 | {ADD} --when 1h --prompt-file -", "limit of 1 MiB"),
        (f"{ADD} --prompt true --when '{'every ' * 84}'", "500"),
        (f"{ADD} --prompt true --when 4s", "5"),
        (f"{ADD} --prompt true --when 1h --gate {'x' * 70000}", "limit of 64 KiB"),
        ("matins enable $(seq 6000)", "limit of 5,000"),
        ("matins next 5s --count 999999999", "from 1 to 100000"),
    ],
    ids=lambda value: value[:40],
)
def test_input_past_a_limit_is_refused(matins, script, said):
    capped = ["sh", "-c", f"ulimit -d 100000; ulimit -t 5; {script}"]
    done = subprocess.run(capped, env=matins.env, cwd=matins.folder, capture_output=True, text=True)
    assert done.returncode == 2 and said in done.stderr and len(done.stderr) < 700
    assert matins.json("list") == []


def test_the_longest_name_and_prompt_run(matins):
    prompt = "echo whole #".rjust(1024 * 1024, "\n")
    matins("add", "n" * 64, "--agent", "shell", "--when", "manual", "--prompt-file", "-", input=prompt)
    assert matins.json("run", "n" * 64)[0]["finalText"] == "whole"


def test_the_job_after_100000_is_refused(store):
    options = {"agent": "shell", "prompt": "true", "when": "manual"}
    first = operations.create(store, "first", options, clock.now()).job
    with store.write():
        for number in range(99_999):
            jobs.save(store, first._replace(id=f"j{number}"))
    with pytest.raises(BadInput, match="100,000 jobs"):
        operations.create(store, "one-more", options, clock.now())
    operations.delete(store, "first", clock.now())
    operations.create(store, "one-more", options, clock.now())
