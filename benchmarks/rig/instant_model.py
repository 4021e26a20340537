"""A model that answers at once. The tests' strict server would be most of what was measured."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

from aiohttp import web

ANSWER = "Done."
# One body that each protocol reads as that answer.
_IN_OTHER_PROTOCOLS = {
    "content": [{"type": "text", "text": ANSWER}],
    "stop_reason": "end_turn",
    "output": [{"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}],
    "message": {"content": ANSWER},
    "usage": {"input_tokens": 900, "output_tokens": 2, "prompt_tokens": 900, "completion_tokens": 2},
}


class InstantModel:
    url = ""
    seconds = 0
    """How long it takes to answer, if not at once."""

    def __init__(self):
        self.script = []
        """The tool calls to make next, one a request, each as its name and arguments."""
        self.requests = 0
        self.gaps = []
        """The seconds between each scripted call and the request that brought its result."""
        self._called_at = None

    @property
    def settings(self):
        """As Groq, so that calls are priced as a hosted model's are."""
        return {
            "engines.groq": {"base_url": self.url, "api_key": "any"},
            "super_agent.model": "groq:llama-3.3-70b-versatile",
        }

    async def answer(self, request):
        if self._called_at:
            self.gaps.append(time.perf_counter() - self._called_at)
        body = await request.content.read()
        self.requests += 1
        if self.seconds:
            await asyncio.sleep(self.seconds)
        self._called_at = time.perf_counter() if self.script else None
        call = self.script.pop(0) if self.script else None
        if b'"name":"leave"' in body:
            call = "reply", {"text": "Thank you, I will pass that on."}
        message = {"role": "assistant", "content": None if call else ANSWER}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            message["tool_calls"] = [
                {"id": f"call_{self.requests}", "type": "function", "function": function}
            ]
        if b'"stream":true' in body:
            chunk = json.dumps({"choices": [{"delta": message, "finish_reason": "stop"}]})
            return web.Response(text=f"data: {chunk}\n\ndata: [DONE]\n\n", content_type="text/event-stream")
        choices = [{"message": message, "finish_reason": "stop"}]
        return web.json_response({"choices": choices, **_IN_OTHER_PROTOCOLS})


@asynccontextmanager
async def instant_model():
    model = InstantModel()
    runner = web.ServerRunner(web.Server(model.answer, access_log=None))
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        model.url = f"http://127.0.0.1:{runner.addresses[0][1]}/v1"
        yield model
    finally:
        await runner.cleanup()
