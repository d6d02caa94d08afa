"""Events and inputs in the storm: each is run once or has a record, in order within its job."""

import json
import subprocess
from collections import Counter

NOTE = 'echo "$MATINS_JOB $(cat "$MATINS_INPUT")" >> "$HOME/events"'
# For the stand-in agent, which gets its event on standard input.
NOTE_OF_AGENT = """grep -o 'event-[0-9]*' | sed "s/^/$MATINS_JOB /" >> "$HOME/events\""""


class Events:
    """Of one round. Two jobs read a listing that grows, and one of them meets limits. A third is given inputs."""

    def __init__(self, matins, prefix):
        self.matins = matins
        self.script, self.agent, self.given = names = [
            f"{prefix}-{kind}" for kind in ("script", "agent", "given")
        ]
        self.sent = {name: [] for name in names}
        self.sending = None
        for name, flags in ((self.script, ()), (self.agent, ("--agent", "pi", "--per-day", "100000"))):
            self._list(name)
            matins.shell(name, NOTE, "--each", f"cat $HOME/{name}", "--enable", *flags, when="5s")
        matins.shell(self.given, NOTE, "--enable")

    def more(self, count):
        for name in (self.script, self.agent):
            self.sent[name] += [f"event-{len(self.sent[name]) + n}" for n in range(count)]
            self._list(name)
        if self._is_acknowledged():
            self.sent[self.given].append(f"event-{len(self.sent[self.given])}")
            self._send()

    def end(self, pass_time):
        """Returns how many there were, and the faults. `pass_time` ticks, with the clock past any hold."""

        def is_drained():
            pass_time()
            taken = Counter(
                run["jobId"]
                for run in self._log()
                if run["status"] in ("ok", "failed") and run["attempt"] == 1
            )
            owed = [
                each
                for each in self.matins.json("queue")
                if each["jobId"] in self.sent and each["kind"] != "slot"
            ]
            return (
                self._is_acknowledged()
                and not owed
                and all(taken[name] >= len(sent) for name, sent in self.sent.items())
            )

        self.matins.until(is_drained, 1200)
        self.matins("disable", *self.sent)
        self.matins.until(lambda: not any(run["status"] == "running" for run in self._log()))
        return sum(map(len, self.sent.values())), list(self._faults())

    def _faults(self):
        ledger = self.matins.user_home / "events"
        lines = [line.split() for line in ledger.read_text().splitlines()] if ledger.exists() else []
        log = self._log()
        for name, sent in self.sent.items():
            ran = [line[1] for line in lines if line[0] == name and len(line) > 1]
            done = Counter(run["item"] for run in log if run["jobId"] == name and run["status"] == "ok")
            last = {run["item"]: run for run in log if run["jobId"] == name}
            yield from (f"{name} ran {event} twice" for event, n in (Counter(ran) | done).items() if n > 1)
            yield from (f"{name} is ok for {event}, which did not run" for event in set(done) - set(ran))
            yield from (
                f"{name} lost {event}"
                for event in sent
                if event not in done and last.get(event, {}).get("reason") != "interrupted"
            )
            if ran != sorted(ran, key=lambda event: int(event.partition("-")[2])):
                yield f"{name} ran its events out of order"

    def _log(self):
        printed = (self.matins("log", name, "--json").stdout for name in self.sent)
        runs = (json.loads(line) for text in printed for line in text.splitlines())
        return [run for run in runs if (run["item"] or "").startswith("event-")]

    def _list(self, name):
        (draft := self.matins.user_home / "listing.new").write_text("\n".join(self.sent[name]))
        draft.replace(self.matins.user_home / name)

    def _send(self):
        key = self.sent[self.given][-1]
        (payload := self.matins.user_home / "payload").write_text(key)
        words = ("run", self.given, "--input", payload, "--key", key, "--detach")
        self.sending = self.matins.start(*words, stderr=subprocess.DEVNULL)

    def _is_acknowledged(self):
        """A sender that was killed cannot know whether its input was stored, and gives it again."""
        if self.sending and self.sending.poll():
            self._send()
        return not self.sending or self.sending.poll() == 0
