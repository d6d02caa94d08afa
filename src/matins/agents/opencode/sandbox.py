"""What OpenCode needs in the sandbox."""

import os
from collections.abc import Mapping
from contextlib import suppress

from matins.agents import providers, text
from matins.agents.contract import Launch, Record, Request
from matins.agents.needs import Needs, provider_hosts, read_json, text_at, within
from matins.agents.opencode import folders
from matins.agents.text import as_record
from matins.errors import Failure, quote

PROJECT_SETTINGS = (".opencode", "opencode.json", "opencode.jsonc")


def users_folders(env: Mapping[str, str]) -> list[str]:
    return [_folder(env, "XDG_CONFIG_HOME", ".config"), folders.data_folder(env)]


def needs(request: Request, stand_in: str) -> Needs:
    env = request.env
    config, data = users_folders(env)
    cache, state = _folder(env, "XDG_CACHE_HOME", ".cache"), _folder(env, "XDG_STATE_HOME", ".local/state")
    # Never the project's own: its provider's address would open a host.
    files = [os.path.join(config, name) for name in ("config.json", "opencode.json", "opencode.jsonc")]
    settings: Record = {}
    for each in map(read_json, [*files, env.get("OPENCODE_CONFIG", "")]):
        settings |= {
            key: as_record(settings.get(key)) | value if isinstance(value, dict) else value
            for key, value in each.items()
        }
    catalogue = os.path.join(cache, "models.json")
    return Needs(
        _addresses(request, settings, read_json(os.path.join(data, "auth.json")), catalogue),
        {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_MODELS_FETCH": "1"},
        within(config, os.listdir(config) if os.path.isdir(config) else (), "config/opencode")
        | within(state, "model.json", "state/opencode"),
        logins=within(data, "auth.json mcp-auth.json", "data/opencode"),
        servers=as_record(settings.get("mcp")),
        read=[env.get("OPENCODE_CONFIG", ""), env.get("OPENCODE_CONFIG_DIR", "")],
        cache_links=within(cache, "models.json packages bin", "opencode"),
    )


def adapt(request: Request, launch: Launch, stand_in: str) -> None:
    """Its data folder moves only now, as which projects the person trusts is read from the real one."""
    if "OPENCODE_DB" not in launch.env:
        if request.session:
            raise Failure(
                f"the session {quote(request.session)} is in OpenCode's own database, outside the sandbox"
            )
        launch.report.session_file = os.path.join(request.sessions, f"{os.urandom(8).hex()}.db")
        launch.env["OPENCODE_DB"] = launch.report.session_file
    _write_gitignore(request.cwd)
    shared = os.path.dirname(folders.data_folder(request.env))
    # These would follow XDG_DATA_HOME, and lose their toolchains.
    pinned = {"UV_PYTHON_INSTALL_DIR": "uv/python", "MISE_DATA_DIR": "mise", "FNM_DIR": "fnm"}
    launch.env |= {name: request.env.get(name) or os.path.join(shared, path) for name, path in pinned.items()}
    launch.env["XDG_DATA_HOME"] = os.path.join(stand_in, "data")


def _write_gitignore(cwd: str) -> None:
    """OpenCode writes one in a project's .opencode that has none, and stops if it cannot."""
    for place in text.upwards(os.path.realpath(cwd)):
        if not os.path.islink(folder := os.path.join(place, ".opencode")):
            with suppress(OSError), open(os.path.join(folder, ".gitignore"), "x") as file:
                file.write("node_modules\npackage.json\npackage-lock.json\nbun.lock\n.gitignore\n")
        if os.path.exists(os.path.join(place, ".git")):
            return


def _folder(env: Mapping[str, str], variable: str, usual: str) -> str:
    return os.path.join(env.get(variable) or os.path.join(text.home(env), usual), "opencode")


def _addresses(request: Request, settings: Record, logins: Record, catalogue: str) -> list[str]:
    named = providers.named(request.args, request.model or text_at(settings, "model"))
    found = []
    for name in [named] if named else [*as_record(settings.get("provider")), *logins] or ["opencode"]:
        is_chatgpt = name == "openai" and text_at(logins, name, "type") == "oauth"
        usual = provider_hosts("openai-codex" if is_chatgpt else name)
        given = text_at(settings, "provider", name, "options", "baseURL")
        if given.startswith("{env:"):
            given = request.env.get(given[5:].partition("}")[0], "")
        found += [given, *usual[1:]] if given else usual or [text_at(read_json(catalogue), name, "api")]
    return found
