"""What an agent's error means for its account: wait, ask a person, try again, or none of these."""

import re
from typing import Literal, NamedTuple

from matins.accounts import resets
from matins.agents.contract import Fault
from matins.clock import MINUTE
from matins.model import attempts, holds
from matins.model.run import Run


class Diagnosis(NamedTuple):
    reason: Literal["quota", "auth", "network", "agent"]
    """`auth` is all that a person must mend, credit too. `network` includes a service that is down."""
    until: int | None = None
    """When the limit lifts, if that is known. Always after `now`."""
    passing: bool = False
    """Worth a retry soon, and no cause for a hold."""
    model: str | None = None
    """As `Fault.model`: set if the limit binds one model and not the account."""


_READ_AT_EACH_END = 2000
_BRIEF = MINUTE

# Limits that belong to one request, one model or this machine. Holding the account would stop sound jobs.
_NOT_THE_ACCOUNT = (
    r"dis[ck] quota|edquot|request too large|prompt is too long|context.(?:length|window)|limit: 0(?![.\d])"
    r"|is not available on (?:the|your) .{0,30}plan"
)
_NO_SUCH_MODEL = (
    r"(?:access to|to access|to use) (?:the |this )?model|model.{0,60}not.(?:allowed|available|enabled|found)"
)
# The rest of such a message quotes the request, whose tools may have any name.
_BAD_REQUEST = (
    r"(?:invalid|unknown|unsupported|missing required) (?:schema|value|parameter|type|name|tool|json)"
    r"|\b(?:tools|messages|input|contents)(?:\.|\[)\d"
)
_ONE_MODEL = (
    r"usage limit for .{1,60} switch to another model|\b(?:on|for) (?:this |the )?model\b|per.?model"
    r"|model_rate_limited|\bmodel: [a-z]|(?:daily|quota metric) '?gemini|limit reached for \S+ in organization"
)
_ONE_FAMILY = r"(?:hit|reached) your (?:weekly )?(opus|sonnet|haiku) (?:weekly )?limit"
_CREDIT = (
    r"credit balance|insufficient.(?:balance|credit|funds|quota)|(?:requires|buy) more credits|no quota"
    r"|out of (?:credits|budget|(?:extra )?usage)|spend(?:ing)?.(?:limit|cap)|payment required"
    r"|quota exceeded\. check your plan|workspace's usage limit"
    r"|seat type doesn't|allocation has been disabled|budget has been exceeded|exceeded.{0,5}budget"
    r"|credits (?:are|have been) (?:depleted|exhausted)|draw from your extra usage|in good standing|arrearage"
)
_LONG_LIMIT = (
    r"usage.?limit|usage exceeded|(?:session|hourly|daily|weekly|monthly) (?:rate )?(?:limit|quota|allowance)"
    r"|\d.hour limit|per.?day|hit your (?!rate)[\w' .]{0,24}limit|limits? (?:to|will) reset"
    r"|exhausted your capacity|allowance reached|reached (?:your monthly|today's)"
)
_LIMIT = (
    r"rate.?limit|quota|too many requests|resource.{0,12}exhausted|limiting requests|throttl"
    r"|limit reached.{0,5}resets"
)
_LOGIN = (
    r"not (?:logged|signed) in|(?:log|sign) ?in again|(?:run|use) /login|unauthori[sz]ed|unauthenticated"
    r"|authentication.(?:error|failed|required)|failed to authenticate|invalid_grant|set an auth method"
    r"|(?:no|invalid|incorrect|missing|expired).(?:x-)?api.?key"
    r"|api.?key.(?:is )?(?:missing|not valid|invalid)"
    r"|token (?:has |was |is )?(?:been )?(?:expired|revoked)|token could not be refreshed"
    r"|must specify the \w{1,30}_key|missing environment variable|organization has (?:been )?disabled"
)
_REFRESH = r"failed to refresh|refresh failed|could not be (?:refreshed|validated)"
_REFRESH_REFUSED = (
    r"invalid_grant|revoked|already (?:been )?used|refresh token (?:has )?expired|failed: 40[01]"
)
_REFRESH_BUSY = r"process is refreshing"
_UNREACHABLE = (
    r"overloaded|at capacity|no capacity|high demand|server.busy|servers are (?:currently )?busy"
    r"|(?:service|temporarily).unavailable|server.?error|bad gateway|\"api_error\""
    r"|upstream.(?:connect|request)"
    r"|network.?error|connection.?(?:error|refused|lost|closed|reset|failed)|(?:unable to|cannot|could not) connect"
    r"|fetch failed|error sending request|socket hang up|socket connection was closed|other side closed"
    r"|stream (?:disconnected(?!.{0,60}incomplete response)|was interrupted)|request timed out|getaddrinfo"
    r"|\b(?:econn(?:refused|reset|aborted)|etimedout|enotfound|eai_again|e(?:net|host)unreach)\b|^terminated$"
)
_STATUS = r"(?:^|\b(?:error|status|code|http|rejected|authenticate)\W{1,4})([45]\d\d)(?![\w-]|\.\d)"

# Z.ai words its errors in the account's language, and sends most of them as 429.
_ZAI_CODE = r"\[(1\d{3})\]|\"code\": ?\"(1\d{3})\""
_ZAI_MEANS = {
    "1113": "insufficient balance",
    "1302": "rate limit per minute",
    "1303": "rate limit per minute",
    "1304": "daily limit",
    "1308": "usage limit",
    "1309": "payment required",
    "1310": "usage limit",
    "1312": "overloaded",
}


def failed(run: Run, fault: Fault, now: int, zone: str) -> Run:
    """The run, failed for what its agent's error means."""
    found = read(fault, now, zone)
    # A login that still cannot be refreshed after the quick tries needs a person.
    passing = found.passing and (found.reason != "auth" or run.attempt <= len(attempts.RETRY_AFTER))
    hold = None if found.model is None else holds.on_model(run, found.model)
    run = run.failed(found.reason, fault.message[:2000] or f"{run.agent} reported an error")
    return run._replace(cause=run.cause._replace(reset=found.until, passing=passing, hold=hold))


def read(fault: Fault, now: int, zone: str) -> Diagnosis:
    """Structured fields decide first, then the words, then the status. `zone` is the machine's."""
    text = _tidy(fault.message)
    found = _diagnose(fault, text, now, zone)
    if found.reason != "quota":
        return found
    if fault.model is not None:
        return found._replace(model=fault.model)
    if family := re.search(_ONE_FAMILY, text):
        return found._replace(model=holds.family(family[1]))
    return found._replace(model="") if re.search(_ONE_MODEL, text) else found


def _diagnose(fault: Fault, text: str, now: int, zone: str) -> Diagnosis:
    if zai := re.search(_ZAI_CODE, text):
        text += " " + _ZAI_MEANS.get(zai[1] or zai[2], "")
    stated = resets.find(text, now, "Asia/Shanghai" if zai else zone, any_date=bool(zai))
    until = stated if fault.resets_at is None else resets.believed(fault.resets_at, now)

    named = re.search(_STATUS, text)
    status = fault.status or (int(named[1]) if named else 0)

    if re.search(_REFRESH_BUSY, text):
        return Diagnosis("network", passing=True)
    if fault.kind == "refresh" or re.search(_REFRESH, text):
        if re.search(_UNREACHABLE, text) or re.search(r"failed: 5\d\d", text):
            return Diagnosis("network", passing=True)
        return Diagnosis("auth", passing=not re.search(_REFRESH_REFUSED, text))
    if fault.kind == "auth":
        return Diagnosis("auth")
    if status in (400, 404, 413, 422) and re.search(_BAD_REQUEST, text):
        return Diagnosis("agent")
    if fault.kind == "network":
        return Diagnosis("network", until, passing=True)
    # A message may name spent credit beside a limit that lifts by itself. The reset then decides.
    lifts = (fault.kind and fault.resets_at) or stated or re.search(r"\bresets \w{0,4} ?\d|will reset", text)
    if re.search(_CREDIT, text) and not lifts:
        return Diagnosis("auth")
    if fault.kind == "quota":
        return Diagnosis("quota", until)
    if re.search(_NOT_THE_ACCOUNT, text):
        return Diagnosis("agent")

    if re.search(_LONG_LIMIT, text) or re.search(_CREDIT, text):
        # Google asks for a retry within the minute even when it is the day's quota that is spent.
        misleading = until and until - now <= _BRIEF and re.search("per.?day", text)
        return Diagnosis("quota", None if misleading else until)
    lifts_at = until or fault.resets_at
    brief = lifts_at - now <= _BRIEF if lifts_at else bool(re.search(r"per.?(?:min|sec)", text))
    if re.search(_LIMIT, text):
        return Diagnosis("quota", until, passing=brief)
    if re.search(_LOGIN, text):
        return Diagnosis("auth")
    if re.search(_UNREACHABLE, text) or status == 408 or 500 <= status < 600:
        return Diagnosis("network", until, passing=True)
    if status == 429:
        return Diagnosis("quota", until, passing=brief)
    if status in (401, 402) or (status == 403 and not re.search(_NO_SUCH_MODEL, text)):
        return Diagnosis("auth")
    return Diagnosis("agent")


def _tidy(message: str) -> str:
    """Both ends of a message in lower case, without the addresses and paths whose words mean nothing."""
    if len(message) > 2 * _READ_AT_EACH_END:
        message = f"{message[:_READ_AT_EACH_END]} … {message[-_READ_AT_EACH_END:]}"
    # An error may hold JSON within JSON.
    text = re.sub(r"\\+n|\x1b\[[0-9;]*m", " ", re.sub(r"\\+\"", '"', message)).replace("\u2019", "'")
    text = re.sub(r"https?://[^\s\"]*|\"(?:~?/|[a-z]:\\)[^\"]{0,200}\"", " ", text.lower())
    return " ".join(text.split())
