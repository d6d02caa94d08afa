"""What a finished agent's stream says of its run. Agents exit 0 on a failed login and on a refused tool."""

import os
import re
from collections.abc import Iterator

from matins import agents, clock
from matins.agents.contract import Fault, Report
from matins.errors import quote
from matins.execute import answer
from matins.execute.process import Ended
from matins.execute.stream import HOPELESS, LINGERED, Stream
from matins.model.run import Run
lazy from matins import plain
lazy from matins.accounts import limits
lazy from matins.agents import errors


def of_script(run: Run, stream: Stream, ended: Ended) -> Run:
    printed = stream.plain.tail if ended.stop or ended.exit_code != 0 else stream.plain.finished_tail
    run = run._replace(final_text=printed.rstrip("\n"))
    if ended.stop:
        return run.failed(*ended.stop)
    if ended.left:
        names = plain.line(", ".join(ended.left))
        run = run.with_note(
            f'what the script left running was ended ({names}); end it with "wait" to let that finish'
        )
    if ended.exit_code == 0:
        return run.succeeded()
    said = last_words(stream.stderr.tail)
    return run.failed("agent", f"the script {exited(ended.exit_code)}{said and ': ' + said}")


def of_agent(run: Run, stream: Stream, ended: Ended, access: str | None, zone: str, now: int) -> Run:
    """The run has the answer, masked. A secret that was cut or put on one line could no longer be found."""
    report, stop, said = stream.launch.report, ended.stop, (run.final_text or "").strip()
    fault = report.fault and report.fault._replace(message=stream.mask.text(report.fault.message))
    run = run._replace(notes=tuple(dict.fromkeys([*run.notes, *_doubts(stream, access)])))
    if stop == LINGERED or (stop and stream.closed_in_time and stop.reason in ("timeout", "idle")):
        run, stop = run.with_note(LINGERED.message), None
    if run.final_text and (stop or fault or not report.closed):
        run = run._replace(final_text=stream.mask.cut_text(run.final_text))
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
    if (why := answer.failure(said)) is not None:
        return run.failed("reported", plain.line(why, 500) or "the agent said that the task was not done")
    if report.denied and access == "inherit":
        refused = f"{run.agent} was refused {', '.join(report.denied)}"
        return run.failed("denied", f"{refused}; to allow it, use {_advice(run, report)}")
    if not (said or report.acted):
        return run.failed("agent", f"{run.agent} gave no answer and called no tool")
    if not said and report.answered:
        run = run.with_note("the agent used its tools, and then ended with no answer")
    return run.succeeded()


def _doubts(stream: Stream, access: str | None) -> Iterator[str]:
    report = stream.launch.report
    if stream.unread:
        yield f"{stream.unread} line(s) of over 4 MiB were not read, and could have held the outcome"
    # Under read and edit, MCP tools are off in any case.
    for name, state in report.failed_servers.items() if access not in ("read", "edit") else ():
        why = plain.line(stream.mask.text(state))
        yield f"the MCP server {quote(name)} did not start ({why}), so the agent lacked its tools"
    if report.ended_a_command:
        yield "the agent ended a command that had not finished, so its result may be missing"
    yield from report.notes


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
    failed = limits.failed(run, fault, now, zone or clock.zone())
    return failed._replace(error=errors.readable(fault.message)[:2000] or failed.error)


def _advice(run: Run, report: Report) -> str:
    folder = os.path.join(os.path.abspath(run.session.cwd or ""), "")
    for path in report.denied_paths:
        if not os.path.join(os.path.normpath(os.path.join(folder, path)), "").startswith(folder):
            return f"--access full, since {quote(path)} is outside the job's folder"
    return f"--sandbox, or {_flag_for(run.agent or '', report.denied)}"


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
