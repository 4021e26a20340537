"""The routes through which the demo's page plays the customers, and the owner on Telegram."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from pydantic import Field

from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.simulator.stand_ins import StandIns
from gateway.simulator.telegram.chat import BotMessage
from gateway.web.pages import page_routes

PAGE = "/demo"


class _Written(Body):
    chat: str = Field(min_length=1, max_length=60)
    text: str = Field(min_length=1, max_length=4096)


class _Said(Body):
    text: str = Field(min_length=1, max_length=4096)
    reply_to: int | None = None


class _Pressed(Body):
    message: int
    label: str


class DemoRoutes:
    post_alert: Callable[[str, str], Awaitable[object]]
    """Given once the daemon runs. It takes a chat's title and a message."""

    def __init__(self, outside: StandIns) -> None:
        self._phone = outside.phone
        self._telegram = outside.telegram.owner

    def routes(self) -> list[web.RouteDef]:
        return [
            *page_routes(Path(__file__).with_name("static"), PAGE, f"{PAGE}/static", lambda: ""),
            web.get(f"{PAGE}/state", self._state),
            web.post(f"{PAGE}/whatsapp", self._write),
            web.post(f"{PAGE}/telegram", self._say),
            web.post(f"{PAGE}/presses", self._press),
        ]

    async def _state(self, request: web.Request) -> web.Response:
        return web.json_response(
            {
                "chats": self._phone.state()["chats"],
                "in_whatsapp": self._phone.whatsapp.in_foreground,
                "telegram": [_described(message) for message in self._telegram.messages],
            }
        )

    async def _write(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Written)
        self._phone.whatsapp.receive(body.chat, body.text)
        await self.post_alert(body.chat, body.text)
        return web.json_response({})

    async def _say(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Said)
        self._telegram.write(body.text, reply_to=self._message(body.reply_to) if body.reply_to else None)
        return web.json_response({})

    async def _press(self, request: web.Request) -> web.Response:
        body = await body_of(request, _Pressed)
        message = self._message(body.message)
        if body.label not in message.buttons:
            raise ApiError(409, "That button is gone")
        return web.json_response({"toast": await self._telegram.press(message, body.label)})

    def _message(self, message_id: int) -> BotMessage:
        for message in self._telegram.messages:
            if message.id == message_id:
                return message
        raise ApiError(404, "There is no such message")


def _described(message: BotMessage) -> dict[str, Any]:
    return {
        "id": message.id,
        "from_bot": message.from_bot,
        "text": message.text or (message.file.name if message.file else ""),
        "entities": message.entities,
        "keyboard": [[button["text"] for button in row] for row in message.keyboard],
    }
