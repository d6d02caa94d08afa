"""Batch files as pnpm's writer, @zkochan/cmd-shim 9.0.7, makes them."""

import os

import pytest

from matins import programs

WORDS = ['say "hi" & exit', "100%PATH%"]
SCRIPT = r"""@SETLOCAL
@IF EXIST "%~dp0\node.exe" (
  "%~dp0\node.exe" FLAG "%~dp0\global\cli.js" %*
) ELSE (
  @SET PATHEXT=%PATHEXT:;.JS;=;%
  node FLAG "%~dp0\global\cli.js" %*
)
"""


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (SCRIPT.replace("FLAG", ""), ["./node", "./global/cli.js"]),
        (SCRIPT.replace("FLAG", "--no-warnings"), ["./node", "--no-warnings", "./global/cli.js"]),
        ('@SETLOCAL\n@"%~dp0\\global\\agent.exe"   %*\n', ["./global/agent.exe"]),
        ('@SETLOCAL\n@"%~dp0\\node.exe"  "%~dp0\\global\\cli.js" %*\n', ["./node.exe", "./global/cli.js"]),
    ],
)
def test_what_is_behind_pnpms_batch_file_is_started_itself(tmp_path, text, command):
    (tmp_path / "node").touch(0o755)
    (tmp_path / "agent.CMD").write_text(text, newline="\r\n")
    whole = [str(tmp_path / word) if word.startswith(".") else word for word in command]
    assert programs.direct([str(tmp_path / "agent.CMD"), *WORDS], {"PATH": os.defpath}) == whole + WORDS
