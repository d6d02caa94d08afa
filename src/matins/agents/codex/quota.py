"""What Codex says of its subscription: readings, and who pays (as seen in 0.177.4)."""

import os
from collections.abc import Mapping

from matins.agents import user_settings
from matins.agents.codex import folders
from matins.agents.contract import Record, Report
from matins.agents.text import as_count, as_number, as_record, as_text
from matins.clock import SECOND
from matins.errors import Failure
from matins.model.quota import Reading
from matins.model.run import Billing

GIVES_READINGS = True


def billing(provider: str, env: Mapping[str, str]) -> Billing | None:
    folder = folders.folder(env)
    try:
        settings = folders.settings(folder)
        login = user_settings.settings(os.path.join(folder, "auth.json"))
    except Failure:
        return None
    name = as_text(settings.get("model_provider")) or "openai"
    entry = as_record(as_record(settings.get("model_providers")).get(name))
    if name != "openai" and not entry.get("requires_openai_auth"):
        return "billed" if entry.get("env_key") else None
    if env.get("CODEX_API_KEY"):
        return "billed"
    return "plan" if login.get("tokens") else "billed" if login.get("OPENAI_API_KEY") else None


def take_limits(report: Report, limits: Record, now: int) -> None:
    """From a `token_count` of the session file. It has one limit: the plan's, or that of one model."""
    is_plans = limits.get("limit_id") in (None, "codex")
    model = "" if is_plans else as_text(limits.get("limit_name") or limits.get("limit_id")).lower()
    found = [
        Reading(
            _length(window) or name, as_number(window.get("used_percent")) / 100, reset * SECOND, now, model
        )
        for name in ("primary", "secondary")
        if (reset := as_count((window := as_record(limits.get(name))).get("resets_at")))
    ]
    if not found:
        return
    report.readings = (*(each for each in report.readings if each.model != model), *found)
    # Past a full window, Codex goes on with credits if the account has some.
    has_credits = as_record(limits.get("credits")).get("has_credits") is True
    is_overage = has_credits and report.answered and any(each.used >= 1 for each in found)
    report.billing = "overage" if is_overage or report.billing == "overage" else "plan"


def _length(window: Record) -> str:
    if not (minutes := as_count(window.get("window_minutes"))):
        return ""
    # Some releases give 299 minutes for five hours.
    hours = round(minutes / 60)
    return f"{minutes}m" if minutes < 59 else f"{hours}h" if hours % 24 else f"{hours // 24}d"
