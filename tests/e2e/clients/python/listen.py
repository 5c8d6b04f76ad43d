"""listen.py URL TRANSPORT: aiocometd, which subscribes to /back once and prints what comes."""

import asyncio
import sys

from aiocometd_ng import Client, ConnectionType


async def listen(url: str, transport: str) -> None:
    # From Python 3.10 on, its connection_timeout fires as soon as one request fails.
    async with Client(url, ConnectionType(transport), connection_timeout=0) as client:
        await client.subscribe("/back")
        print("ready", flush=True)
        async for message in client:
            print("heard", message["data"], flush=True)


asyncio.run(listen(*sys.argv[1:]))
