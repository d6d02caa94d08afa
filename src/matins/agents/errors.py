"""What providers' errors have in common, whichever agent passes them on."""

import json
import re

from matins.agents.contract import Fault
from matins.agents.text import as_record, as_records, as_text

CUT_OFF = Fault("the answer was cut off at the model's output limit")
FILTERED = Fault("the answer was cut off by the provider's content filter")

_OVERFLOW = (
    r"(?:prompt|input|conversation) (?:is )?too (?:long|large)|request.too.large(?! for)"
    r"|context.(?:length|window|limit|size)|maximum (?:prompt length|number of tokens allowed)"
    r"|prompt token count of \d+ exceeds|max_prompt_tokens|exceeded model token limit"
)
_DEEPEST = 4


def is_overflow(fault: Fault) -> bool:
    """The request was more than the model's context holds. A 429 counts tokens too, but by the minute."""
    return fault.status != 429 and re.search(_OVERFLOW, fault.message[:4000], re.IGNORECASE) is not None


def readable(message: str) -> str:
    """With the words of an error's JSON body in the place of that body. A gateway may nest several."""
    for _ in range(_DEEPEST):
        start = re.search(r"(?:\[\s*)?\{\s*\"", message)
        if not start:
            break
        try:
            body, end = json.JSONDecoder().raw_decode(message, start.start())
        except ValueError, RecursionError:
            break
        if not (words := _words(body)):
            break
        message = message[: start.start()] + words + message[end:]
    return message


def _words(body: object) -> str:
    outer = as_record(next(iter(as_records(body)), body))
    inner = as_record(outer.get("error")) or outer
    words = as_text(inner.get("message")) or as_text(inner.get("error")) or as_text(inner.get("detail"))
    # OpenRouter's own message says only that the provider failed.
    return ": ".join(filter(None, (words, as_text(as_record(inner.get("metadata")).get("raw")))))
