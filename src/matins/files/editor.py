"""A job as Markdown, in the user's editor."""

import os
import re
import sys
lazy import shlex
lazy import signal
lazy import subprocess
lazy import tempfile

from matins import clock, home, plain
from matins.errors import BadInput, Failure, quote
from matins.files import form, plan
from matins.model.job import Job
from matins.service import lookup, operations, rules
from matins.store import Store
lazy from matins.service.operations import Change

_MARK = "# matins: "
_HOW = "Mend that and save. To give up, leave the file as it is; it will be kept."


def edit(store: Store, name: str) -> Change | None:
    """None if nothing was changed. An edit that cannot be applied is kept, and the error names its file."""
    rules.outside_run("change jobs")
    job = lookup.find(store, name)
    first = form.write(job)
    handle, path = tempfile.mkstemp(".md", f"{job.id}-", home.make(store.home, "edits"))
    os.close(handle)
    home.write(path, first)
    before, problem = _bytes(path), None
    try:
        while True:
            _open(path)
            if _bytes(path) == before:
                if problem:
                    raise problem
                change = None
                break
            try:
                change = _save(store, job, first, path)
                break
            except BadInput as error:
                problem = error
                before = _annotate(path, error)
    except (Failure, KeyboardInterrupt) as error:
        if _bytes(path) in (b"", first.encode()):
            _remove(path)
            raise
        kind = BadInput if isinstance(error, BadInput) else Failure
        raise kind(
            f"{str(error) or 'interrupted'}\nThe job is as it was, and your edit is in {path}"
        ) from None
    _remove(path)
    return change


def _save(store: Store, job: Job, first: str, path: str) -> Change | None:
    text = re.sub(f"(?m)\\A(?:{_MARK}.*\n)+", "", form.read(path)[0])
    if not text.strip():
        return None
    here = os.path.join(os.getcwd(), "")
    file = form.parse(text, here, {})
    if file.name not in (None, job.id):
        raise BadInput(f"name: a job cannot be renamed; keep {quote(job.id)}")
    # Here every secret is listed by name, so one that was taken out is meant to go.
    gone = [name for name in job.spec.env if name not in file.values.get("env", {})]
    file = file._replace(values={"notify": (), **file.values}, dropped=gone)
    opened = form.parse(first, here, {})
    opened = opened._replace(values={"notify": (), **opened.values})
    # Against the form as it was opened, so that a change made elsewhere meanwhile is not undone.
    current = lookup.find(store, job.id)
    changes, enable, *_ = plan.request(file, current, form.said(opened))
    if not changes and enable is None:
        return None
    return operations.change(store, job.id, changes, clock.now(), enable=enable)


def _annotate(path: str, error: BadInput) -> bytes:
    """Put the message above the front matter, in place of the last one."""
    content = re.sub(f"\\A(?:{_MARK}.*\n)+".encode(), b"", _bytes(path).removeprefix(b"\xef\xbb\xbf"))
    message = re.sub(r"\bline (\d+)", lambda found: f"line {int(found[1]) + 2}", plain.line(str(error), 600))
    content = f"{_MARK}{message}\n{_MARK}{_HOW}\n".encode() + content
    home.write(path, content.decode(errors="surrogateescape"))
    return content


def _open(path: str) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not editor and not sys.stdin.isatty():
        raise BadInput("there is no terminal for an editor; give the changes as flags, or set EDITOR")
    # Through the shell, as git does it, for "code --wait".
    if sys.platform == "win32":
        command = f'{editor or "notepad"} "{path}"'
    else:
        command = f"{editor or 'vi'} {shlex.quote(path)}"
    # Ctrl-C is the editor's while it runs. Unlike SIG_IGN, a handler is not passed on to it.
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        status = subprocess.call(command, shell=True)
    finally:
        signal.signal(signal.SIGINT, usual)
    if status:
        advice = "; name another in EDITOR" if status == 127 else ""
        raise Failure(f"the editor {quote(editor or 'vi')} ended with status {status}{advice}")


def _bytes(path: str) -> bytes:
    if not os.path.exists(path):
        return b""
    with open(path, "rb") as file:
        return file.read()


def _remove(path: str) -> None:
    if os.path.exists(path):
        os.remove(path)
