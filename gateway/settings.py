"""All of config.json: the core's sections and the gateway's."""

from pydantic import Field

from agent.config.section import Section
from agent.config.settings import CoreSettings


class Server(Section):
    host: str = Field("127.0.0.1", min_length=1)
    """The address that the API listens on. Takes a restart."""
    port: int = Field(7430, ge=0, le=65535)
    """Its port; 0 picks a free one. Takes a restart."""


class Settings(CoreSettings):
    server: Server = Field(default_factory=Server)
