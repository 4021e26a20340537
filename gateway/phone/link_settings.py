"""What pairing saves under `phones.NAME.link`. gateway.link itself loads only when it is used."""

import base64
import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from agent.config.section import Section

DEFAULT_PORT = 1716
DEVICE_ID = r"[A-Za-z0-9_-]{32,38}"
_ADDRESS = re.compile(r"(?:([\w.-]{1,253})|\[([\w:.%]+)\])(?::([0-9]{1,5}))?", re.ASCII)


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> "Address":
        found = _ADDRESS.fullmatch(text)
        if not found or not 0 < int(found[3] or DEFAULT_PORT) < 65536:
            raise ValueError("must be HOST or HOST:PORT, such as 192.168.1.20 or [fd00::20]:1716")
        return cls(found[1] or found[2], int(found[3] or DEFAULT_PORT))

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _checked_address(text: str) -> str:
    return str(Address.parse(text))


def _checked_certificate(text: str) -> str:
    try:
        base64.b64decode(text, validate=True)
    except ValueError:
        raise ValueError("must be the text that `deskhand phone link` saved") from None
    return text


class LinkSettings(Section):
    address: Annotated[str, AfterValidator(_checked_address)]
    """The phone's host:port, as given to `deskhand phone link`."""

    last_address: Annotated[str, AfterValidator(_checked_address)] | None = None
    """Another address at which the phone has proved its certificate. Deskhand writes it."""

    device_id: str = Field(pattern=f"^{DEVICE_ID}$")
    """The id of KDE Connect on the phone. Pairing writes it."""

    certificate: Annotated[str, AfterValidator(_checked_certificate)] = Field(min_length=1)
    """The only certificate that is accepted from the phone, in base64. Pairing writes it."""

    paired_at: float = 0
    """When it was paired, in seconds since 1970. Pairing writes it."""

    @property
    def pinned(self) -> bytes:
        return base64.b64decode(self.certificate)
