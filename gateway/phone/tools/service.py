"""The phone skill's service: its tools, and one session for each phone."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

from agent.system.home import Home
from agent.tool import tools_of
from gateway.phone.device import Device
from gateway.phone.phones import Phones
from gateway.phone.settings import PhoneSettings, phone_named
from gateway.phone.tools.info import PhoneInfoTools
from gateway.phone.tools.screen import ScreenTools
from gateway.phone.tools.session import Session


class PhoneSkill:
    def __init__(
        self,
        home: Home,
        settings: Callable[[], Mapping[str, PhoneSettings]],
        phones: Phones,
        wake_round: Callable[[str], None],
    ) -> None:
        """`phones` are the ones that rounds use, so that both wait on one lock."""
        self._settings = settings
        self._phones = phones
        self._wake_round = wake_round
        self._sessions: dict[Device, Session] = {}
        self.tools = tools_of(
            ScreenTools(self._session_of, self._wake_rounds), PhoneInfoTools(home, self._session_of)
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            for session in self._sessions.values():
                await session.close()

    async def _session_of(self, name: str | None) -> Session:
        settings = self._settings()
        name = phone_named(settings, name)
        device = await self._phones.device(name, settings[name])
        if device not in self._sessions:
            self._sessions[device] = Session(device)
        return self._sessions[device]

    def _wake_rounds(self) -> None:
        for name in self._settings():
            self._wake_round(name)
