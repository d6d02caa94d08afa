"""What one command may read and write, worked out from what its job offers."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from matins.sandbox import git, paths, protected, toolchains, view
from matins.sandbox.box import Box, Extra
from matins.sandbox.installation import Installation

_MATINS = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
_CERTIFICATES = (
    "SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE GIT_SSL_CAINFO PIP_CERT"
)


class Grants:
    def __init__(self, box: Box, tools: Installation, env: Mapping[str, str]) -> None:
        self._box, self._tools, self._env = box, tools, env
        self._offered, self._home, self._store = box.offered, box.users_home, os.path.realpath(box.store)
        self._folder = self._offered[0]
        self._checkout = git.checkout(self._folder, box.branch)
        self.git_settings = self._git_settings(self._folder)
        self.persons_folders = [*box.offered, *self._checkout.writable[:1]]
        """Where what is written stays among the person's files."""

    def view(
        self, program: str, extra: Extra, own_read: Sequence[str], own_write: Sequence[str]
    ) -> view.View:
        box = self._box
        writable = [
            *(box.offered if extra.may_edit else ()),
            *self._checkout.writable,
            *extra.write,
            *own_write,
        ]
        readable = [box.folder, *box.read, *box.write, *self._checkout.readable, *own_read]
        readable += filter(self._may_be_shown, dict.fromkeys(self._implied(program, extra)))
        return view.build(box.users_home, [self._store, box.private], readable, writable)

    def protected_paths(self, cwd: str) -> Iterator[str]:
        """Paths that must stay as they are, even in a writable folder."""
        box, tools = self._box, self._tools
        yield from (*box.read_only, *self._checkout.read_only, *protected.in_home(box.users_home, box.env))
        # What makes the next run's sandbox.
        yield from (tools.srt, tools.node, _MATINS, sys.prefix, sys.base_prefix)
        yield from protected.on_path(box.env, self._folder)
        for own in self._checkout.writable[:1]:
            yield from protected.in_git_folder(own)
        for folder in filter(os.path.isdir, dict.fromkeys([*box.offered, os.path.realpath(cwd)])):
            yield from protected.in_project(folder)
            yield from protected.in_repositories(folder)
            # The hooks among a worktree's files run outside only once the person has merged them.
            if not (box.branch and paths.is_under(folder, [self._folder])):
                settings = self.git_settings if folder == self._folder else self._git_settings(folder)
                yield from protected.of_hook_managers(folder)
                yield from git.runnable_in_tree(settings, folder, box.users_home)

    def _git_settings(self, folder: str) -> list[git.Setting]:
        return git.settings(self._tools.which("git"), folder, self._box.env) or []

    def _implied(self, program: str, extra: Extra) -> Iterator[str]:
        home, env = self._home, self._env
        hidden = view.hidden_places(home)
        yield from toolchains.of_folders(
            (each for each in self._tools.path if paths.passes_through(each, hidden)), home
        )
        yield from toolchains.of_managers(home, env)
        for each in (program, *extra.programs):
            if not paths.passes_through(each, self._offered):
                yield from toolchains.of_file(each, home)
        yield from (self._tools.srt, _MATINS, sys.base_prefix, os.path.realpath(sys.executable), *extra.read)
        yield from git.global_files(self.git_settings, home, env)
        yield from (env[name] for name in _CERTIFICATES.split() if name in env)

    def _may_be_shown(self, path: str) -> bool:
        """A link that was made inside must not open what it points at, nor ~ on PATH the home folder."""
        return (
            os.path.isabs(path)
            and os.path.exists(path)
            and not paths.passes_through(path, [*self._offered, self._store])
            and not paths.is_under(self._home, [os.path.realpath(path)])
        )
