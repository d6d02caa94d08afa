import pytest

from matins.errors import BadInput
from matins.schedule.line import job_name, split
from tests.schedule.cases import BERLIN, NOW


@pytest.mark.parametrize(
    "marked",
    [
        "recap the new commits [every weekday at 8:30am]",
        "[every weekday at 8:30am] recap the new commits",
        "[every day at 9am] run the tests",
        "[every monday] first check the build",
        "[every day at 9am] London weather report",
        "[every day at 9am PT] check the queue",
        "[every day] for each PR leave a review",
        "[in 2 hours] run the migration",
        "[0 9 * * 1-5] recap the commits",
        "[every friday night at 1am] prune the branches",
        "write the weekly report [every friday at 4pm]",
        "update dependencies [weekly]",
        "check every file for typos [nightly]",
        "run the migration [tomorrow at 9am]",
        "see who logged in [every day]",
        "turn the heating on [every day at 6am]",
        "review the commits from monday [every day at 9am]",
        "recap commits since 9am [every day]",
        "recap commits [at 9am every day]",
        "recap the last 24 hours [every morning]",
        "review the first [daily]",
        "triage the top 5 [daily]",
        "check the queue [on weekdays every 30m]",
        "check london [every 5 minutes]",
        "send the invoice [on the 1st of every month]",
        "send the invoice [the last friday of the month at 4pm]",
        "poll the queue [*/5 * * * *]",
        "poll the queue [RRULE:FREQ=DAILY;BYHOUR=7]",
        "delete logs older than 7 days [daily at 3am]",
        "check the build [twice a day]",
        "back up  the\nnotes [every night for a week]",
    ],
)
def test_a_line_is_split_where_its_schedule_starts_or_ends(marked):
    before, when, after = marked.replace("]", "[").split("[")
    assert split(before + when + after, NOW, BERLIN) == ((before + after).strip(), when)


@pytest.mark.parametrize(
    "line",
    [
        "check it, daily.",
        "check it (daily)",
        "check it - daily",
        "daily: check it",
        "daily, check it",
        "daily\ncheck it",
    ],
)
def test_the_marks_between_the_two_belong_to_neither(line):
    assert split(line, NOW, BERLIN) == ("check it", "daily")


@pytest.mark.parametrize(
    "line",
    [
        "",
        "fix the may bug",
        "fix the nightly",
        "weekly report of commits",
        "check every file for typos",
        "summarize what changed today",
        "set the timeout to 30m",
        "review the last commit",
        "tomorrow's agenda",
        "report what happened overnight",
    ],
)
def test_a_line_without_a_schedule_is_not_split(line):
    assert split(line, NOW, BERLIN) is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check the build every day at 9", '"every day at 9am" or "every day at 9pm"'),
        ("every day at 9 check the build", '"every day at 9am" or "every day at 9pm"'),
        ("every day at 9am IST check the build", "several time zones"),
        ("check the build every thrusday at 9am", '"every thursday at 9am"'),
        ("run the migration at 2am", "once or repeatedly"),
        ("check the build every 2s", "least interval"),
        ("every day at 9am", "no prompt"),
        ("list what was merged on monday every friday", 'whether "on monday"'),
        ("report on weekends every monday", 'whether "on weekends"'),
        ("recap commits from 9am to 5pm every day", 'whether "from 9am"'),
        ("check builds every 2 hours except holidays on weekdays", 'whether "every 2 hours"'),
        ("every day except holidays check the build", 'whether "except"'),
        ("every day recap commits at 9am", 'whether "at 9am"'),
        ("summarize the commits of every day", 'whether "every day"'),
        ("check every day that the build is green", 'whether "every day"'),
    ],
)
def test_a_line_that_could_be_read_two_ways_is_refused(line, cause):
    with pytest.raises(BadInput) as refusal:
        split(line, NOW, BERLIN)
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("prompt", "name"),
    [
        ("Recap the new commits", "recap-new-commits"),
        ("please summarize yesterday's CI failures in a table", "summarize-yesterday-ci"),
        ("Prüfe die Änderungen", "prufe-die-anderungen"),
        ("--rm ../x; $(id)", "rm-x-id"),
        ("x" * 100 + " y", "x" * 32),
        ("is it up", "is-it-up"),
        ("检查构建", "job"),
    ],
)
def test_a_name_is_made_from_the_telling_words_of_a_prompt(prompt, name):
    assert job_name(prompt) == name


def test_a_name_that_is_taken_gets_a_number():
    assert job_name("fix lint", {"fix-lint", "fix-lint-2"}) == "fix-lint-3"
