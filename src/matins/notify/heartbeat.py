"""Pinging a dead-man's switch, so that something elsewhere notices when this machine stops."""

lazy import requests

from matins import clock
from matins.errors import Failure
from matins.store import Store, values
lazy from matins.notify import network
lazy from matins.notify.attempts import Attempts

PATIENCE = 10 * clock.SECOND
_FACT = "heartbeat-error"


def ping(store: Store, now: int, *, patience: int = PATIENCE) -> str | None:
    """Gives the error, if any. A missed ping is not repeated: a late one would say nothing true."""
    if not (url := values.get(store, "settings", "heartbeat")):
        return None
    attempts: Attempts[str] = Attempts(patience)
    with network.in_force(store):
        attempts.start(url, lambda: _ping(url))
        _, error = next(attempts.results())
    if bool(error) != bool(values.get(store, "facts", _FACT)):
        with store.write():
            values.put(
                store, "facts", _FACT, error and f"since {clock.local(now, '%a %Y-%m-%d %H:%M')}: {error}"
            )
    return error


def problem(store: Store) -> str | None:
    error = values.get(store, "settings", "heartbeat") and values.get(store, "facts", _FACT)
    return f"the heartbeat has failed {error}" if error else None


def _ping(url: str) -> None:
    try:
        with requests.get(url, headers={"User-Agent": "matins"}, timeout=30, stream=True) as answer:
            if not answer.ok:
                raise Failure(f"HTTP {answer.status_code}")
    except requests.exceptions.ProxyError:
        raise Failure("no connection through the proxy") from None
    except requests.exceptions.SSLError:
        raise Failure("its certificate is not trusted, or it does not speak TLS") from None
    except requests.ConnectionError:
        raise Failure("no connection") from None
