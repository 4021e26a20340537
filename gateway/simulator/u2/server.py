"""The uiautomator2 server's HTTP and JSON-RPC, on one adb stream."""

import asyncio
import json
import re
from http import HTTPStatus
from typing import Any

from gateway.simulator.android.touch import REFUSAL
from gateway.simulator.faults import ServerError, Unsupported
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.u2.methods import NotFound, U2Methods

IDLE_SECONDS = 5
CONTENT_LENGTH = re.compile(rb"^content-length: *(\d+)", re.IGNORECASE | re.MULTILINE)


async def serve_http(phone: VirtualPhone, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while True:
        try:
            # Real seconds, whatever the phone's clock: this is the socket's own timeout.
            async with asyncio.timeout(IDLE_SECONDS):
                head = await reader.readuntil(b"\r\n\r\n")
        except TimeoutError:
            return
        length = CONTENT_LENGTH.search(head)
        body = await reader.readexactly(int(length[1])) if length else b""
        try:
            status, answer = await _answer(phone, head.partition(b" HTTP/")[0].decode(), body)
        except ServerError:
            status, answer = HTTPStatus.INTERNAL_SERVER_ERROR, b"Internal Server Error"
        if writer.is_closing():
            return
        writer.write(
            f"HTTP/1.1 {status.value} {status.phrase}\r\nContent-Type: application/json\r\n"
            f"Connection: keep-alive\r\nContent-Length: {len(answer)}\r\n\r\n".encode()
            + answer
        )
        await writer.drain()


async def _answer(phone: VirtualPhone, route: str, body: bytes) -> tuple[HTTPStatus, bytes]:
    if route == "GET /ping":
        async with phone.calls.one("rpc", "ping"):
            return HTTPStatus.OK, b"pong"
    if route != "POST /jsonrpc/0":
        phone.errors.append(f"unknown route {route}")
        return HTTPStatus.NOT_FOUND, b"Not Found"
    sent, server = json.loads(body), phone.u2
    requests = sent if isinstance(sent, list) else [sent]
    name, params = requests[0]["method"], requests[0].get("params")
    # A batch is one round trip. One that has a watcher tap something is logged as the tap that it is.
    for request in requests:
        if request["method"] == "registerClickUiObjectWatcher":
            name, params = "click", request["params"][::-1]
    async with phone.calls.one("rpc", name, params):
        if phone.u2 is not server:
            raise ConnectionResetError
        answers = [
            {"jsonrpc": "2.0", "id": each.get("id")}
            | await _invoke(phone, each["method"], each.get("params") or [])
            for each in requests
        ]
    return HTTPStatus.OK, json.dumps(answers if isinstance(sent, list) else answers[0]).encode()


async def _invoke(phone: VirtualPhone, name: str, params: list[Any]) -> dict[str, object]:
    if name.startswith("_") or not hasattr(U2Methods, name):
        phone.errors.append(f"unknown RPC {name}")
        return {"error": {"code": -32601, "message": "method not found"}}
    if phone.faults.refuses_input and name.startswith(("click", "swipe", "press", "setText", "clearText")):
        return {"error": {"code": -32001, "message": "java.lang.SecurityException", "data": REFUSAL}}
    if phone.faults.throwing_dumps and name == "dumpWindowHierarchy":
        phone.faults.throwing_dumps -= 1
        thrown = "java.lang.NullPointerException"
        return {"error": {"code": -32001, "message": thrown, "data": f"{thrown}: Attempt to read from null"}}
    phone.notice_what_is_seen()
    try:
        return {"result": await getattr(U2Methods(phone), name)(*params)}
    except NotFound as missing:
        message = "androidx.test.uiautomator.UiObjectNotFoundException"
        return {"error": {"code": -32002, "message": message, "data": str(missing)}}
    except (Unsupported, TypeError, ValueError, re.error) as error:
        phone.errors.append(f"{name}: {error}")
        return {"error": {"code": -32602, "message": "method parameters invalid", "data": str(error)}}
