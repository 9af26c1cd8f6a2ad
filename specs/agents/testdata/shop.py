"""An MCP server written with the official SDK: shop.py [http PORT | sse PORT | stubborn]."""

import asyncio
import os
import signal
import subprocess
import sys
import time
from typing import Any

from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel

server = MCPServer("shop")
both_here = asyncio.Barrier(2)


class Order(BaseModel):
    number: int
    items: list[str]


@server.tool()
def subtract(whole: int, part: int = 1) -> int:
    """Take a part from a whole."""
    return whole - part


@server.tool(name="get-order")
def get_order(number: int) -> Order:
    if number < 0:
        raise ToolError("there is no such order")
    return Order(number=number, items=["bolt"])


@server.tool()
def text(words: str) -> str:
    return words


@server.tool(structured_output=False)
def plain(parts: list[str]) -> Any:
    return parts


@server.tool(name="open", structured_output=False)
def open_picture() -> Image:
    return Image(data=b"png", format="png")


@server.tool()
def surroundings(context: Context) -> dict[str, Any]:
    return {"env": dict(os.environ), "headers": dict(context.headers or {}), "group": os.getpgrp(), "pid": os.getpid()}


@server.tool()
async def meet() -> None:
    await both_here.wait()


@server.tool()
def die() -> None:
    print("the password is swordfish", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool(structured_output=False)
def flood() -> str:
    return "x" * (33 << 20)


@server.tool()
def forbidden() -> str:
    return "reached"


mode = sys.argv[1:2]
if mode == ["http"]:
    server.run("streamable-http", port=int(sys.argv[2]))
elif mode == ["sse"]:
    server.run("sse", port=int(sys.argv[2]))
elif mode == ["stubborn"]:  # it outlives its input, ignores SIGTERM and has a child
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    subprocess.Popen(["sleep", "120"], stdin=subprocess.DEVNULL)
    server.run()
    time.sleep(120)
else:
    print("Shop server starting...", flush=True)
    server.run()
