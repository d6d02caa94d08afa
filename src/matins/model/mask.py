"""Keeping stored secrets out of everything that is written."""

import json
import re
import zlib
from collections.abc import Iterable
from typing import Any

MARK = "***"
SHORTEST = 8
_SEAL = "\ue001[0-9]+-[0-9]+\ue001"


class Mask:
    def __init__(self, values: Iterable[str] = ()) -> None:
        # A tool's output may itself be JSON, and a line that is too long is never decoded.
        forms = {
            form
            for value in values
            for whole in (value, value.strip())
            if len(whole) >= SHORTEST
            for form in (whole, _escaped(whole), json.dumps(whole)[1:-1])
        }
        self.secrets = sorted(forms, key=lambda form: (-len(form), form))
        self._in_json = {_escaped(secret) for secret in forms}

    def text(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, MARK)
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

    def value(self, value: Any) -> Any:
        """Decoded JSON, with each string masked."""
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, list | tuple):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {self.value(key): self.value(item) for key, item in value.items()}
        return value

    def dumps(self, record: object) -> str:
        line = _dumps(record)
        return _dumps(self.value(record)) if any(secret in line for secret in self._in_json) else line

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
