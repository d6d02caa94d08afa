"""The SDK's server, joined to the tools."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, cast

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from matins import clock, tools
from matins.errors import Failure
from matins.mcp import CLIENTS, INSTRUCTIONS, caller, identity, listed
from matins.mcp.handshake import Wire
from matins.store import Store
from matins.tools import size

type Context = ServerRequestContext[Any]


def run(home: str, wire: Wire) -> None:
    # The store has a thread of its own, so that a wait for its lock holds up no other message.
    store, thread, cwd = Store(home), ThreadPoolExecutor(1), os.getcwd()

    async def list_tools(_context: Context, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult.model_validate({"tools": listed()})

    async def call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        text, failed = await asyncio.wrap_future(thread.submit(_call, store, cwd, context, params))
        return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)

    async def serve() -> None:
        own = identity()
        server = Server(
            own["name"],
            version=own["version"],
            instructions=INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        file = anyio.wrap_file(cast(IO[str], wire))
        async with stdio_server(file, file) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    with thread:
        try:
            anyio.run(serve)
        finally:
            thread.submit(store.close)


def _call(store: Store, cwd: str, context: Context, params: types.CallToolRequestParams) -> tuple[str, bool]:
    client = context.session.client_params
    agent = CLIENTS.get(client.client_info.name) if client else None
    actor = caller.actor(agent, context.meta or {}, os.environ, with_model=params.name == "schedule_create")
    store.reopen_if_replaced()
    try:
        return size.text(tools.call(store, params.name, params.arguments, actor, cwd, clock.now())), False
    except Failure as error:
        store.close()  # If the fault was the store's, it may be mended before the next call.
        return size.encodable(size.cut(str(error), 4000)), True
