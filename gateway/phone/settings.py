"""The `phones` section of config.json, and finding a phone in it by name."""

import re
from collections.abc import Collection
from itertools import permutations
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from agent.config.section import Section
from agent.system.errors import DeskhandError

NO_PHONE_SET = "No phone is set. Plug one in and run: deskhand phone add"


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

    @property
    def is_business(self) -> bool:
        return self.package == "com.whatsapp.w4b"


def check_no_duplicates(phones: dict[str, PhoneSettings]) -> dict[str, PhoneSettings]:
    """Refuse two names for one WhatsApp. Each would mistake the other's replies for the owner's."""
    for (name, one), (other_name, other) in permutations(phones.items(), 2):
        # A PIN set under a mistyped name would make a second phone of the only one attached.
        is_same_device = one.serial == other.serial if one.serial else bool(one.pin)
        if is_same_device and (one.adb_server, one.package) == (other.adb_server, other.package):
            raise ValueError(f"{name} would be the same WhatsApp as {other_name}: give it its own serial")
    return phones


def phone_named(phones: Collection[str], name: str | None) -> str:
    """With only one phone, it need not be named."""
    if not phones:
        raise DeskhandError(NO_PHONE_SET)
    if not name and len(phones) == 1:
        return next(iter(phones))
    if name is None or name not in phones:
        raise DeskhandError(f"Give phone as one of: {', '.join(phones)}")
    return name
