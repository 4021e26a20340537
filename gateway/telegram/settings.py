"""The `telegram` section of config.json."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Protocol

from pydantic import AfterValidator, Field, PositiveInt, SecretStr

from agent.config.models import EngineSettings
from agent.config.section import Section
from agent.config.settings import SuperAgent, User
from agent.language import Language


def _bot_token(token: SecretStr) -> SecretStr:
    # It becomes part of every URL, so a stray character would change where a request goes.
    text = token.get_secret_value().strip()
    if text and not re.fullmatch(r"[0-9]+:[\w-]+", text, re.ASCII):
        raise ValueError("must be the token that @BotFather gave: digits, a colon, then letters and digits")
    return SecretStr(text)


def _bot_url(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s{}]+/bot", url):
        raise ValueError("must be an http or https address that ends in /bot")
    return url


class StaffMember(Section):
    name: str = Field(min_length=1, max_length=100)
    """How cards name this person."""
    phones: tuple[str, ...] = ()
    """The phones whose chats they read and answer, except private ones."""


class TelegramSettings(Section):
    token: Annotated[SecretStr, AfterValidator(_bot_token)] = SecretStr("")
    """The bot's token, from @BotFather."""
    owner_id: PositiveInt | None = None
    """The owner's Telegram user id. `deskhand telegram pair` sets it."""
    guests: tuple[PositiveInt, ...] = ()
    """User ids that may chat with the assistant, with no tools, memory or WhatsApp."""
    staff: dict[PositiveInt, StaffMember] = Field(default_factory=dict)
    """People who answer chats with you, by user id. `/staff` changes it."""
    base_url: Annotated[str, AfterValidator(_bot_url)] = "https://api.telegram.org/bot"
    """The Bot API's address, ending in /bot."""
    approval_minutes: PositiveInt = Field(30, le=24 * 60)
    """How long an approval or a question waits for the owner."""

    def hears(self, user: int) -> bool:
        return user == self.owner_id or user in self.guests or user in self.staff

    def staff_member(self, user: int) -> StaffMember | None:
        return None if user == self.owner_id else self.staff.get(user)


class Configured(Protocol):
    """The parts of the settings that Telegram reads."""

    @property
    def telegram(self) -> TelegramSettings: ...

    @property
    def user(self) -> User: ...

    @property
    def super_agent(self) -> SuperAgent: ...

    @property
    def engines(self) -> Mapping[str, EngineSettings]: ...


class Config(Protocol):
    """config.json as a protocol. Importing the whole schema would import WhatsApp's settings too."""

    def __call__(self) -> Configured: ...

    @property
    def language(self) -> Language: ...

    def update(self, changes: Mapping[str | tuple[str, ...], Any]) -> None: ...
