"""Reaching the Temporal server, from code that is not asynchronous too."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import NamedTuple

from temporalio.client import (
    Client,
    WorkflowQueryFailedError,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.runtime import LoggingConfig, Runtime, TelemetryConfig
from temporalio.service import RetryConfig, RPCError, RPCStatusCode, TLSConfig

from matins import plain
from matins.errors import Failure, quote
from matins.store import Store, settings

TIME_TO_REACH = 3
"""Seconds. With the start of Python and of the SDK, a command that cannot reach the server ends within 5."""
TROUBLE = (
    RPCError,
    TimeoutError,
    WorkflowUpdateFailedError,
    WorkflowQueryFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)


class Unreachable(Failure):
    pass


class Address(NamedTuple):
    """The settings `temporal`, `temporal-namespace` and so on."""

    host: str
    namespace: str
    tls: str
    ca: str
    cert: str
    key: str
    api_key: str


def address(store: Store) -> Address:
    others = ("temporal-" + field.replace("_", "-") for field in Address._fields[1:])
    found = Address._make(settings.text(store, name) for name in ("temporal", *others))
    if not found.host:
        raise Failure('no Temporal server is set; run "matins config set temporal HOST:PORT"')
    if bool(found.cert) != bool(found.key):
        raise Failure("temporal-cert and temporal-key go together, and only one of them is set")
    return found


async def connect(to: Address, identity: str | None = None) -> Client:
    secure = to.tls == "true" or to.ca or to.cert or to.api_key
    tls = TLSConfig(_read(to.ca), client_cert=_read(to.cert), client_private_key=_read(to.key))
    try:
        async with asyncio.timeout(TIME_TO_REACH):
            return await Client.connect(
                to.host,
                namespace=to.namespace,
                api_key=to.api_key or None,
                tls=tls if secure else False,
                identity=identity,
                runtime=_runtime(),
                retry_config=RetryConfig(max_retries=3),
            )
    except (RuntimeError, ValueError, *TROUBLE) as error:
        raise unreachable(to, error) from None


def call[T](store: Store, work: Callable[[Client], Awaitable[T]]) -> T:
    """The work runs in another thread, so it must not touch the store."""
    assert not store.is_writing, "the server may be slow, and local runs need the lock"
    to = address(store)
    # A command that calls twice should not wait twice.
    if (failed := _failures.get(to)) and time.monotonic() - failed[0] < 1:
        raise failed[1]
    future = asyncio.run_coroutine_threadsafe(_call(to, work), _loop())
    try:
        return future.result()
    except Unreachable as error:
        _failures[to] = time.monotonic(), error
        raise
    finally:
        future.cancel()


def unreachable(to: Address, error: Exception) -> Unreachable:
    if isinstance(error, RPCError) and error.status == RPCStatusCode.NOT_FOUND and not is_missing(error):
        return Unreachable(
            f"the Temporal server {to.host} has no namespace {quote(to.namespace)}; make it with "
            f'"temporal operator namespace create --namespace {to.namespace}", or set "temporal-namespace"'
        )
    return Unreachable(f"cannot use the Temporal server {to.host}: {cause(error)}")


def cause(error: BaseException) -> str:
    text = str(error)
    if isinstance(error, TimeoutError | WorkflowUpdateRPCTimeoutOrCancelledError):
        return "it did not answer in time"
    # The SDK gives a failed connection only as the debug text of its Rust error (1.38).
    for sign, meaning in (
        ("ConnectionRefused", "the connection was refused"),
        ("tcp connect error", "the connection failed"),
        ("dns error", "its name is not known"),
        ("InvalidCertificate", 'its certificate is not trusted; set "temporal-ca"'),
        ("InvalidContentType", 'it does not speak TLS, which "temporal-tls" or a key asks for'),
    ):
        if sign in text:
            return meaning
    return plain.line(text, 300)


def is_missing(error: RPCError) -> bool:
    """The workflow is, and not the namespace."""
    return error.status == RPCStatusCode.NOT_FOUND and "amespace" not in error.message


_clients: dict[Address, Client] = {}
_failures: dict[Address, tuple[float, Unreachable]] = {}


async def _call[T](to: Address, work: Callable[[Client], Awaitable[T]]) -> T:
    try:
        if client := _clients.get(to):
            async with asyncio.timeout(TIME_TO_REACH):
                # A call fails once if the server has just closed an old connection.
                await client.service_client.check_health(retry=True)
        else:
            client = _clients[to] = await connect(to)
        return await work(client)
    except TROUBLE as error:
        _clients.pop(to, None)
        raise unreachable(to, error) from None


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """The caller's thread may have a loop of its own, as in the UI and the MCP server."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


@cache
def _runtime() -> Runtime:
    """Its own logging would write each failed poll to the terminal."""
    return Runtime(telemetry=TelemetryConfig(logging=LoggingConfig(filter="off")))


def _read(path: str) -> bytes | None:
    if not path:
        return None
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Failure(f"cannot read {path}: {error.strerror}") from None
