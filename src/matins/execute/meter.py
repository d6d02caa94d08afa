"""Keeping a run's record and the running totals current while its agent works, and minding its budgets."""

from collections.abc import Mapping
from contextlib import suppress

from matins import clock
from matins.accounts import billing, ledger
from matins.agents.contract import Report, Tokens
from matins.execute.attempt import Attempt
from matins.execute.watch import Stop
from matins.model.run import Run
from matins.store import Error
lazy from matins.accounts import rates, readings
lazy from matins.agents import prices
lazy from matins.model import budgets
lazy from matins.model.budgets import Budget, Spent

_TIME_TO_FINISH = 1.0


class Meter:
    def __init__(self, attempt: Attempt, report: Report, env: Mapping[str, str]) -> None:
        """`env` is the agent's, which has its login."""
        self._attempt, self._report = attempt, report
        self._billing = billing.of(attempt.profile, env)
        self._before = attempt.run
        """It has what was spent already, if this is the run's second start of its agent."""
        self._saved: object = None
        self._rates: dict[str, list[float] | None] = {}
        self._over: tuple[Stop, float, object] | None = None
        self.cannot_enforce = False
        """It has a budget in dollars, and no price."""

    def read(self) -> None:
        """Put what the agent has reported so far into the run."""
        report, run = self._report, self._attempt.run
        run = run._replace(session_id=report.session_id or run.session_id, model=report.model or run.model)
        session = run.session._replace(session_file=report.session_file or run.session.session_file)
        run = run._replace(answered=report.answered, session=session, denied=tuple(report.denied))
        if report.tokens is not None:
            cost = report.cost
            if cost is None and any(report.tokens) and run.model:
                cost = self._estimate(run.model, report.tokens)
            sent, got, read, written = report.tokens.plus(_tokens_of(self._before))
            cost = None if cost is None else cost + (self._before.cost or 0)
            run = run._replace(input_tokens=sent, output_tokens=got, cost=cost, estimated=report.cost is None)
            run = run._replace(cache_read_tokens=read, cache_write_tokens=written)
        self._attempt.run = run = run._replace(billing=report.billing or self._billing)
        with suppress(Error):
            readings.keep(self._attempt.store, run, report.readings, clock.now())

    def beat(self) -> Stop | None:
        report, awake = self._report, self._attempt.watch.awake
        seen = (report.tokens, report.cost, report.session_id, report.answered, report.readings)
        if seen != self._saved:
            # A store that is locked or full must not end the run. The next beat tries again.
            with suppress(Error):
                self.read()
                self._attempt.save()
                self._saved = seen
                if not self._over and (stop := self.crossed() or self._at_reserve()):
                    self._over = stop, awake, report.tokens
        if not self._over or report.closed:
            return None
        # If the turn that crossed the line was its last, the answer is paid for: let it close.
        stop, since, tokens = self._over
        goes_on = report.tools_open or report.tokens != tokens or awake - since > _TIME_TO_FINISH
        return stop if goes_on else None

    def crossed(self) -> Stop | None:
        """As of the last booking. The budget of a run covers all attempts at its item."""
        store, job, item, run = self._attempt.store, self._attempt.job, self._attempt.item, self._attempt.run
        if not run.tokens:
            return None
        if job.spec.budget_run:
            own = budgets.parse(job.spec.budget_run)
            spent = Spent(item.tokens + run.tokens, item.cost + (run.cost or 0))
            if stop := self._stop_for(own, own.left(spent), f"its budget of {own}"):
                return stop
        for cap in ledger.caps(store, job, clock.now()):
            if stop := self._stop_for(cap.budget, ledger.left(store, cap), str(cap)):
                self._attempt.run = run._replace(cause=run.cause._replace(budget=cap.name))
                return stop
        return None

    def _at_reserve(self) -> Stop | None:
        """A run that has met the limit itself ends by that, so that its account is held."""
        attempt = self._attempt
        why = readings.reason_to_stop(attempt.store, attempt.run, attempt.job.spec.reserve, clock.now())
        return Stop("reserve", why) if why and not self._report.fault else None

    def _estimate(self, model: str, tokens: Tokens) -> float | None:
        if model not in self._rates:
            self._rates[model] = rates.of(self._attempt.store, model, self._report.provider)
        return prices.cost(self._rates[model], tokens)

    def _stop_for(self, budget: Budget, left: float, name: str) -> Stop | None:
        run = self._attempt.run
        if budget.in_dollars and run.cost is None:
            self.cannot_enforce = True
            why = f"{run.agent} reports no cost, and its model ({run.model}) has no known price"
            return Stop("budget", f"{name} cannot be enforced: {why}; give the budget in tokens")
        return Stop("budget", f"it crossed {name}") if left < 0 else None


def _tokens_of(run: Run) -> Tokens:
    counts = (run.input_tokens, run.output_tokens, run.cache_read_tokens, run.cache_write_tokens)
    return Tokens(*(count or 0 for count in counts))
