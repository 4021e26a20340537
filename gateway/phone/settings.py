from typing import Literal

from pydantic import Field

from agent.config.section import Section


class PhoneSettings(Section):
    serial: str | None = Field(default=None, pattern=r"^\S+$")
    """The name that `adb devices` shows, or host:port for wireless adb. Unset: the only phone attached."""

    adb_server: str | None = Field(default=None, pattern=r"^[\w.-]+:\d{1,5}$")
    """The host:port of the adb server that holds the phone. Unset: this machine's."""

    package: Literal["com.whatsapp", "com.whatsapp.w4b"] = "com.whatsapp"
    """com.whatsapp, or com.whatsapp.w4b for WhatsApp Business."""
