"""echo.py URL TRANSPORT: aiocometd, repeating what comes on /ping/* on /pong until it hears "stop"."""

import asyncio
import sys

from aiocometd_ng import Client, ConnectionType


async def echo(url: str, transport: str) -> None:
    async with Client(url, ConnectionType(transport)) as client:
        await client.subscribe("/ping/*")
        print("ready on", client.connection_type.value, flush=True)
        async for message in client:
            if message["data"] == "stop":
                break
            await client.publish("/pong", message["data"])


asyncio.run(echo(*sys.argv[1:]))
