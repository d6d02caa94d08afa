"""One of the user's own commands in a run, under `sh`."""

import os
from collections.abc import Mapping
lazy import hashlib

from matins import home
from matins.execute import confine, environment, outcome, process
from matins.execute.attempt import Attempt
from matins.execute.transcript import Text
from matins.execute.watch import Stop

MOST_DATA = 1024 * 1024


class Command:
    """It has ended once it is made. One that is `confined` gets no more rights than the agent."""

    def __init__(
        self, attempt: Attempt, name: str, script: str, *, confined: bool = False, env: Mapping[str, str] = {}
    ) -> None:
        self._transcript = transcript = attempt.transcript
        self.outbox: list[bytes | None] = [None]
        self.out, self.err = Text(transcript, "output", MOST_DATA), Text(transcript, "stderr")
        self.digest, self._start = hashlib.sha256(), bytearray()
        transcript.say("notice", f"{name}: {script}")
        path = os.path.join(attempt.watch.place.scratch(), f"{name}.sh")
        home.write(path, script)
        args, env = [environment.program("shell", attempt.env), path], {**attempt.env, **env}
        if confined:
            ended = confine.run(attempt, args, env, self)
        else:
            ended = process.run(args, attempt.cwd, env, attempt.watch, self)
        self.code, stop = ended.exit_code, ended.stop
        self.stop = stop and Stop(stop.reason, f"{stop.message}, in its {name} command")
        said = outcome.last_words(self.err.tail or self.out.tail)
        self.complaint = f"the {name} command {outcome.exited(self.code)}{said and ': ' + said}"

    @property
    def is_cut(self) -> bool:
        return len(self._start) > MOST_DATA

    def data(self) -> str:
        """To a script, the mask's stars in place of a stored path would be a pattern for every file."""
        if self.is_cut:
            return self.out.tail
        return self._transcript.mask.sealed(self._start.decode(errors="replace"))

    def output(self, chunk: bytes) -> None:
        self.digest.update(chunk)
        self._start += chunk[: MOST_DATA + 1 - len(self._start)]
        self.out.feed(chunk)
        self._transcript.flush()

    def errors(self, chunk: bytes) -> None:
        self.err.feed(chunk)

    def beat(self) -> Stop | None:
        return None
