"""What the driver calls while it reads a chat, so that photos are taken while they are on screen."""

from typing import Protocol

from gateway.whatsapp.driver.transcript import Transcript
from gateway.whatsapp.records import Chat


class Camera(Protocol):
    async def shoot(self, transcript: Transcript, first_new: int) -> None:
        """Take the new photos on the page that is showing. It touches nothing, and never fails."""

    async def file(self, chat: Chat, transcript: Transcript, first_new: int, stored: int) -> None:
        """Keep them with the messages that were just stored. It only writes to the database."""
