"""All of config.json: the core's sections and the gateway's."""

import os
import re
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from agent.config.features import TranscriptionSettings
from agent.config.section import Section
from agent.config.settings import CoreSettings
from agent.language import Language
from agent.system.home import Home
from gateway.phone.settings import PhoneSettings, check_no_duplicates
from gateway.settings_file import ConfigWithOverrides, read_dotenv
from gateway.telegram.settings import TelegramSettings
from gateway.whatsapp.settings import WhatsAppSettings

_HOST_AND_PORT = re.compile(r"(?:([\w.-]+)|\[([\w:.%]+)\]):([0-9]{1,5})")


def _host_and_port(text: str) -> tuple[str, int]:
    found = _HOST_AND_PORT.fullmatch(text)
    if not found or int(found[3]) > 65535:
        raise ValueError("must be host:port, such as 0.0.0.0:7431")
    return found[1] or found[2], int(found[3])


def _listenable(text: str) -> str:
    return text and _host_and_port(text) and text


def _bare_address(text: str) -> str:
    if text and not re.fullmatch(r"https?://[\w.:\[\]-]+/?", text):
        raise ValueError("must be an address with no path, such as https://desk.example.org")
    return text.rstrip("/")


class Server(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """The address that the API listens on. Takes a restart."""
    port: int = Field(7430, ge=0, le=65535)
    """Its port; 0 picks a free one. Takes a restart."""
    public_url: Annotated[str, AfterValidator(_bare_address)] = ""
    """Where a proxy offers the console, such as https://desk.example.org. Empty means nowhere."""


class Bridge(Section):
    listen: Annotated[str, AfterValidator(_listenable)] = ""
    """A second listener, for alerts only, as host:port. Empty means none. Takes a restart."""

    @property
    def address(self) -> tuple[str, int] | None:
        return _host_and_port(self.listen) if self.listen else None


class Settings(CoreSettings):
    server: Server = Field(default_factory=Server)
    bridge: Bridge = Field(default_factory=Bridge)
    telegram: TelegramSettings = Field(default_factory=TelegramSettings)
    whatsapp: WhatsAppSettings = Field(default_factory=WhatsAppSettings)
    transcription: TranscriptionSettings = Field(default_factory=TranscriptionSettings)
    phones: Annotated[dict[str, PhoneSettings], AfterValidator(check_no_duplicates)] = Field(
        default_factory=dict
    )

    @property
    def has_bot(self) -> bool:
        return bool(self.telegram.token)


class GatewayConfig(ConfigWithOverrides[Settings]):
    @property
    def language(self) -> Language:
        """The owner's language, as it is set now."""
        return self().user.language


def open_config(home: Home) -> GatewayConfig:
    """config.json, once the home's .env has filled in what the environment lacks."""
    for path in (home.config, home.dotenv, home.root / "mcps.json"):
        # An editor or a copy may leave these readable by everyone. On a read-only mount this cannot be fixed.
        with suppress(OSError):
            if path.is_file() and path.stat().st_mode & 0o077:
                path.chmod(0o600)
    from_file = read_dotenv(home, Settings)
    os.environ.update({name: value for name, value in from_file.items() if not os.environ.get(name)})
    return GatewayConfig(home, Settings, from_file)
