"""Sending to an Apprise URL. No error from here quotes the URL, which is often a password."""

import json
import re
from bisect import bisect_right
from urllib.parse import unquote

import apprise
from apprise.conversion import convert_between
from apprise.plugins.custom_json import NotifyJSON

from matins import plain
from matins.errors import BadInput, Failure, quote
from matins.model.message import MOST_CHARACTERS, Notice, is_webhook

# Where "@name" calls nobody, and so can be left byte for byte. Any other service may be a chat.
_NO_MENTIONS = re.compile(
    r"(json|xml|form|mailto|ntfy|gotify|pover|syslog)s?://(?!.*[?&](:|%3A)message=)", re.I
)
_MENTION = re.compile(r"(?<![^\W_])@(?=[\w&!*])")
_AROUND_TITLE = len("<b></b><br />\r\n")


def check(address: str) -> None:
    """Raises BadInput unless Apprise can read it. Nothing is sent."""
    _sender(address)


def post(address: str, notice: Notice) -> None:
    sender, service = _sender(address)
    if not _NO_MENTIONS.match(address):
        title, body, ending = map(_defuse, (notice.title, notice.body, notice.ending))
        notice = notice._replace(title=title, body=body, ending=ending)
    if isinstance(service, NotifyJSON) and is_webhook(address):
        text = notice.text(None)
        service.payload_extras.setdefault("run", json.loads(notice.record or "null"))
    elif re.search("[?&]overflow=(split|attach)", address, re.I):
        text = notice.text()
    else:
        text = _fitted(service, notice)
    # Told that it has text, Apprise escapes it for the services that read HTML or Markdown.
    with sender.notify(text, notice.title, notice.tone, body_format="text") as result:
        if not result:
            raise Failure(_cause([entry.message for entry in result.logs()], address))


def _fitted(service: apprise.NotifyBase, notice: Notice) -> str:
    """Apprise knows each service's limit, but would cut off the lines that say what to type."""
    room = service.body_maxlen - service.body_reserved
    if service.title_maxlen <= 0 or service.overflow_amalgamate_title:
        room -= _size(service, notice.title) + _AROUND_TITLE
    if service.body_maxlen <= 0 or _size(service, notice.text()) <= room:
        return notice.text()
    if 2 * _size(service, notice.text(0)) > room:  # As in an SMS, where the news counts for more.
        notice = Notice(notice.tone, notice.title, notice.text())
    lengths = range(1, min(len(notice.body), MOST_CHARACTERS))
    return notice.text(bisect_right(lengths, room, key=lambda most: _size(service, notice.text(most))))


def _size(service: apprise.NotifyBase, text: str) -> int:
    if service.service_name == "Telegram":  # It counts what is left once it has read the markup.
        text = text.replace("\n", "\r\n")
    else:
        text = convert_between("text", service.resolve_format("text"), text)  # type: ignore[no-untyped-call]
    return len(text.encode()) if service.maxlen_in_bytes else len(text.encode("utf-16-le")) // 2


def _sender(address: str) -> tuple[apprise.Apprise, apprise.NotifyBase]:
    # Given a timeout, Apprise 2.5 sends from a pool whose threads are waited for at exit, even if they hang.
    asset = apprise.AppriseAsset(service_timeout=0, app_id="matins", app_desc="matins")
    sender = apprise.Apprise(asset=asset)
    if service := apprise.Apprise.instantiate(address, asset=asset):
        sender.add(service)
        return sender, service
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
