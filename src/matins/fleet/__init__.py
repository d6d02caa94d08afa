"""The same runs, dispatched by Temporal to workers on other machines.

Each job is a workflow (`job_flow`) that waits, and hands every decision to the core's own rules (`step`).
A worker (`worker`) runs it as a guest, with the usual runner. Each queue has a ledger of holds and spending.
Any other machine keeps a copy of the jobs and their records (`pull`), and sends its changes (`push`).
"""

lazy from importlib.util import find_spec

NO_LIBRARY = "the fleet needs Temporal's library; install matins with the extra [fleet]"


def has_library() -> bool:
    return find_spec("temporalio") is not None
