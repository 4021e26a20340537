"""The browser's only way out: a SOCKS5 proxy (RFC 1928) that applies the address rules.

Intercepting requests in the browser would not do. It misses WebSockets, and it leaves the look-up to the
browser, which could be given another address than the one that was checked.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from ipaddress import ip_address

from agent.system.background import Background
from agent.system.errors import DeskhandError
from agent.web.addresses import Addresses

_CONNECT, _IPV4, _NAME = 1, 1, 3
_NO_PASSWORD = b"\x05\x00"
_GRANTED, _DENIED = (bytes([5, code, 0, _IPV4, 0, 0, 0, 0, 0, 0]) for code in (0, 2))
_CONNECT_SECONDS = 10


@asynccontextmanager
async def guarded_proxy(addresses: Addresses, report: Callable[[str], None]) -> AsyncIterator[str]:
    """Run the proxy and yield its address. `report` gets the reason for each refused connection."""
    connections = Background()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        task = connections.start(_serve(reader, writer, addresses, report))
        task.add_done_callback(lambda _: writer.close())

    server = await asyncio.start_server(accept, "127.0.0.1", 0)
    try:
        yield f"socks5://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    finally:
        server.close()
        await connections.stop()


async def _serve(
    reader: asyncio.StreamReader,
    writer: asyncio.StreamWriter,
    addresses: Addresses,
    report: Callable[[str], None],
) -> None:
    with suppress(OSError, EOFError, ValueError):
        host, port = await _destination(reader, writer)
        try:
            far_reader, far_writer = await _connect(host, await addresses.allowed(host, port), port)
        except DeskhandError as error:
            report(str(error))
            writer.write(_DENIED)
            return
        writer.write(_GRANTED)
        await asyncio.gather(_relay(reader, far_writer), _relay(far_reader, writer))


async def _destination(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    _version, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_PASSWORD)
    _version, command, _reserved, kind = await reader.readexactly(4)
    if command != _CONNECT:
        raise ValueError("Only CONNECT is served")
    if kind == _NAME:
        (length,) = await reader.readexactly(1)
        host = (await reader.readexactly(length)).decode("ascii")
    else:
        host = str(ip_address(await reader.readexactly(4 if kind == _IPV4 else 16)))
    return host, int.from_bytes(await reader.readexactly(2))


async def _connect(
    host: str, found: list[str], port: int
) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    for address in found:
        with suppress(OSError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                return await asyncio.open_connection(address, port)
    raise DeskhandError(f"{host} does not answer on port {port}.")


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    try:
        while data := await reader.read(2**16):
            writer.write(data)
            await writer.drain()
    finally:
        writer.close()
