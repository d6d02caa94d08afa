"""Which provider Claude Code uses, and whether it is logged in."""

import json
import os
from collections.abc import Mapping, Sequence

from matins.agents import providers, text
from matins.model.login import Provider
lazy from matins.agents.claude import folders

_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
# Each provider has its own ids for the models.
_MODELS = ("ANTHROPIC_MODEL", *(f"ANTHROPIC_DEFAULT_{size}_MODEL" for size in ("OPUS", "SONNET", "HAIKU")))
_KNOWN = (
    Provider(
        "anthropic",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", _HEADERS),
        ("ANTHROPIC_BASE_URL",),
    ),
    Provider(
        "bedrock",
        (*providers.AWS_KEYS, _HEADERS),
        ("ANTHROPIC_BEDROCK_BASE_URL",),
        (*providers.AWS_DETAILS, *_MODELS, "CLAUDE_CODE_SKIP_BEDROCK_AUTH"),
        "CLAUDE_CODE_USE_BEDROCK",
    ),
    Provider(
        "vertex",
        (_HEADERS,),
        ("ANTHROPIC_VERTEX_BASE_URL",),
        (
            *providers.GOOGLE_DETAILS,
            *_MODELS,
            "ANTHROPIC_VERTEX_PROJECT_ID",
            "CLOUD_ML_REGION",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH",
        ),
        "CLAUDE_CODE_USE_VERTEX",
    ),
    Provider(
        "foundry",
        ("ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", _HEADERS),
        ("ANTHROPIC_FOUNDRY_BASE_URL", "ANTHROPIC_FOUNDRY_RESOURCE"),
        (*_MODELS, "CLAUDE_CODE_SKIP_FOUNDRY_AUTH"),
        "CLAUDE_CODE_USE_FOUNDRY",
    ),
    Provider(
        "bedrock-mantle",
        providers.AWS_KEYS,
        ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL",),
        (*providers.AWS_DETAILS, *_MODELS, "CLAUDE_CODE_SKIP_MANTLE_AUTH"),
        "CLAUDE_CODE_USE_MANTLE",
    ),
    Provider(
        "anthropic-aws",
        ("ANTHROPIC_AWS_API_KEY", *providers.AWS_KEYS),
        ("ANTHROPIC_AWS_BASE_URL",),
        (*providers.AWS_DETAILS, "ANTHROPIC_AWS_WORKSPACE_ID"),
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    ),
    Provider(
        "anthropic-google-cloud",
        (),
        ("ANTHROPIC_GOOGLE_CLOUD_BASE_URL",),
        (
            *providers.GOOGLE_DETAILS,
            *(f"ANTHROPIC_GOOGLE_CLOUD_{part}" for part in ("PROJECT", "LOCATION", "WORKSPACE_ID")),
        ),
        "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    ),
)


def known(env: Mapping[str, str]) -> Sequence[Provider]:
    return _KNOWN


def files(env: Mapping[str, str]) -> Sequence[str]:
    own = (".credentials.json", "settings.json", "backups")
    return [folders.state_file(env), *(os.path.join(folders.folder(env), name) for name in own)]


def from_settings(env: Mapping[str, str]) -> Mapping[str, str]:
    given = text.as_record(folders.settings(os.path.join(folders.folder(env), "settings.json")).get("env"))
    return {name: str(value) for name, value in given.items()}


def provider(args: Sequence[str], model: str | None, env: Mapping[str, str]) -> str:
    return "anthropic"


def check(program: str, env: Mapping[str, str], model: str | None) -> tuple[bool | None, str]:
    _, output = text.ask([program, "auth", "status"], env)
    advice = "run `claude auth login`, or `claude setup-token` and give the job --env CLAUDE_CODE_OAUTH_TOKEN"
    try:
        return json.loads(output)["loggedIn"] is True, advice
    except ValueError, KeyError, TypeError:
        return None, advice
