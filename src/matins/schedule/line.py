"""One line that holds a prompt and its schedule, such as "recap the new commits every weekday at 8:30am"."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from matins.errors import BadInput, quote
from matins.schedule import parse, places
from matins.schedule.durations import NUMBERS, UNITS
from matins.schedule.unclear import Unclear, UnknownWord
from matins.schedule.words import MONTHS, WEEKDAYS

_MOST_WORDS = 24
_LONGEST_NAME = 32

_DAY = f"(?:{'|'.join(WEEKDAYS)})"
_DAYS = rf"(?:week(?:day|end|night)s|(?:mon|tues|wednes|thurs|fri|satur|sun)days|m-f|{_DAY} ?(?:-|to |\.\.) ?{_DAY})"
_UNIT = f"(?:{'|'.join(UNITS)}|months?|quarters?|years?|fortnights?)"
_NUMBER = rf"(?:[0-9.]+|(?:{'|'.join(NUMBERS)})(?:[ -](?:{'|'.join(NUMBERS)}))?)"
_NTH = "(?:[0-9]+(?:st|nd|rd|th)|first|second|third|fourth|fifth|last)"
_CLOCK = r"(?:[0-9]{1,2}(?:[:.][0-9]{2})? ?[ap]\.?m|[0-9]{1,2}:[0-9]{2}|noon|midnight)"
_ADVERB = "(?:(?:bi-?|half-)?(?:hour|dai|night|week|fortnight|month|quarter|year|annual)ly|everyday)"
_EVERY = (
    rf"(?:every|each) (?:(?:other|half(?: an)?|few|business|working|{_NTH}|{_NUMBER}) ?)?"
    rf"(?:{_UNIT}|{_DAY}|[a-z]*(?:day|dya|ady)s?|week(?:end|night)s?|morning|afternoon|evening|night"
    r"|[0-9][0-9a-z.]*[mhs])(?![a-z'’-])"
)
_RATE = rf"(?:once|twice|{_NUMBER} times) (?:(?:an?|per|every) {_UNIT}|{_ADVERB})"
# Words that can only be a schedule's, so a prompt that still holds them was split in the wrong place.
_SURE = rf"(?i)(?<!\S)(?:{_EVERY}|{_RATE}\b|at {_CLOCK}\b)"
# How a schedule may open in a line: fewer ways than alone, since "may" and "30m" are prompts' words too.
_OPENS = (
    rf"(?i)(?:{_EVERY}|(?:every|each) (?:{_NTH}|{_NUMBER}|{_DAY}|{'|'.join(MONTHS)})\b|(?:{_RATE}|{_ADVERB}|{_CLOCK}"
    rf"|(?:on )?{_DAYS}|(?:at|around|between|from) (?:[0-9:]+[a-z]*|noon|midnight)|tomorrow|tonight|today at"
    rf"|this (?:morning|afternoon|evening)|(?:on|next|this) {_DAY}|in (?:{_NUMBER}|an?|half an) ?{_UNIT}"
    rf"|on (?:{'|'.join(MONTHS)}) [0-9]+[a-z]*|(?:on|at) the (?:{_NTH}|end|start)|the {_NTH} [a-z ]*of"
    r"|(?:on )?[0-9]{4}-[0-9]+-[0-9t]+|once (?:at|on|in)|during (?:business|working|office) hours)\b"
    r"|[0-9*][0-9*/,-]* [0-9*][0-9*/,-]* [0-9*?L]|@[a-z]+ly\b|cron ?\(|rrule:|freq=|dtstart)"
)
# In "list what was merged on monday every friday", Monday may be no day of the schedule.
_MAY_BE_PROMPT = (
    rf"(?i)on {_DAY},? (?=every|each|{_ADVERB})(?!(?:every |each )?week)"
    rf"|(?:on )?{_DAYS},? (?=(?:every|each) {_DAY})"
)
# A prompt does not end with one of these, so the words after it are the prompt's too.
_DANGLING = (
    "a about after an and as at before between but by during each every except for from its last my next of or "
    "our per since than the their this to until with your"
).split()
# Nor does it start with one of these, which carry a schedule on.
_GOES_ON = r"(?i)(?:(?:at|around|between|except|excluding|unless|until|starting|through|but|or|and)\b|[0-9])"
# A schedule does not end with one of these, though the grammar would take them.
_OPENS_PROMPT = "the on of during only run repeat start first second last next this a an and my".split()
_SMALL_WORDS = (
    "a about all an and any are as at be by can each every for from i if in into is it its me my of on or our "
    "please that the their them then there these this to up us was we what with you your"
).split()


class Split(NamedTuple):
    prompt: str
    when: str


def split(line: str, now: int, zone: str) -> Split | None:
    """The prompt and the schedule that ends or starts the line, or None if it has no schedule.

    It raises BadInput if the schedule is a bad one, or if it is unclear which words are the schedule's.
    """
    line = line.strip()
    found = _at_end(line, now, zone) or _at_start(line, now, zone)
    left = re.search(_SURE, found.prompt if found else line)
    if found and not found.prompt:
        raise BadInput(f"{quote(line)} is a schedule with no prompt; say what to do, before it")
    if left is None:
        return found
    if found is None:
        # Its own fault is the most use, if the words from there on look like one schedule.
        try:
            parse.parse(line[left.start() :], now, zone)
        except UnknownWord as error:
            if error.spellings:
                raise
    raise _unsplit(line, left[0])


def job_name(prompt: str, taken: Collection[str] = ()) -> str:
    """A name of up to three of a prompt's first words, with a number after it if it is taken."""
    plain = unicodedata.normalize("NFKD", prompt[:500].casefold())
    words = re.findall("[a-z0-9]+", re.sub("[\u0300-\u036f]|['’](?:s\\b)?", "", plain))
    telling = [word for word in words if word not in _SMALL_WORDS] or words or ["job"]
    name = telling[0][:_LONGEST_NAME]
    for word in telling[1:3]:
        if len(name) + len(word) >= _LONGEST_NAME:
            break
        name += "-" + word
    numbered = (f"{name}-{number}" if number > 1 else name for number in range(1, len(taken) + 2))
    return next(each for each in numbered if each not in taken)


def may_end_with(word: str) -> bool:
    """Whether a word that the grammar takes is the schedule's, when a prompt follows with nothing between.

    "London" and "first" may as well open the prompt. A zone counts by its abbreviation or its full name.
    """
    return word.lower() not in _OPENS_PROMPT and (word.isupper() or not places.zones(word))


def _at_end(line: str, now: int, zone: str) -> Split | None:
    """The longest ending that opens as a schedule does, and is one."""
    words = list(re.finditer(r"\S+", line))
    for index in range(max(len(words) - _MOST_WORDS, 0), len(words)):
        prompt, when = line[: words[index].start()].rstrip(), line[words[index].start() :].rstrip(".!")
        if when.startswith("(") and when.endswith(")"):
            when = when[1:-1]
        if not re.match(_OPENS, when):
            continue
        before = words[index - 1][0].lower() if index else ""
        try:
            schedule = parse.parse(when, now, zone)
        except BadInput as error:
            if isinstance(error, Unclear) and error.spellings and before not in _DANGLING:
                if not (isinstance(error, UnknownWord) or re.search(_SURE, prompt)):
                    raise
            continue
        if before in _DANGLING:
            continue
        lead = re.match(_MAY_BE_PROMPT, when) or (
            schedule.spread and re.match(r"(?i)(from|between) \S+", when)
        )
        if lead:
            raise _unsplit(line, lead[0].strip())
        return Split(re.sub(r"(?:\s+[-–—]+|[,;:])$", "", prompt), when)
    return None


def _at_start(line: str, now: int, zone: str) -> Split | None:
    """The longest beginning that is a schedule."""
    if not re.match(_OPENS, line):
        return None
    found, refusal = None, None
    for word in list(re.finditer(r"\S+", line[: parse.LONGEST_TEXT]))[:_MOST_WORDS]:
        when = line[: word.end()].rstrip(",;:")
        is_marked = when != line[: word.end()] or bool(re.match(r"\s*\n|\s+[-–—]+\s", line[word.end() :]))
        # "weekly report" and "tomorrow's" are the prompt's own words.
        is_adjective = (
            " " not in when and not is_marked and not re.match("(?i)tomorrow$|tonight$|@|.*=", when)
        )
        if is_adjective or not (is_marked or may_end_with(word[0])):
            continue
        try:
            parse.parse(when, now, zone)
        except BadInput as error:
            if isinstance(error, Unclear) and error.spellings and not isinstance(error, UnknownWord):
                refusal = error
            continue
        found, refusal = Split(re.sub(r"^\s+(?:[-–—]+\s+)?", "", line[word.end() :]), when), None
        if word[0].endswith(":"):
            break
    if refusal and (found or re.match(_SURE, line)):
        raise refusal
    if found and (goes_on := re.match(_GOES_ON, found.prompt)):
        raise _unsplit(line, found.prompt.split()[0] if goes_on[0].isdigit() else goes_on[0])
    return found


def _unsplit(line: str, words: str) -> BadInput:
    return BadInput(
        f"cannot tell whether {quote(words)} in {quote(line)} belongs to the prompt or to the schedule; "
        "put the whole schedule at the end, or give it with --when"
    )
