"""A loopback model server that speaks the providers' protocols and rejects what they reject."""

import json
from contextlib import asynccontextmanager

from aiohttp import web

from agent.engine import EngineError, Failure
from agent.engines.scripted import ScriptedEngine
from tests.support.model_protocols import ChatProtocol, MessagesProtocol, Rejected, ResponsesProtocol

_STATUS = {
    Failure.BAD_KEY: 401,
    Failure.UNKNOWN_MODEL: 404,
    Failure.BAD_REQUEST: 400,
    Failure.RATE_LIMITED: 429,
    Failure.SPENT: 402,
}


class HttpError(Exception):
    """A script's answer that goes out exactly as given."""

    def __init__(self, status, body=None, headers=None):
        self.status, self.headers = status, headers
        self.body = body or {"error": {"message": f"Scripted {status}"}}


class ModelServer(ScriptedEngine):
    def __init__(self, script, delay, key):
        super().__init__(script, delay)
        self.url = ""
        self.key = key
        """If set, any other key gets a 401."""
        self.bodies = []
        self.paths = []
        """Of every request, health checks included."""
        self.break_streams = False
        """End each stream halfway."""
        self.app = web.Application(client_max_size=64 << 20, middlewares=[self._front_door])
        self.app.router.add_get("/v1/models", self._list_models)
        self.app.router.add_post("/v1/chat/completions", self._speak(ChatProtocol()))
        self.app.router.add_post("/v1/messages", self._speak(MessagesProtocol()))
        self.app.router.add_post("/v1/responses", self._speak(ResponsesProtocol()))

    @property
    def config(self):
        return {"engines": {"local": {"base_url": self.url}}, "super_agent": {"model": "local:test"}}

    @web.middleware
    async def _front_door(self, request, handler):
        self.paths.append(request.path)
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            message = f"Incorrect API key provided: {request.headers.get('Authorization')}"
            return web.json_response({"error": {"message": message}}, status=401)
        try:
            return await handler(request)
        except HttpError as error:
            return web.json_response(error.body, status=error.status, headers=error.headers)
        except Rejected as error:
            return web.json_response({"error": {"message": str(error)}}, status=400)
        except EngineError as error:
            overflow = error.failure is Failure.OVERFLOW
            body = {"error": {"message": str(error), "code": "context_length_exceeded" if overflow else None}}
            return web.json_response(body, status=400 if overflow else _STATUS.get(error.failure, 503))

    async def _list_models(self, request):
        return web.json_response({"object": "list", "data": [{"id": "test", "object": "model"}]})

    def _speak(self, protocol):
        async def handle(request):
            body = await request.json()
            self.bodies.append(body)
            answer = protocol.answer(body, await self.complete(protocol.request(body)))
            if not body.get("stream"):
                return web.json_response(answer)
            frames = [_frame(event) for event in protocol.events(body, answer)]
            kept = frames[: len(frames) // 2] if self.break_streams else frames
            return web.Response(text="".join(kept), content_type="text/event-stream")

        return handle


def _frame(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


@asynccontextmanager
async def model_server(script=(), delay=0, key=None, kind=ModelServer):
    server = kind(script, delay, key)
    runner = web.AppRunner(server.app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    server.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
    try:
        yield server
    finally:
        await runner.cleanup()
