"""The official MCP client, driven by lines of JSON: client.py MODE (URL KEY | COMMAND...)."""

import asyncio
import json
import os
import sys
from typing import Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


async def answer(client: Client, call: dict[str, Any]) -> dict[str, Any]:
    heard: list[float] = []

    async def hear(progress: float, _total: float | None, _message: str | None) -> None:
        heard.append(progress)

    if not call:
        return (await client.list_tools()).model_dump(mode="json", by_alias=True)
    if "uri" in call:
        try:
            return (await client.read_resource(call["uri"])).model_dump(mode="json", by_alias=True)
        except MCPError as error:
            return {"error": str(error)}
    listener = hear if call.get("progress") else None
    result = await client.call_tool(call["name"], call["arguments"], progress_callback=listener)
    return result.model_dump(mode="json", by_alias=True) | {"progress": heard}


async def main(mode, target, *rest):
    if target.startswith("http://"):
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {rest[0]}"}, timeout=120)
        server = streamable_http_client(target, http_client=http)
    else:
        server = StdioServerParameters(command=target, args=list(rest), env=dict(os.environ))
    async with Client(server, mode=mode) as client:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json.dumps(await answer(client, json.loads(line))), flush=True)


asyncio.run(main(*sys.argv[1:]))
