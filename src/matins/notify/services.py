"""Sending to an Apprise URL. No error from here quotes the URL, which is often a password."""

import re
from urllib.parse import unquote

import apprise

from matins import plain
from matins.errors import BadInput, Failure, quote
from matins.model.message import Notice

# Where "@name" calls nobody, and so can be left byte for byte. Any other service may be a chat.
_NO_MENTIONS = re.compile(
    r"(json|xml|form|mailto|ntfy|gotify|pover|syslog)s?://(?!.*[?&](:|%3A)message=)", re.I
)
_MENTION = re.compile(r"(?<![^\W_])@(?=[\w&!*])")


def check(address: str) -> None:
    """Raises BadInput unless Apprise can read it. Nothing is sent."""
    _sender(address)


def post(address: str, notice: Notice) -> None:
    title, body = notice.title, notice.body
    if not _NO_MENTIONS.match(address):
        title, body = _defuse(title), _defuse(body)
    # Told that it has text, Apprise escapes it for the services that read HTML or Markdown.
    with _sender(address).notify(body, title, notice.tone, body_format="text") as result:
        if not result:
            raise Failure(_cause([entry.message for entry in result.logs()], address))


def _sender(address: str) -> apprise.Apprise:
    # Given a timeout, Apprise 2.5 sends from a pool whose threads are waited for at exit, even if they hang.
    asset = apprise.AppriseAsset(service_timeout=0, app_id="matins", app_desc="matins")
    sender = apprise.Apprise(asset=asset)
    if service := apprise.Apprise.instantiate(address, asset=asset):
        sender.add(service)
        return sender
    scheme = address.partition("://")[0].lower()
    if scheme in ("http", "https"):
        plain_scheme = scheme.replace("http", "json")
        raise BadInput(
            f"Apprise knows no service at that address; for a webhook, start it with {plain_scheme}://"
        )
    raise BadInput(
        f"Apprise cannot read that {quote(scheme[:20])} URL: the service is unknown or a part is missing; "
        "see https://github.com/caronc/apprise/wiki for each service's form"
    )


def _defuse(text: str) -> str:
    """A space of no width after the sign leaves it readable, and pings nobody."""
    return _MENTION.sub("@\u200b", text)


def _cause(log: list[str], address: str) -> str:
    said = " ".join(dict.fromkeys(log)) or "it was not accepted"
    if status := re.search(r"error=([0-9]{3})\b", said):
        return f"HTTP {status[1]}"
    if re.search("connection error occurred", said, re.I):
        return "no connection"
    rest = address.partition("://")[2]
    parts = set(re.findall(r"[^/:@?&=,]{3,}", f"{rest}/{unquote(rest)}"))
    for part in sorted(parts, key=len, reverse=True):
        said = re.sub(re.escape(part), "***", said, flags=re.I)
    return plain.line(said)
