"""The tools that read from the phone without touching its screen."""

import asyncio
import base64
import binascii
import re
from contextlib import AsyncExitStack

from agent.media import save_media
from agent.system.errors import DeskhandError
from agent.system.home import Home
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.phone.notifications import Notification
from gateway.phone.tools.limits import is_whatsapp
from gateway.phone.tools.screen import SessionOf
from gateway.text.codes import masked
from gateway.text.quoting import quoted, within_room

_CHARGING = {"2": "charging", "3": "not charging", "4": "not charging", "5": "full"}


class PhoneInfoTools:
    def __init__(self, home: Home, session_of: SessionOf) -> None:
        self._home = home
        self._session_of = session_of

    async def _intend_picture(self, context: Context, phone: str | None) -> Intent:
        return Intent(f"Take a screenshot of {phone or 'the phone'}")

    @tool(Effect.WORK_PHONE, _intend_picture)
    async def phone_screenshot(self, context: Context, phone: str | None = None) -> Output:
        """Save a picture of the screen, for send_file."""
        session = await self._session_of(phone)
        async with AsyncExitStack() as stack:
            if (await session.device.state()).awake is False:
                await stack.enter_async_context(session.step())
            encoded = await session.device.read("screencap -p 2>/dev/null | base64")
        try:
            path = await asyncio.to_thread(save_media, self._home, "phone", base64.b64decode(encoded))
        except (binascii.Error, ValueError):
            path = None
        if path is None:
            raise DeskhandError("The phone gave no picture. Some apps forbid screenshots.")
        # Whoever opens the picture reads the screen.
        return Output(f"Saved {path}", outside_text=True)

    @tool(Effect.READ)
    async def phone_notifications(self, context: Context, phone: str | None = None) -> Output:
        """The phone's notifications."""
        found = await (await self._session_of(phone)).device.all_notifications()
        others = [each for each in found if not is_whatsapp(each.package or "")]
        lines = within_room([_line(each) for each in others])
        if len(lines) < len(others):
            lines.append(f"{len(others) - len(lines)} more did not fit.")
        # Only the WhatsApp tools show their text, because those apply the owner's rules on who may see a
        # chat.
        if chats := len(found) - len(others):
            lines.append(f"WhatsApp: {chats}. The whatsapp-send skill reads those.")
        return Output("\n".join(lines) or "There are none.", outside_text=bool(others))

    @tool(Effect.READ)
    async def phone_battery(self, context: Context, phone: str | None = None) -> str:
        """The phone's battery."""
        output = await (await self._session_of(phone)).device.read("dumpsys battery")
        readings = dict(re.findall(r"^ *(level|scale|status): (\d{1,9})\s*$", output, re.MULTILINE)[::-1])
        if "level" not in readings:
            raise DeskhandError("The phone does not report its battery")
        percent = 100 * int(readings["level"]) // (int(readings.get("scale", 0)) or 100)
        return ", ".join(filter(None, [f"{percent}%", _CHARGING.get(readings.get("status", ""))]))


def _line(notification: Notification) -> str:
    texts = [message.text for message in notification.messages] or [notification.text or ""]
    title, *shown = masked([notification.title or "", *texts])
    return (
        f"{notification.package} {quoted(title, 100)}: {' '.join(quoted(text, 300) for text in shown[-5:])}"
    )
