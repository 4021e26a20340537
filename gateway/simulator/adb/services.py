"""The services that adbd offers on a stream, over USB or Wi-Fi."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from gateway.simulator.adb.listener import block
from gateway.simulator.adb.sync import serve_sync
from gateway.simulator.android.program import Shell
from gateway.simulator.android.shell import run
from gateway.simulator.faults import Hang, LinkDropped, ServerError
from gateway.simulator.phone import Dial, U2Process, VirtualPhone
from gateway.simulator.u2.server import serve_http

Service = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]


def find_service(phone: VirtualPhone, request: str, dial: Dial) -> Service | None:
    """The service that a request names, or None if the phone refuses it."""
    name, _, argument = request.partition(":")
    service: Service
    if name in ("shell", "exec"):
        service = partial(_shell, phone, argument)
    elif name == "sync":
        service = partial(serve_sync, phone)
    elif name == "reverse":
        service = partial(_reverse, phone, argument, dial)
    elif name == "tcp":
        if not phone.u2 or argument != str(phone.u2.port):
            return None
        service = partial(_u2, phone, phone.u2)
    else:
        phone.errors.append(f"unknown adb service {request}")
        return None
    return partial(_over_the_link, phone, service)


async def _over_the_link(
    phone: VirtualPhone, service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    phone.streams.add(writer)
    try:
        with suppress(ConnectionError, asyncio.IncompleteReadError, ServerError):
            try:
                await service(reader, writer)
            except Hang:
                await reader.read()
    except LinkDropped:
        phone.drop_link()
    finally:
        phone.streams.discard(writer)
        writer.close()


async def _u2(
    phone: VirtualPhone, server: U2Process, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    server.streams.add(writer)
    try:
        await serve_http(phone, reader, writer)
    finally:
        server.streams.discard(writer)


async def _shell(
    phone: VirtualPhone, line: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    shell = Shell(phone, line)
    try:
        async with phone.calls.one("shell", line):
            if writer.is_closing():
                return
            phone.notice_what_is_seen()
            output = run(shell)
        writer.write(output)
        await writer.drain()
        if shell.server:
            shell.server.streams.add(writer)
            await reader.read()
    finally:
        if shell.server and shell.server is phone.u2 and not phone.faults.u2_outlives_stream:
            phone.stop_u2()


async def _reverse(
    phone: VirtualPhone, request: str, dial: Dial, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    async with phone.calls.one("reverse", request):
        answer = b"OKAY"
        verb, _, argument = request.partition(":")
        remote, _, local = argument.removeprefix("norebind:").partition(";")
        if verb == "forward" and argument.startswith("norebind:") and remote in phone.reverses:
            answer = b"FAIL" + block("cannot rebind existing socket")
        elif verb == "forward":
            phone.reverses[remote] = (local, dial)
        elif verb == "list-forward":
            answer = block("".join(f"host {port} {target}\n" for port, (target, _) in phone.reverses.items()))
        elif verb == "killforward-all":
            phone.reverses.clear()
        elif verb != "killforward" or not phone.reverses.pop(remote, None):
            answer = b"FAIL" + block(f"listener '{remote}' not found")
    writer.write(answer)
    await writer.drain()
