"""`deskhand mcp serve` as a process, driven by the SDK's client."""

import asyncio
import re

import pytest
from mcp import Client, StdioServerParameters

from agent.engines.scripted import call
from gateway.simulator.stand_ins import PHONE_NAME
from tests.support.api import until
from tests.support.daemon_process import COMMAND
from tests.support.errands import running_errands


@pytest.mark.slow
async def test_another_assistant_reads_freely_and_sends_only_on_a_press(home):
    server = StdioServerParameters(
        command=COMMAND[0], args=[*COMMAND[1:], "mcp", "serve"], env={"DESKHAND_HOME": str(home.root)}
    )
    async with running_errands(home) as errands, Client(server, read_timeout_seconds=90) as client:

        async def use(name, **arguments):
            reply = await client.call_tool(name, arguments)
            return reply.is_error, reply.content[0].text

        async def asked_to_send(text):
            sending = asyncio.create_task(use("whatsapp_send", to="Ana", text=text))
            return sending, await errands.chat.wait_for(
                lambda shown: shown.buttons and text in shown.text, seconds=60
            )

        await errands.hears("Ana", "Lunch? The door code is 4821")
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert {name.removeprefix("whatsapp_") for name in tools} == {
            "waiting",
            "chats",
            "read",
            "search",
            "round",
            "send",
        }
        assert tools["whatsapp_send"].input_schema["required"] == ["to", "text"]
        assert "Ana" in (await use("whatsapp_chats"))[1]
        assert "Lunch? The door code is [code]" in (await use("whatsapp_read", chat="Ana"))[1]
        errands.on_thread = call("ask_owner", reason="Yours")
        await errands.hears("Ben", "Can you help?")
        errands.phone.lock(pin="1234")
        await errands.hears("Cy", "Are you there?")
        assert re.findall("“(.+?)”", (await use("whatsapp_waiting"))[1]) == ["Ben", "Cy"]
        errands.phone.unlock()
        await errands.round()
        for problem, name, arguments in (
            ("no tool", "run_shell", {"command": "true"}),
            ("Bad arguments", "whatsapp_send", {"to": "Ana"}),
            ("only to chats that exist", "whatsapp_send", {"to": "+34600111222", "text": "Hi"}),
        ):
            is_error, text = await use(name, **arguments)
            assert is_error and problem in text

        sending, card = await asked_to_send("Refused")
        assert "asked for by mcp" in card.text
        await errands.chat.press(card, "No")
        assert (await sending)[0]
        sending, card = await asked_to_send("Withdrawn")
        sending.cancel()
        await until(lambda: not card.buttons)
        sending, card = await asked_to_send("Yes, at one")
        assert "second time" in (await use("whatsapp_send", to="Ana", text="Yes, at one"))[1]
        await errands.chat.press(card, "Yes")
        assert await sending == (False, "✅ Sent.")
        assert errands.app.sent == [("Ana", "Yes, at one")]

        progress = asyncio.Event()

        async def on_progress(*_):
            progress.set()

        late = {"to": "Ana", "text": "Late"}
        sending = asyncio.create_task(client.call_tool("whatsapp_send", late, progress_callback=on_progress))
        card = await errands.chat.wait_for(lambda shown: shown.buttons and "Late" in shown.text, seconds=60)
        await asyncio.wait_for(progress.wait(), 30)
        await errands.chat.press(card, "Yes")
        while not await errands.daemon.whatsapp.store.outbox.unfinished(PHONE_NAME):
            await asyncio.sleep(0.005)
        sending.cancel()
        await until(lambda: ("Ana", "Late") in errands.app.sent)
        await errands.daemon.whatsapp.idle()
        is_error, text = await use("whatsapp_send", to="ana", text="Late")
        assert not is_error and text.startswith("Not sent a second time") and text.endswith("Sent.")
        assert errands.app.sent.count(("Ana", "Late")) == 1

        errands.daemon.config.update({"whatsapp.model": "ollama:small"})
        assert "from another assistant" in (await use("whatsapp_read", chat="Ana"))[1]
