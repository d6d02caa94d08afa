"""List prices for a runner. genai-prices takes 29 MiB and a third of a second, so a child process asks it, once."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from importlib.machinery import PathFinder

from matins.store import Error, Store, values

_ASK = "import json, sys; from matins.agents import prices; print(json.dumps(prices.rates(*json.load(sys.stdin))))"


def of(store: Store, model: str, provider: str | None) -> list[float] | None:
    package = PathFinder.find_spec("genai_prices")
    version = os.path.getmtime(package.origin) if package and package.origin else None
    asked = json.dumps([model, provider])
    with suppress(Error):
        if (known := json.loads(values.get(store, "facts", f"rates {asked}") or "{}")).get(
            "version"
        ) == version:
            return list(known["rates"]) if known.get("rates") else None
    try:
        said = subprocess.check_output([sys.executable, "-P", "-c", _ASK], input=asked.encode())
    except OSError, subprocess.CalledProcessError:
        return None  # The cost is then unknown, and errors.log has the cause.
    rates: list[float] | None = json.loads(said)
    with suppress(Error), store.write():
        values.put(store, "facts", f"rates {asked}", json.dumps({"version": version, "rates": rates}))
    return rates
