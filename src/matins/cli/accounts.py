"""`holds` and `usage`."""

from argparse import ArgumentParser, Namespace

from matins import clock, plain
from matins.cli import out
from matins.service import holds
from matins.store import Store, accounts
lazy from matins.accounts import usage
lazy from matins.cli.log import known
lazy from matins.errors import BadInput
lazy from matins.model import options
lazy from matins.model.budgets import ALL_JOBS, Spent
lazy from matins.model.quota import Reading

_MOST_JOBS = 30


def holds_flags(parser: ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("list", "clear"), default="list")
    parser.add_argument(
        "account", nargs="?", metavar="ACCOUNT", help="the account, or ACCOUNT/MODEL, to clear (default: all)"
    )


def holds_command(store: Store, args: Namespace) -> None:
    if args.action == "clear":
        lifted = holds.clear(store, args.account)
        for account in lifted:
            out.record({"account": account, "cleared": True}) if args.json else out.say(f"Cleared {account}.")
        if not lifted and not args.json:
            out.say("No account is held.")
        return
    if args.account:
        raise BadInput('an account goes with "matins holds clear"')
    standing = holds.standing(store, clock.now(), out.warn)
    for hold in standing:
        if args.json:
            out.record(hold.as_json())
        else:
            out.say(f"{hold}\n  {hold.reason}: {plain.line(hold.message, 300)}")
            out.say(f"  one run may try it from {clock.local(hold.next_try)}")
    if not standing and not args.json:
        out.say("No account is held.")


def usage_flags(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="one job (default: all)")
    parser.add_argument("--days", metavar="N", default="14", help="how far to look back (default: 14)")
    parser.add_argument("--quota", action="store_true", help="only the readings of subscriptions' quotas")


def usage_command(store: Store, args: Namespace) -> None:
    now = clock.now()
    first = usage.first_day(now, options.number(args.days, 1, 3660))
    if args.name:
        known(store, args.name)
    if args.quota and args.name:
        raise BadInput("a quota belongs to an account and not to a job; leave out the name")
    readings = [] if args.name else holds.readings(store, now)
    if args.quota and args.json:
        for reading in readings:
            out.record(reading.as_json())
        return
    if args.quota:
        _show_readings(readings, now)
        return
    if args.json:
        for name, day, tokens, cost, unpriced in accounts.by_job_and_day(store, args.name, first):
            price = _priced(tokens, cost, unpriced)
            out.record(
                {"jobId": name, "day": day, "tokens": tokens, "costUsd": price, "unpricedTokens": unpriced}
            )
        return
    if readings:
        _show_readings(readings, now)
        out.say("Under a plan, the costs below are list prices, and are not billed.\n")
    days = accounts.by_day(store, args.name or ALL_JOBS, first)
    if not days:
        out.say(f"No tokens were used since {first}.")
        return
    if not args.name:
        by_job = accounts.by_job(store, first)
        out.table(("JOB", "TOKENS", "COST"), map(_row, by_job[:_MOST_JOBS]))
        out.say(f"and {len(by_job) - _MOST_JOBS} more; --json has all\n" if len(by_job) > _MOST_JOBS else "")
    most = max(row[1] for row in days) or 1
    out.table(("DAY", "TOKENS", "COST", ""), [(*_row(row), "█" * round(20 * row[1] / most)) for row in days])
    ahead = usage.outlook(store, args.name, now)
    trend = "" if ahead.trend is None else f" ({ahead.trend:+.0%} on the week before)"
    out.say(f"\nThe last 7 days: {_spent(ahead.week)}{trend}.")
    out.say(f"This month: {_spent(ahead.month)}; at this rate, {_spent(ahead.projected)} by its end.")
    if any(row[3] for row in days):
        out.say("A cost marked + leaves out tokens that have no known price.")


def _show_readings(readings: list[Reading], now: int) -> None:
    rows = [
        (each.name, each.window, f"{each.used:.0%}", clock.local(each.resets_at), _age(now - each.at))
        for each in readings
    ]
    if rows:
        out.table(("ACCOUNT", "WINDOW", "USED", "RESETS", "READ"), rows)
    else:
        out.say("There is no current reading. Runs of Claude Code and Codex on a subscription give them.")


def _age(length: int) -> str:
    for unit, letter in ((clock.DAY, "d"), (clock.HOUR, "h"), (clock.MINUTE, "m")):
        if length >= unit:
            return f"{length // unit}{letter} ago"
    return "just now"


def _priced(tokens: int, cost: float, unpriced: int) -> float | None:
    return None if unpriced >= tokens and not cost else round(cost, 9)


def _row(row: tuple[str, int, float, int]) -> tuple[str, str, str]:
    price = _priced(*row[1:])
    return (
        row[0],
        plain.amount(row[1]),
        plain.dollars(price) + ("+" if row[3] > 0 and price is not None else ""),
    )


def _spent(spent: Spent) -> str:
    return f"{plain.amount(spent.tokens)} tokens" + (
        f" and {plain.dollars(spent.cost)}" if spent.cost else ""
    )
