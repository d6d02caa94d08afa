"""The person's proxy and certificates. A timer's environment has neither, so they are kept in the store."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

lazy import truststore

from matins.store import Store, values

_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_BUNDLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS")
_CERTIFICATES = (*_BUNDLES, "SSL_CERT_DIR")
_FACT = "network"


def note(store: Store, *, even_if_none: bool = False) -> None:
    """In the transaction of a command. Some agents start ours with a bare environment, which says nothing."""
    if os.environ.get("MATINS_RUN_ID"):
        return
    before = {} if even_if_none else _noted(store)
    if (after := _own_or(before)) != _noted(store):
        values.put(store, "facts", _FACT, json.dumps(after))


@contextmanager
def in_force(store: Store) -> Iterator[None]:
    """Apprise takes no proxy or certificate as an argument, so they go into this process's environment."""
    before, wanted = _among(os.environ, *_PROXIES, *_CERTIFICATES), _own_or(_noted(store))
    # Requests reads only the first two of these, and refuses to work if the file is gone.
    bundles = [path for name in _BUNDLES if os.path.exists(path := wanted.get(name, ""))]
    wanted = {name: value for name, value in wanted.items() if name not in _BUNDLES[:2]}
    wanted |= {_BUNDLES[0]: bundles[0]} if bundles else {}
    _replace(before, wanted)
    truststore.inject_into_ssl()
    try:
        yield
    finally:
        truststore.extract_from_ssl()
        _replace(wanted, before)


def _own_or(noted: Mapping[str, str]) -> dict[str, str]:
    """Each group is taken whole, since a proxy of one shell may not go with the exceptions of another."""
    proxies, certificates = (
        _among(os.environ, *names) or _among(noted, *names) for names in (_PROXIES, _CERTIFICATES)
    )
    return proxies | certificates


def _noted(store: Store) -> dict[str, str]:
    return dict(json.loads(values.get(store, "facts", _FACT) or "{}"))


def _among(variables: Mapping[str, str], *names: str) -> dict[str, str]:
    return {name: value for name, value in variables.items() if name.upper() in names and value}


def _replace(old: Mapping[str, str], new: Mapping[str, str]) -> None:
    for name in old.keys() - new.keys():
        os.environ.pop(name, None)
    os.environ.update(new)
