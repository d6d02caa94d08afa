"""What a finished agent's stream says of its run. Agents exit 0 on a failed login and on a refused tool."""

import re

from matins import agents, clock, plain
from matins.agents.contract import Fault, Report
from matins.execute.process import Ended
from matins.execute.stream import HOPELESS, LINGERED, Stream
from matins.model.run import SILENT, Run

FAILED = "[FAILED]"
INSTRUCTIONS = (
    "This is an unattended run, started by the scheduler matins. Nobody can answer a question, so do what "
    "you can and say what is left. Your last message is the result that the user will read. "
    f"If the task was not done, for whatever reason, begin that message with {FAILED} and say why. "
    f"If all is well and the task gives you nothing to report, answer exactly {SILENT}."
)


def of_script(run: Run, stream: Stream, ended: Ended) -> Run:
    run = run._replace(final_text=stream.plain.tail.rstrip("\n"))
    if ended.stop:
        return run.failed(*ended.stop)
    if ended.exit_code == 0:
        return run.succeeded()
    said = last_words(stream.stderr.tail)
    return run.failed("agent", f"the script {exited(ended.exit_code)}{said and ': ' + said}")


def of_agent(run: Run, stream: Stream, ended: Ended, access: str | None, zone: str, now: int) -> Run:
    """The run has the answer, masked. A secret that was cut or put on one line could no longer be found."""
    report, stop, answer = stream.launch.report, ended.stop, run.final_text or ""
    fault = report.fault and report.fault._replace(message=stream.mask.text(report.fault.message))
    if stream.unread:
        run = run.with_note(
            f"{stream.unread} line(s) of over 4 MiB were not read, and could have held the outcome"
        )
    if stop == LINGERED or (stop and stream.closed_in_time and stop.reason in ("timeout", "idle")):
        run, stop = run.with_note(LINGERED.message), None
    if stop and stop != HOPELESS:
        # An agent that sits on a limit until its time is up has still met the limit.
        faulted = _faulted(run, fault, zone, now) if fault else run
        waited = stop.reason in ("timeout", "idle") and faulted.reason in ("quota", "auth", "network")
        return (
            faulted
            if waited
            else run.failed(*stop)._replace(cause=run.cause._replace(passing=stop.reason == "idle"))
        )
    if fault:
        return _faulted(run, fault, zone, now)
    if not report.closed:
        return _unfinished(run, report, stream, ended, zone, now)
    if said := re.match(r"[\s*_`#>]*\[FAILED\][\s*_`:]*", answer, re.IGNORECASE):
        why = plain.line(answer[said.end() :], 500)
        return run.failed("reported", why or "the agent said that the task was not done")
    if report.denied and access == "inherit":
        flag = _flag_for(run.agent or "", report.denied)
        return run.failed(
            "denied",
            f"{run.agent} was refused {', '.join(report.denied)}; to allow it, use --sandbox, or {flag}",
        )
    return run.succeeded()


def exited(code: int | None) -> str:
    return f"was ended by signal {-code}" if code is not None and code < 0 else f"exited with status {code}"


def last_words(text: str) -> str:
    return plain.line(" ".join(text.strip().splitlines()[-3:])[-1000:], 1000)


def _unfinished(run: Run, report: Report, stream: Stream, ended: Ended, zone: str, now: int) -> Run:
    said = plain.line(stream.stderr.tail or stream.plain.tail[-4000:], 1000)
    message = f"{run.agent} {exited(ended.exit_code)} without finishing{said and ': ' + said}"
    if report.answered:
        return run.failed("agent", message)
    faulted = _faulted(run, Fault(said), zone, now)
    return faulted.failed("start" if faulted.reason == "agent" else faulted.reason or "start", message)


def _faulted(run: Run, fault: Fault, zone: str, now: int) -> Run:
    from matins.accounts import limits

    return limits.failed(run, fault, now, zone or clock.zone())


def _flag_for(agent: str, tools: list[str]) -> str:
    """The least access that would have let those tools run."""
    writers = "(?i)write(_file)?|(notebook)?edit|apply_patch|replace|create"
    others = [tool for tool in tools if not re.fullmatch(writers, tool)]
    if not others:
        return "--access edit"
    only_shell = all(re.fullmatch("(?i)bash|shell|run_shell_command", tool) for tool in others)
    if only_shell and not agents.access(agent).refuse("edit", ["*"]):
        return "--access edit --allow 'COMMAND*', or --access full"
    return "--access full"
