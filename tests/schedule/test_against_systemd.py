"""Calendar schedules against `systemd-analyze calendar`.

The two differ by design in a gap, which systemd skips, so the times here lie outside the hours of change.
"""

import os
import random
import re
import shutil
import subprocess

import pytest

from tests.schedule.cases import coming

pytestmark = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd-analyze is not installed"
)

ZONES = (
    "UTC Europe/Berlin Europe/London America/New_York America/Santiago Asia/Kathmandu Africa/Cairo "
    "Australia/Lord_Howe Pacific/Chatham Pacific/Kiritimati"
).split()
COUNT = 60


def pairs(rng):
    """The same schedules in our words and in systemd's."""
    hour, minute, day = rng.randrange(5, 22), rng.randrange(60), rng.randrange(1, 29)
    at = f"{hour:02}:{minute:02}"
    names = rng.sample(["mon", "tue", "wed", "thu", "fri", "sat", "sun"], 3)
    one, some, nth = names[0], ",".join(names), rng.randrange(4)
    return {
        f"daily at {at}": f"*-*-* {at}",
        f"every weekday at {at}": f"mon..fri {at}",
        f"every {some} at {at}": f"{some} {at}",
        f"weekends at {at} and 22:{minute:02}": f"sat,sun {hour},22:{minute}",
        f"monthly on day {day} at {at}": f"*-*-{day} {at}",
        f"last day of the month at {at}": f"*-*~1 {at}",
        f"monthly on the 31st at {at}": f"*-*~1 {at}",
        f"last {one} of the month at {at}": f"{one} *-*~7/1 {at}",
        f"{'1st 2nd 3rd 4th'.split()[nth]} {one} of the month at {at}": (
            f"{one} *-*-{nth * 7 + 1}..{nth * 7 + 7} {at}"
        ),
        f"quarterly on the 1st at {at}": f"*-1,4,7,10-1 {at}",
        "every 30m between 09:00 and 17:30 on weekdays": "mon..fri 9..17:0/30",
        f"{minute} {hour} 31 * *": f"*-*-31 {at}",
        f"{minute} {hour} * mar,oct fri-mon": f"fri,sat,sun,mon *-3,10-* {at}",
        f"3/25 8-18/5 * * {some}": f"{some} 8,13,18:3/25",
        f"*/20 {minute} {hour} * * *": f"{at}:0/20",
    } | {
        expression: expression
        for expression in (
            f"{some} *-*-* {at}:30",
            f"Mon..Fri 9..17:{minute % 20}/20",
            f"*-2/3-{day},31 {at}",
            f"{one} *-*-8..14 {at}",
            f"{one} *-*-10..20 {at}",
            f"{one} *-*~7/1 {at}",
            f"*-*~1 {at}",
        )
    }


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("after", ["2027-03-10", "2027-09-01", "2027-10-25", "2028-02-20"])
def test_both_find_the_same_instants(zone, after):
    same = pairs(random.Random(zone + after))
    output = subprocess.run(
        ["systemd-analyze", "calendar", f"--iterations={COUNT}", f"--base-time={after} 12:00:00 UTC"]
        + [f"{theirs} {zone}" for theirs in same.values()],
        env={"PATH": os.environ["PATH"], "TZ": "UTC", "LC_ALL": "C"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    for when, block in zip(same, output.split("Next elapse")[1:], strict=True):
        theirs = [
            f"{day}T{time}Z" for day, time in re.findall(r": +\w{3} (\d{4}-\d\d-\d\d) (\S{8}) UTC", block)
        ]
        assert coming(when, COUNT, f"{after}T12:00:00Z", zone) == theirs, when
