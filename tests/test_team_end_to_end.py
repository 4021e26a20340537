import asyncio

import aiohttp
import pytest

from gateway.settings import open_config
from tests.support.api import CHAT, until
from tests.support.daemon_process import DaemonProcess
from tests.support.model_server import model_server
from tests.support.team import AGENTS, never, open_crew, send


@pytest.mark.slow
async def test_after_kill_9_each_sender_is_woken_once(home):
    working = []

    async def model(request):
        last = request.messages[-1]
        if "You check." in request.system:
            working.append(last)
            await never(request)
        return send("cy", background=True) if last.role == "user" else "Handed on?"

    (home.workspace / "agents.yaml").write_text(AGENTS)
    async with model_server(model) as server:
        open_config(home).update(server.config)
        daemon = await asyncio.to_thread(DaemonProcess(home).start)
        try:
            async with aiohttp.ClientSession(headers=daemon.headers) as http:
                for body in ({}, {"agent": "ana"}):
                    async with http.post(daemon.url + CHAT, json={"prompt": "Go", **body}) as response:
                        assert response.status == 200
            await until(lambda: len(working) == 2)
        finally:
            daemon.kill()
    for wake_ups in (1, 0):
        async with open_crew(home) as crew:
            assert [job.status for job in await crew.settled()] == ["lost", "lost"]
            for sender in ("me", "ana"):
                woken = [request.messages[-1].text for request in crew.requests(sender)]
                assert ["lost to a restart" in text for text in woken] == [True] * wake_ups
