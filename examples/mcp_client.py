#!/usr/bin/env python3
"""Plays the example agent through `operatebench mcp`, with the official client (`pip install mcp`).

Usage: mcp_client.py [FLAG OF `operatebench mcp`]...

The binary is $OPERATEBENCH, or else `operatebench` on the path.
"""

import asyncio
import os
import sys
from typing import Any

from maintenance_agent import decide
from mcp import Client, StdioServerParameters


async def call(client: Client, tool: str, **arguments: Any) -> Any:
    result = await client.call_tool(tool, arguments)
    if result.is_error:
        raise RuntimeError(result.content)
    return result.structured_content


async def main() -> None:
    binary = os.environ.get("OPERATEBENCH", "operatebench")
    async with Client(StdioServerParameters(command=binary, args=["mcp", *sys.argv[1:]])) as client:
        while True:
            state = await call(client, "start_episode")
            while not state["ended"]:
                seen = state["observation"]
                state = await call(client, "answer", outcome=decide(seen), turn=seen["turn"])
            print(state["operation_instance_id"])
            if state["episodes_left"] == 0:
                return


if __name__ == "__main__":
    asyncio.run(main())
