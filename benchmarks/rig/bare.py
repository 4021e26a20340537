"""The smallest daemon on these libraries: settings, a server, and a model call through the SDK.

python bare.py MODEL_URL
"""

import asyncio
import gc
import sys

gc.disable()

from aiohttp import web  # noqa: E402
from pydantic_settings import BaseSettings  # noqa: E402


class Settings(BaseSettings):
    model_url: str


async def serve(settings):
    clients = []

    async def turn(request):
        if not clients:
            import openai

            http = openai.DefaultAioHttpClient()
            clients.append(openai.AsyncOpenAI(api_key="any", base_url=settings.model_url, http_client=http))
        body = {"model": "any", "messages": [{"role": "user", "content": await request.text()}]}
        return web.json_response(await clients[0].post("/chat/completions", cast_to=object, body=body))

    runner = web.ServerRunner(web.Server(turn, access_log=None))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    gc.enable()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}", flush=True)
    await asyncio.Event().wait()


asyncio.run(serve(Settings(model_url=sys.argv[1])))
