"""A TCP relay on loopback that adds a round-trip time, and costs next to no CPU."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def delayed(port: int, round_trip_seconds: float, sizes: list[int] | None = None) -> Iterator[int]:
    """Yields the port that leads to `port`. The size of each piece that passes is added to `sizes`."""
    loop = asyncio.new_event_loop()

    def deliver(writer: asyncio.StreamWriter, data: bytes) -> None:
        if not writer.is_closing():
            writer.write(data)

    async def pump(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                if sizes is not None:
                    sizes.append(len(data))
                loop.call_later(round_trip_seconds / 2, deliver, writer, data)
        await asyncio.sleep(round_trip_seconds)
        writer.close()

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        upstream_reader, upstream_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pump(reader, upstream_writer), pump(upstream_reader, writer))

    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        loop.call_soon_threadsafe(server.close)
