"""What Claude Code says of its subscription: readings, limits, and who pays (as seen in 2.1.358)."""

import re
from collections.abc import Mapping

from matins.agents.contract import Fault, Record, Report
from matins.agents.text import as_count, as_number, as_record, as_text
from matins.clock import HOUR, SECOND
from matins.model import holds
from matins.model.quota import Reading
from matins.model.run import Billing

GIVES_READINGS = True

_METERED = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
)
_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_LENGTHS = {"five_hour": "5h", "seven_day": "7d"}
_OF_ONE_FAMILY = r"(five_hour|seven_day)_([a-z]+)"


def billing(provider: str, env: Mapping[str, str]) -> Billing | None:
    """A stored login may be a plan's or the Console's, and only the stream tells which."""
    if any(env.get(name) for name in _METERED):
        return "billed"
    return "plan" if env.get(_TOKEN) else None


def take_start(report: Report, init: Record) -> None:
    if init.get("apiKeySource") not in (None, "none"):
        report.billing = "billed"


def take_limits(report: Report, info: Record, now: int) -> None:
    """From a `rate_limit_event`, which only a subscription gets."""
    windows = {name: as_record(each) for name, each in as_record(info.get("unifiedWindows")).items()}
    binding = as_text(info.get("rateLimitType"))
    if "utilization" in info:
        windows.setdefault(binding, info)
    is_overage = info.get("isUsingOverage") is True
    found = {
        name: _reading(name, as_number(each.get("utilization")), _reset(each), now)
        for name, each in windows.items()
    }
    if is_overage or (info.get("status") == "rejected" and _reset(info)):
        found[binding] = _reading(binding, 1, _reset(info) if _reset(info) > now else now + HOUR, now)
    report.readings = tuple(each for each in found.values() if each.resets_at) or report.readings
    report.billing = "overage" if is_overage or report.billing == "overage" else "plan"


def fault(words: str, status: int, info: Record, env: Mapping[str, str]) -> Fault:
    """`info` is that of the last `rate_limit_event`."""
    if status == 429 and info.get("status") == "rejected" and _reset(info):
        family = re.fullmatch(_OF_ONE_FAMILY, as_text(info.get("rateLimitType")))
        return Fault(words, status, "quota", _reset(info), model=family and holds.family(family[2]))
    # When its token service cannot be reached, it sends the expired token all the same.
    if status == 401 and billing("", env) is None:
        return Fault(words, status, "refresh")
    return Fault(words, status or None)


def _reading(name: str, used: float, resets_at: int, now: int) -> Reading:
    if family := re.fullmatch(_OF_ONE_FAMILY, name):
        return Reading(_LENGTHS[family[1]], used, resets_at, now, holds.family(family[2]))
    return Reading(_LENGTHS.get(name, name or "usage"), used, resets_at, now)


def _reset(window: Record) -> int:
    return as_count(window.get("resetsAt")) * SECOND
