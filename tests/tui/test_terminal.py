"""The real command in a real terminal, and against a queue."""

import sys

from tests.rig.temporal import Fleet
from tests.sessions.terminal import Terminal, until

CRASH = """
import sys
from matins.__main__ import main
from matins.service import report

report.reading = None
sys.argv[1:] = ["ui"]
try:
    main()
finally:
    input("it has ended")
"""


def test_without_a_terminal_it_says_what_to_use(matins):
    assert "matins overview" in matins("ui", status=2).stderr


def test_an_answer_cannot_drive_the_terminal(matins):
    matins.shell("rude", r"printf 'before \033]2;taken\007 \033[2J after'")
    terminal = Terminal(matins.command("ui"), matins.env, matins.folder)
    try:
        terminal.shows("rude disabled")
        terminal.press("r")
        terminal.shows(r"before \x1b]2;taken\x07 \x1b[2J after")
        assert "taken" not in terminal.tmux("display", "-p", "#{pane_title}")
        terminal.press("q")
        until(lambda: not terminal.screen)
    finally:
        terminal.close()


def test_a_crash_prints_no_secret(matins):
    matins.shell("one", "true", "--env", "TOKEN=hunter2hunter2")
    terminal = Terminal([sys.executable, "-c", CRASH], matins.env, matins.folder)
    try:
        terminal.shows("one disabled")
        terminal.press("Enter")
        terminal.shows("it has ended")
        printed = terminal.tmux("capture-pane", "-p", "-S", "-")
        assert "TypeError" in printed and "locals" not in printed and "hunter2" not in printed
    finally:
        terminal.close()


def test_a_queues_job_is_listed_followed_and_killed_from_another_machine(tmp_path):
    with Fleet(tmp_path) as fleet:
        laptop, office = fleet.machine("laptop"), fleet.machine("office")
        fleet.worker(fleet.machine("box"), "--allow-shell")
        laptop.shell("far", "echo sum $((40 + 2)); sleep 600", "--on", "q")
        terminal = Terminal(office.command("ui"), office.env, office.folder)
        try:
            terminal.shows("far disabled shell@q")
            terminal.press("r")
            terminal.shows("sum 42")
            terminal.press("C-k", "y")
            terminal.shows("✗ failed: killed")
        finally:
            terminal.close()
