"""Everything outside the daemon but the model: a phone on its adb server, Telegram, and a bridge app."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import aiohttp

from gateway.simulator.adb.server import AdbServer
from gateway.simulator.phone import VirtualPhone
from gateway.simulator.telegram.server import TelegramStandIn

PHONE_NAME = "main"


@dataclass(frozen=True)
class StandIns:
    phone: VirtualPhone
    adb: AdbServer
    telegram: TelegramStandIn

    @property
    def settings(self) -> dict[str | tuple[str, ...], Any]:
        """The settings that point a daemon at them, on a free port. No real person gets its replies."""
        phone = {
            "serial": self.phone.serial,
            "adb_server": self.adb.address,
            "package": self.phone.whatsapp.package,
        }
        return {
            "server.port": 0,
            "telegram": self.telegram.settings(),
            f"phones.{PHONE_NAME}": phone,
            "whatsapp.mode": "auto",
        }


@asynccontextmanager
async def stand_ins(phone: VirtualPhone) -> AsyncIterator[StandIns]:
    async with AdbServer(phone) as adb, TelegramStandIn.serve(phone.clock) as telegram:
        yield StandIns(phone, adb, telegram)


async def post_alert(daemon_url: str, token: str, title: str = "", text: str = "") -> int:
    """Post what Tasker would for a notification, and give the HTTP status."""
    async with aiohttp.request(
        "POST",
        f"{daemon_url}/api/projects/0/super-agent/chat",
        json={"app": "WhatsApp", "title": title, "text": text},
        headers={"Authorization": f"Bearer {token}"},
    ) as response:
        return response.status
