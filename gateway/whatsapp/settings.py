"""The `whatsapp` section of config.json, and the other sections that this package reads."""

import re
from collections.abc import Mapping
from datetime import datetime, time
from typing import Annotated, Any, Literal, Protocol

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt

from agent.config.features import WebSettings
from agent.config.models import ModelName
from agent.config.section import Section
from agent.config.settings import FileDelivery, SuperAgent, User
from agent.language import Language
from gateway.phone.settings import PhoneSettings
from gateway.shop.amounts import currency_code

MAX_STYLE_LENGTH = 500
# Android cuts a notification's text at a few thousand characters.
MAX_ALERT_BYTES = 256_000

_HOURS = re.compile(r"([01]?\d|2[0-3]):([0-5]\d) *[-–] *([01]?\d|2[0-3]):([0-5]\d)")


def _span_of_hours(text: str) -> str:
    if text and not _HOURS.fullmatch(text):
        raise ValueError("must be two times of day, such as 22:00-08:00")
    return text


def _split_at_commas(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _one_or_more(value: object) -> object:
    return [value] if isinstance(value, str) else value


class WhatsAppSettings(Section):
    mode: Literal["auto", "draft", "watch"] = "draft"
    """auto answers by itself, draft sends nothing until you tap Send, watch opens no chat."""
    style: str = Field("", max_length=MAX_STYLE_LENGTH)
    """How you write, for drafts in your voice, such as: short and warm, no emoji."""
    paused: bool = False
    """While true, every chat is only watched."""
    settle_seconds: float = Field(2, ge=0, le=300)
    """How long alerts must stop before a round starts, and a chat must be quiet before a reply goes."""
    sweep_minutes: float = Field(30, ge=0, le=1440)
    """After this long with no round, one runs to find what raised no notification. 0 means never."""
    model: Annotated[tuple[ModelName, ...], BeforeValidator(_split_at_commas)] = ()
    """The only models that may see contacts' text, in the order to try. Empty means the usual ones."""
    turn_seconds: float | None = Field(None, gt=0, le=3600)
    """How long the models have to decide on a chat. Unset means 45, or 180 if one of them is on Ollama."""
    understand_media: bool = False
    """Whether the model gets contacts' voice transcripts and photos. A code in a photo cannot be masked."""
    quiet_hours: Annotated[str, AfterValidator(_span_of_hours)] = ""
    """When no chat is opened and only one-time codes reach the owner, such as 22:00-08:00."""
    replies_per_hour: NonNegativeInt = 40
    """The most automatic replies that one phone sends in an hour."""
    merge_minutes: float = Field(60, ge=0, le=1440)
    """On a busy day, the time between routine digests. 0 sends each at once."""
    weekly_note: bool = True
    """Whether you get a note each Monday on the past week's answers."""
    business_texts: Annotated[tuple[str, ...], BeforeValidator(_one_or_more)] = ()
    """The greeting and away messages that WhatsApp Business sends, so they are not taken for the owner's."""
    keep_days: int = Field(90, ge=0, le=36500)
    """How long chats' messages are kept. 0 keeps them for ever."""
    currency: Annotated[str, AfterValidator(currency_code)] = ""
    """The ISO code of your prices, such as BRL. Empty means the mark that the price list uses."""

    take_orders: bool = True
    """Whether the assistant takes orders from a published price list, for you to accept."""
    order_details: Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)] = ("name", "day")
    """What the assistant asks for with each order, such as name,day,address."""

    @property
    def details_of_orders(self) -> tuple[str, ...] | None:
        """None if no orders are taken."""
        return self.order_details if self.take_orders else None

    def is_quiet_at(self, moment: time) -> bool:
        if not (found := _HOURS.fullmatch(self.quiet_hours)):
            return False
        start, end = time(int(found[1]), int(found[2])), time(int(found[3]), int(found[4]))
        return start <= moment < end if start <= end else not end <= moment < start


class BridgeSettings(Protocol):
    @property
    def address(self) -> tuple[str, int] | None: ...


class SettingsView(Protocol):
    @property
    def bridge(self) -> BridgeSettings: ...

    @property
    def file_delivery(self) -> FileDelivery: ...

    @property
    def super_agent(self) -> SuperAgent: ...

    @property
    def user(self) -> User: ...

    @property
    def web(self) -> WebSettings: ...

    @property
    def phones(self) -> Mapping[str, PhoneSettings]: ...

    @property
    def whatsapp(self) -> WhatsAppSettings: ...


class SettingsFile(Protocol):
    def __call__(self) -> SettingsView: ...

    @property
    def language(self) -> Language: ...

    def update(self, changes: Mapping[str | tuple[str, ...], Any]) -> None: ...


def quiet_hours_in_force(settings: SettingsView, now: float) -> str:
    """The hours as the owner set them, or nothing outside them."""
    hours = settings.whatsapp.quiet_hours
    is_quiet = hours and settings.whatsapp.is_quiet_at(datetime.fromtimestamp(now, settings.user.zone).time())
    return hours if is_quiet else ""
