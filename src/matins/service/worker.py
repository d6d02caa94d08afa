"""Being a worker of a queue."""

import os
from collections.abc import Callable, Sequence

from matins.errors import BadInput, quote
from matins.model import options
from matins.model.run import Run
from matins.service import backend, rules
from matins.store import Store, settings
lazy from matins.fleet import limits, worker, worker_store
lazy from matins.sandbox import probe


def work(
    store: Store,
    queue: str,
    *,
    roots: Sequence[str],
    max_access: str,
    allow_shell: bool,
    require_sandbox: bool,
    max_parallel: str | None,
    began: Callable[[str, int], None],
    ended: Callable[[Run, str], None],
    warn: Callable[[str], None],
) -> None:
    """Until TERM or Ctrl-C. `began` gets its name and places, and `ended` each run with its state folder."""
    rules.outside_run("start a worker")
    queue, access = options.name(queue, "queue"), options.choice(max_access, options.ACCESS)
    places = options.number(max_parallel or settings.text(store, "max-parallel"), 1, 1000)
    for root in roots:
        if not os.path.isdir(os.path.expanduser(root)):
            raise BadInput(f"--root: there is no folder {quote(root)}")
    backend.require_fleet()
    if require_sandbox:
        if why := probe.obstacle(os.environ):
            raise BadInput(f"--require-sandbox: {why}")

    def tell(run: Run) -> None:
        ended(run._replace(remote=run.remote._replace(queue=queue)), worker_store.folder(store.home, queue))

    within = limits.Limits(
        [os.path.realpath(os.path.expanduser(root)) for root in roots], access, allow_shell, require_sandbox
    )
    worker.work(
        store, queue, within, places, worker.Voice(lambda post: began(post.worker, places), tell, warn)
    )
