import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from agent.config.section import Section


def _digits(pin: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[0-9]{4,16}", pin.get_secret_value().strip()):
        raise ValueError("must be 4 to 16 digits")
    return SecretStr(pin.get_secret_value().strip())


class PhoneSettings(Section):
    serial: str | None = Field(default=None, pattern=r"^\S+$")
    """The name that `adb devices` shows, or host:port for wireless adb. Unset: the only phone attached."""

    adb_server: str | None = Field(default=None, pattern=r"^[\w.-]+:\d{1,5}$")
    """The host:port of the adb server that holds the phone. Unset: this machine's."""

    package: Literal["com.whatsapp", "com.whatsapp.w4b"] = "com.whatsapp"
    """com.whatsapp, or com.whatsapp.w4b for WhatsApp Business."""

    pin: Annotated[SecretStr, AfterValidator(_digits)] | None = None
    """The lock screen's PIN. It is tried once, and the phone is locked again after the round."""
