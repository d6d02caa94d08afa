"""A run's process, environment and transcript, with scripts as the agents."""

import json
import os
import signal
import subprocess
import time

import psutil
import pytest

from matins.execute.transcript import Text, Transcript
from matins.model.mask import Mask, hide_address

CANARY = 'canary-"é\\-0123456789'
SETTLED = '{"type":"agent_settled"}'


def said(text, **more):
    message = {"role": "assistant", "content": [{"type": "text", "text": text}], "stopReason": "stop", **more}
    return json.dumps({"type": "message_end", "message": message})


def stand_in(matins, script, *flags):
    """A job whose `pi` is a script, for what the real one cannot be made to do."""
    folder = matins.user_home / "bin"
    folder.mkdir(exist_ok=True)
    (folder / "pi").write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit\n{script}\n')
    (folder / "pi").chmod(0o755)
    path = {"PATH": f"{folder}:{matins.env['PATH']}"}
    return matins("add", "a", "--agent", "pi", "--prompt", "Go.", "--when", "manual", *flags, env=path)


def printing(*lines):
    return "cat <<'END'\n" + "\n".join(lines) + "\nEND"


def test_a_manual_run_gets_the_environment_of_add_and_the_sockets_of_now(matins):
    (matins.folder / "vars").write_bytes(b'\xef\xbb\xbfexport A="x y"\r\n# note\r\nB=file\r\n')
    then = {"HTTPS_PROXY": "http://proxy:1", "STRAY": "1", "SSH_AUTH_SOCK": "/then"}
    script = 'echo "$A|$B|$HTTPS_PROXY|$STRAY|$SSH_AUTH_SOCK|$MATINS_JOB|$MATINS_TIMER|$MATINS_RUN_ID"; cat'
    matins.shell("a", script, "--env-file", "vars", "--env", "B=own", env=then)
    [run] = matins.json(
        "run", "a", env={"HTTPS_PROXY": "other", "STRAY": "2", "SSH_AUTH_SOCK": "/now"}, input="typed"
    )
    assert run["finalText"] == f"x y|own|http://proxy:1||/now|a|none|{run['runId']}"


def test_a_run_has_the_umask_of_add(matins):
    script = "umask 027; matins add a --agent shell --when manual --prompt umask; umask 000; matins run a"
    subprocess.run(["sh", "-c", script], env=matins.env, check=True)
    assert matins.json("log")[0]["finalText"] == "0027"


def test_a_key_that_the_job_will_not_see_is_named_at_add_and_at_failure(matins):
    matins.env["ANTHROPIC_API_KEY"] = "only-in-the-shell"
    assert "--env ANTHROPIC_API_KEY" in stand_in(matins, "echo 'No API key found' >&2; exit 1").stdout
    del matins.env["ANTHROPIC_API_KEY"]
    assert "--env ANTHROPIC_API_KEY" in matins.json("run", "a", status=1)[0]["error"]


def test_an_agent_that_moved_is_found_again_or_reported(matins):
    old, new = (matins.user_home / f"node/v{version}/bin" for version in ("22.1.0", "24.0.1"))
    old.mkdir(parents=True)
    (old / "pi").write_text(f"#!/bin/sh\n{printing(said('here'), SETTLED)}\n")
    (old / "pi").chmod(0o755)
    matins("add", "a", "--prompt", "Go.", "--when", "manual", env={"PATH": f"{old}:/usr/bin:/bin"})
    old.parent.rename(new.parent)
    assert matins.json("run", "a")[0]["finalText"] == "here"
    (new / "pi").unlink()
    [run] = matins.json("run", "a", status=1)
    assert run["reason"] == "start" and "pi is not on the job's PATH" in run["error"]


@pytest.mark.parametrize(
    ("script", "flags", "reason"),
    [
        (
            printing(said("Sent."), '{"type":"from_the_future"}', "[1]", "{torn", SETTLED) + "\nexit 3",
            (),
            None,
        ),
        (printing(said("**[FAILED]** The mail did not go out."), SETTLED), (), "reported"),
        (printing(said("No test [FAILED] today."), SETTLED), (), None),
        (printing(said("Sent.")), (), "agent"),
        ("echo 'unknown flag' >&2", (), "start"),
        (printing(said("Sent."), SETTLED) + "\nsleep 600", (), None),
        ("sleep 600", ("--idle-timeout", "1s"), "idle"),
        (
            printing('{"type":"tool_execution_start"}') + "\nsleep 600",
            ("--idle-timeout", "2s", "--timeout", "4s"),
            "timeout",
        ),
        (printing(said("\ud800 lone"), SETTLED) + r"; printf '\377\0\376\n'".replace("; ", "\n"), (), None),
    ],
)
def test_the_stream_decides_the_outcome(matins, script, flags, reason):
    stand_in(matins, script, *flags)
    [run] = matins.json("run", "a", status=int(reason is not None))
    assert (run["status"], run["reason"]) == ("failed" if reason else "ok", reason)
    matins("show", "a")
    matins.until(lambda: not matins.processes())


def test_a_line_of_500_mb_is_never_held_and_the_record_says_so(matins):
    peak = "grep VmHWM /proc/$PPID/status > peak"
    stand_in(
        matins, f"head -c 500000000 /dev/zero | tr '\\0' x; echo\n{printing(said('After.'), SETTLED)}\n{peak}"
    )
    [run] = matins.json("run", "a")
    assert run["finalText"] == "After." and "could have held the outcome" in run["notes"][0]
    assert os.path.getsize(run["transcriptPath"]) < 100_001_000
    assert int((matins.folder / "peak").read_text().split()[1]) < 40 * 1024


def test_what_a_script_leaves_behind_is_ended(matins):
    matins.shell("a", "(env -i setsid sleep 600 & echo $! > pid)")
    matins("run", "a")
    assert not psutil.pid_exists(int((matins.folder / "pid").read_text()))


def test_time_asleep_does_not_count_against_the_timeout(matins):
    matins.shell("a", "touch up; until [ -e go ]; do sleep 0.05; done", "--timeout", "7s")
    matins("run", "a", "--detach")
    matins.until((matins.folder / "up").exists)
    runner = psutil.Process(matins.json("log")[0]["runnerPid"])
    runner.suspend()
    time.sleep(8)
    runner.resume()
    time.sleep(0.5)
    (matins.folder / "go").touch()
    assert matins.settled()[0]["status"] == "ok"


def test_ctrl_c_ends_the_run_and_a_closed_terminal_does_not(matins):
    for name, sent in (("interrupted", signal.SIGINT), ("hung-up", signal.SIGHUP)):
        matins.shell(name, "touch $MATINS_JOB; until [ -e go ]; do sleep 0.05; done")
        command = matins.start("run", name, start_new_session=True)
        matins.until((matins.folder / name).exists)
        os.killpg(command.pid, sent)
        assert command.wait() in (130, -signal.SIGHUP)
    (matins.folder / "go").touch()
    assert [(run["status"], run["reason"]) for run in matins.settled()] == [
        ("failed", "killed"),
        ("ok", None),
    ]


@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM"])
def test_a_run_does_not_inherit_an_ignored_signal(matins, name):
    matins.shell("a", f"ulimit -c 0; kill -{name} $$; echo survived")
    number = signal.Signals[f"SIG{name}"]
    matins.start("run", "a", preexec_fn=lambda: signal.signal(number, signal.SIG_IGN)).wait()
    [run] = matins.settled()
    assert run["status"] == "failed" and "survived" not in (run["finalText"] or "")


def test_old_and_surplus_transcripts_go_but_not_the_newest_or_the_newest_failed(matins):
    matins.shell("a", "head -c 5000 /dev/zero | tr '\\0' x; [ ! -e fail ]")

    def run(at, fails=False):
        (matins.folder / "fail").touch() if fails else (matins.folder / "fail").unlink(missing_ok=True)
        matins("run", "a", at=f"2030-01-{at}T00:00:00Z", status=int(fails))
        matins.until(lambda: not matins.processes())

    def kept():
        paths = [run["transcriptPath"] for run in matins.json("log")]
        assert sorted(map(str, matins.home.glob("jobs/*/runs/*"))) == sorted(filter(None, paths))
        return [path is not None for path in paths]

    for at, fails in (("01", True), ("02", True), ("03", False), ("11", False), ("12", False)):
        run(at, fails)
    assert kept() == [False, True, False, True, True]
    matins("config", "set", "retention-size", "1kB")
    run("13")
    assert kept() == [False, True, False, False, False, True]


@pytest.mark.parametrize("size", range(1, 12))
def test_a_secret_is_masked_however_a_stream_is_cut(tmp_path, size):
    transcript = Transcript(str(tmp_path / "t"))
    transcript.mask = Mask([CANARY, "0123456789-tail", "short"])
    text, data = Text(transcript, "output"), f"a {CANARY} short {json.dumps(CANARY)} can".encode()
    for at in range(0, len(data) + size, size):
        text.feed(data[at : at + size])
    transcript.close()
    written = "".join(json.loads(line)["text"] for line in (tmp_path / "t").read_text().splitlines())
    assert written == text.tail == 'a *** short "***" can'


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("json://user:token@example.org:8080/token?x=token", "json://example.org:8080/***"),
        ("https://user:to/ken@example.org/", "https://***"),
        ("tgram://123:token/42", "tgram://***"),
        ("token", "***"),
    ],
)
def test_an_address_is_shown_without_its_tokens(address, shown):
    assert hide_address(address) == shown
