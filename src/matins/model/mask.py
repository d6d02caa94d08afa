"""Keeping stored secrets out of everything that is written."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
lazy import zlib
lazy from urllib.parse import unquote

MARK = "***"
SHORTEST = 8
_SEAL = "\ue001[0-9]+-[0-9]+\ue001"
_NAMING = ("type", "subtype", "role")
# What is plainly no secret. These are compiled only if a job has variables.
_SECRET_NAME = "KEY|TOKEN|SECRET|PASS|PWD|PW$|CREDENTIAL|AUTH|PRIVATE|SALT|SIGN|COOKIE|SESSION|HOOK|DSN|PIN$"
_ORDINARY_NAME = (
    "(.*_)?(ENV|ENVIRONMENT|STAGE|MODE|LEVEL|HOST|HOSTNAME|DOMAIN|REGION|LOCATION|ZONE|TIMEZONE|TZ|LANG|LANGUAGE"
    "|LOCALE|MODEL|PROVIDER|TYPE|FORMAT|DRIVER|BRANCH|REPO|REPOSITORY|PROJECT|PROFILE|VERSION|NAME|DATABASE|DB"
    "|USER|USERNAME|DIR|FOLDER|HOME|FILE|TERM|EDITOR|SHELL)|.*PATH|LC_.*"
)
_ORDINARY_VALUE = (
    "production|development|staging|localhost|disabled|postgres(ql)?|[0-9]{1,3}([.][0-9]{1,3}){3}"
    r"|(https?://)?(localhost|127[.]0[.]0[.]1)(:[0-9]+)?(/(api/?)?(v[0-9]+/?)?)?"
)
_WORD = "[A-Z]?[a-z]{1,15}[0-9]{0,2}|[A-Z]{1,8}|[0-9]{1,8}[a-z]?|"


class Mask:
    def __init__(self, values: Iterable[str] = ()) -> None:
        # A tool's output may itself be JSON, and a line that is too long is never decoded.
        forms = {
            form
            for value in values
            for whole in _parts(value)
            if len(whole) >= SHORTEST
            for form in (whole, _escaped(whole), json.dumps(whole)[1:-1])
        }
        self.secrets = sorted(forms, key=lambda form: (-len(form), form))
        self._in_json = {_escaped(part) for secret in forms for part in (_head(secret), _foot(secret))}

    def text(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MARK)
        return text

    def cut_text(self, text: str) -> str:
        """For a text that may have been cut: also a secret's start that ends a line, and its end that begins all.

        An agent may add lines of its own to the output of a command that it ended.
        """
        text = self.text(text)
        for secret in self.secrets:
            if _head(secret) in text:
                text = _without_starts(text, secret)
            text = _without_end(text, secret)
        return text

    def sealed(self, text: str) -> str:
        """Masked so that `opened` can undo it, for data that is stored on its way to a script."""
        for secret, seal in self._seals():
            text = text.replace(secret, seal)
        return text

    def opened(self, text: str) -> str:
        """A seal of a value that this mask does not have becomes the usual mark."""
        secrets = {seal: secret for secret, seal in self._seals()}
        return re.sub(_SEAL, lambda found: secrets.get(found[0], MARK), text)

    def _seals(self) -> list[tuple[str, str]]:
        # The sum is there to notice a changed value, and is too short to give one away.
        sums = (zlib.crc32(secret.encode(errors="replace")) % 4096 for secret in self.secrets)
        return [(self.secrets[at], f"\ue001{at}-{total}\ue001") for at, total in enumerate(sums)]

    def in_place(self, line: bytearray) -> None:
        """For JSON that is not decoded. The length stays, so that many secrets cost no more than one."""
        for secret in (each.encode(errors="replace") for each in self.secrets):
            at = line.find(secret)
            while at >= 0:
                line[at : at + len(secret)] = b"*" * len(secret)
                at = line.find(secret, at + len(secret))
        for each in self.secrets:
            _star_starts(line, _escaped(each))

    def value(self, value: Any) -> Any:
        """Decoded JSON, with each string masked."""
        if isinstance(value, str):
            return self.cut_text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            # A name such as "message" may be how a weak password begins, and the readers go by it.
            return {
                self.text(key): self.text(item)
                if key in _NAMING and isinstance(item, str)
                else self.value(item)
                for key, item in value.items()
            }
        return value

    def dumps(self, record: object) -> str:
        line = _dumps(record)
        return _dumps(self.value(record)) if any(part in line for part in self._in_json) else line

    def split(self, text: str) -> tuple[str, str]:
        """A piece of a stream: what may be written now, and the end that could be the start of a secret."""
        cut = len(text)
        for secret in self.secrets:
            at = text.find(secret[0], max(0, len(text) - len(secret) + 1))
            while 0 <= at < cut and not secret.startswith(text[at:]):
                at = text.find(secret[0], at + 1)
            cut = at if 0 <= at < cut else cut
        moved = cut < len(text)
        while moved:  # Never cut through a whole secret whose end looks like another's start.
            starts = (
                text.find(each, max(0, cut - len(each) + 1), cut + len(each) - 1) for each in self.secrets
            )
            earlier = min((at for at in starts if 0 <= at < cut), default=cut)
            moved, cut = earlier < cut and len(text) - earlier < 1 << 20, earlier
        return self.text(text[:cut]), text[cut:]


def _head(secret: str) -> str:
    """The shortest start that is masked. A shorter one is too often an ordinary word."""
    return secret[: min(SHORTEST, len(secret) // 2 + 1)]


def _foot(secret: str) -> str:
    return secret[-len(_head(secret)) :]


def _parts_at_slash(secret: str, at: int) -> bool:
    """The folder, the host or the file's name in a stored path or URL is printed for its own sake."""
    return (secret.startswith(("/", "~")) or "://" in secret) and "/" in secret[at - 1 : at + 1]


def _without_starts(text: str, secret: str) -> str:
    head = _head(secret)

    def masked(found: re.Match[str]) -> str:
        line = found[0]
        at = line.find(head, max(0, len(line) - len(secret)))
        while at >= 0 and not secret.startswith(line[at:]):
            at = line.find(head, at + 1)
        return line if at < 0 or _parts_at_slash(secret, len(line) - at) else line[:at] + MARK

    # A character that was cut in two is decoded as U+FFFD.
    return re.sub(re.escape(head) + "[^\r\n\ufffd]*", masked, text)


def _without_end(text: str, secret: str) -> str:
    """A long draft begins with "…" in place of its start."""
    foot, start = _foot(secret), int(text.startswith("…"))
    at = text.rfind(foot, start, start + len(secret))
    end = at + len(foot)
    if at < 0 or not secret.endswith(text[start:end]) or _parts_at_slash(secret, len(secret) - end + start):
        return text
    return text[:start] + MARK + text[end:]


def _star_starts(line: bytearray, escaped: str) -> None:
    secret, head = (each.encode(errors="replace") for each in (escaped, _head(escaped)))
    at = line.find(head)
    while at >= 0:
        pairs = enumerate(zip(secret, line[at : at + len(secret)], strict=False))
        start = secret[: next((n for n, (ours, its) in pairs if ours != its), 0)].rstrip(b"\\")
        end = at + len(start)
        is_name = line[at - 1 : at] == line[end : end + 1] == b'"'
        is_cut = line.startswith((b'"', b"\\n", b"\\r"), end)
        if is_cut and not (is_name or _parts_at_slash(escaped, len(start))):
            line[at:end] = b"*" * len(start)
        at = line.find(head, at + 1)


def secrets_among(variables: Mapping[str, str]) -> list[str]:
    """The values to mask: all but those that are plainly no secret."""
    return [
        value
        for name, value in variables.items()
        if len(value) >= SHORTEST and not _is_plain(name.upper(), value)
    ]


def _is_plain(name: str, value: str) -> bool:
    if re.search(_SECRET_NAME, name) or len(value) > 1000:
        return False
    if re.fullmatch(_ORDINARY_VALUE, value):
        return True
    # A token has a long or mixed run of characters somewhere, and a host, a path or a setting has only words.
    is_words = all(re.fullmatch(_WORD, word) for word in re.split(r"[-_./:\\ ~]", value))
    if "://" in value:
        return is_words and re.fullmatch(r"https?://[^/]+(/(api/?)?(v[0-9]+/?)?)?", value) is not None
    return is_words and re.fullmatch(_ORDINARY_NAME, name) is not None


def _parts(secret: str) -> Iterator[str]:
    """A tool may print one line of a key, or only the password of a URL."""
    yield from (secret, secret.strip(), *map(str.strip, secret.splitlines()))
    if "://" not in secret:
        return
    for login in re.findall(r"://([^/\s]+)@", secret):
        yield from (login, password := login.partition(":")[2], unquote(password))
    yield from re.findall(r"(?i)[?&;][a-z_]{0,20}(?:password|token|key|secret|sig)=([^&;\s]+)", secret)


def hide_address(address: str) -> str:
    """A URL without its tokens. Services put them in any part, the host included."""
    web = re.fullmatch(
        r"(?i)((?:http|json|form|xml)s?://)(?:[^/?#@]*@)?([\w.:\[\]-]+)(?:[/?#][^@]*)?", address
    )
    if web:
        return f"{web[1]}{web[2]}/{MARK}"
    scheme, found, _ = address.partition("://")
    return f"{scheme}://{MARK}" if found else MARK


def parts_of_address(address: str) -> list[str]:
    """The URL, and those of its parts that are long enough to be a token."""
    return [address, *re.findall(r"[^/?#&=@:]{16,}", address)]


_dumps = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def _escaped(text: str) -> str:
    return _dumps(text)[1:-1]
