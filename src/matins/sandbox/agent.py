"""An agent's own folder in the sandbox: a stand-in with its settings, its login and the job's sessions."""

import glob
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from matins import agents, home
from matins.agents import needs, text
from matins.agents.contract import Launch, Record, Request
from matins.sandbox import login, paths
from matins.sandbox.box import Box, Extra, records

_SHARED_SKILLS = ".agents"
_IN_JOBS_SESSIONS = "sandboxed"
_OF_LOGIN, _OF_SESSIONS = ".login", ".sessions"


class StandIn:
    """For one start of the agent. Raises `Failure` as its `start` does."""

    def __init__(self, box: Box, agent: str, request: Request) -> None:
        module, self.folder = needs.of(agent), box.new_private_folder()
        # Inside the sandbox every tool is approved, unless --access narrows that.
        self._request = request = request._replace(
            access="full" if request.access == "inherit" else request.access
        )
        self._needs = needed = module.needs(request, self.folder)
        self._sessions = os.path.join(request.sessions, _IN_JOBS_SESSIONS)
        paths.remove_all_but_files(request.sessions)  # After a crash, some may be left.
        self._fill()
        self.launch: Launch = agents.command(agent).start(
            request._replace(env={**request.env, **needed.variables})
        )
        self.launch.env |= needed.variables
        module.adapt(request, self.launch, self.folder)
        shared = os.path.join(text.home(request.env), _SHARED_SKILLS)
        read = [
            *filter(os.path.isdir, needed.settings.values()),
            *needed.read,
            *needed.cache_links.values(),
            shared,
        ]
        read += [path for folder in read for path in paths.names_in(folder) if os.path.islink(path)]
        self.extra = Extra(
            needed.addresses,
            [request.program, *_server_programs(needed.servers)],
            read,
            [request.sessions],
            {
                os.path.join(box.cache, name): path
                for name, path in needed.cache_links.items()
                if os.path.exists(path)
            },
            needed.may_edit,
        )

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """No process of the agent may outlast the block."""
        with ExitStack() as held:
            held.callback(self._take_back)
            if kept := self._needs.sessions:
                request = self._request
                home.write(self.folder + _OF_SESSIONS, json.dumps([request.sessions, request.session, kept]))
            for index, (name, real) in enumerate(self._needs.logins.items()):
                copy, record = os.path.join(self.folder, name), f"{self.folder}.{index}{_OF_LOGIN}"
                held.enter_context(login.kept_in_step(real, copy, record))
            yield

    def _fill(self) -> None:
        for name, real in self._needs.settings.items():
            if os.path.isdir(real):
                self._link(name, real)
            elif os.path.isfile(real):
                shutil.copyfile(real, self._place(name))
        for name, content in self._needs.written.items():
            home.write(self._place(name), content)
        if kept := self._needs.sessions:
            self._link(kept.name, home.make(self._sessions))
            # The person may have gone on in it, or it began outside the sandbox.
            _copy_session(self._request.session, kept, kept.real, self._sessions)

    def _take_back(self) -> None:
        """The runner goes on to read and move the agent's files, so none may be a link of the agent's making."""
        kept, report = self._needs.sessions, self.launch.report
        is_intact = kept and os.path.realpath(
            link := os.path.join(self.folder, kept.name)
        ) == os.path.realpath(self._sessions)
        paths.remove_all_but_files(self._request.sessions)
        paths.remove_all_but_files(self.folder, keep=[link] if is_intact else [])
        if not kept:
            return
        report.session_file = report.session_file and os.path.realpath(report.session_file)
        _copy_back(report.session_id, self._request.session, kept, self._sessions)

    def _place(self, name: str) -> str:
        path = os.path.join(self.folder, name)
        home.make(os.path.dirname(path))
        return path

    def _link(self, name: str, target: str) -> None:
        os.symlink(target, self._place(name))


def after_death(scratch: str, session: str | None) -> None:
    """Carry out the login and the session of an agent whose runner died."""
    for record in records(scratch, _OF_LOGIN):
        login.after_death(record)
    for record in records(scratch, _OF_SESSIONS):
        # A power cut may have left it empty.
        with suppress(ValueError), open(record, encoding="utf-8") as file:
            folder, asked, kept = json.load(file)
            paths.remove_all_but_files(folder)
            _copy_back(session, asked, needs.SessionFolder(*kept), os.path.join(folder, _IN_JOBS_SESSIONS))


def _copy_back(session: str | None, asked: str | None, kept: needs.SessionFolder, source: str) -> None:
    """So that the agent's own interface finds it. The id is the agent's word, so it may not be another's."""
    if session == asked or not _files_of(session, kept, kept.real):
        _copy_session(session, kept, source, kept.real)


def _files_of(session: str | None, kept: needs.SessionFolder, folder: str) -> list[str]:
    if not (session and re.fullmatch(r"[\w-]+", session)):
        return []
    return [name for pattern in kept.patterns for name in glob.glob(pattern.format(session), root_dir=folder)]


def _copy_session(session: str | None, kept: needs.SessionFolder, source: str, target: str) -> None:
    """Each file that is newer there."""
    for name in _files_of(session, kept, source):
        new, old = os.path.join(source, name), os.path.join(target, name)
        if os.path.isfile(new) and not (
            os.path.exists(old) and os.path.getmtime(old) >= os.path.getmtime(new)
        ):
            home.make(os.path.dirname(old))
            with open(new, "rb") as original, open(f"{old}.tmp", "wb", opener=home.private) as draft:
                shutil.copyfileobj(original, draft)
            os.utime(draft.name, ns=(os.stat(new).st_mtime_ns,) * 2)
            os.replace(draft.name, old)


def _server_programs(servers: Record) -> Iterator[str]:
    """The programs and scripts that the servers' commands name. Their data is not opened for them."""
    for server in map(text.as_record, servers.values()):
        command, args = server.get("command"), server.get("args")
        words = command if isinstance(command, list) else [command, *(args if isinstance(args, list) else ())]
        for word in filter(os.path.isabs, map(text.as_text, words)):
            if os.access(word, os.X_OK) or word.endswith(
                (".js", ".mjs", ".cjs", ".ts", ".py", ".sh", ".jar")
            ):
                yield word
