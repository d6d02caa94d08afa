"""The extension in Pi's settings."""

import os
from collections.abc import Sequence

from matins.agents import user_settings
from matins.agents.offer import Done, Offer
from matins.agents.pi import clashes, folders
from matins.agents.text import as_record
from matins.errors import Failure

EXTENSION_FOLDER = "matins-pi"


def register(offer: Offer) -> Done:
    user_settings.program("pi")
    installed = _installed()
    path = os.path.abspath(offer.install_extension())
    notes = _clashes(offer, [path, *installed])
    # Two copies, from two state folders, would claim the same tools.
    for other in installed:
        if other != path:
            user_settings.command("pi", "remove", other)
    if path not in installed:
        user_settings.command("pi", "install", path)
    return Done(installed != [path], _file(), notes)


def remove() -> Done:
    installed = _installed()
    for path in installed:
        user_settings.command("pi", "remove", path)
    return Done(bool(installed), _file())


def _file() -> str:
    return os.path.join(folders.of_user(), "settings.json")


def _installed() -> list[str]:
    listed = user_settings.settings(_file()).get("packages")
    sources = (as_record(each).get("source", each) for each in (listed if isinstance(listed, list) else ()))
    paths = (os.path.join(folders.of_user(), os.path.expanduser(str(source))) for source in sources)
    return [os.path.normpath(path) for path in paths if os.path.basename(path) == EXTENSION_FOLDER]


def _clashes(offer: Offer, ours: list[str]) -> tuple[str, ...]:
    try:
        found = clashes.find(offer.commands, offer.tools, ours)
    except Failure as error:
        return (f"Pi does not start, so its other extensions could not be checked: {error}",)
    if fatal := [
        f"{clash.extension} also has the tool {clash.tools[0]} (to remove it: {clash.removal})"
        for clash in found
        if clash.tools
    ]:
        raise Failure(
            f"{'; '.join(fatal)}. Pi does not start with two tools of one name, so matins was not added"
        )
    return tuple(
        f"{clash.extension} also has {', '.join('/' + name for name in clash.commands)}, so Pi will number"
        f" them (/{clash.commands[0]}:1, /{clash.commands[0]}:2). To remove it: {clash.removal}"
        for clash in found
    )


def variables(own: Sequence[str], of_jobs: Sequence[str]) -> list[str]:
    return []
