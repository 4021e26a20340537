"""Pairs and adds a phone. Deskhand uses no phone until it is in the settings."""

import asyncio
import re
from contextlib import suppress

import adbutils

from agent.language import Sentence, Text
from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.phone import transport as wire
from gateway.phone.adb import can_pair, output_of
from gateway.phone.device import PACKAGES_COMMAND
from gateway.phone.phones import Phones, not_there
from gateway.phone.settings import PhoneSettings
from gateway.phone.transport import knows_wireless_debugging
from gateway.phone.wireless import is_wireless
from gateway.settings import open_config

APPS = {"personal": "com.whatsapp", "business": "com.whatsapp.w4b"}
FIRST_NAME = "main"
RISK = Text("""\
Deskhand taps the real WhatsApp app for you. WhatsApp's terms forbid automated messaging, and it can \
restrict or ban a number for it. Deskhand limits how much it sends, but cannot rule that out. A number \
that you could afford to lose is safest.""")

REPLACED = Text("The adb server that was running cannot pair, so a newer one takes its place.")
ACCOUNT_RISK, ADB_REPLACED = RISK.english, REPLACED.english
_TO_INSTALL = Sentence(
    "No adb here can pair over Wi-Fi. Install version 30 or later (the adb package of "
    "Debian 13, Ubuntu 24.04 or Debian 12's backports, or Android's platform-tools), or use"
    " a cable"
)


async def add_phone(
    home: Home,
    serial: str | None = None,
    *,
    name: str | None = None,
    adb_server: str | None = None,
    app: str | None = None,
) -> tuple[str, PhoneSettings]:
    """Put a phone in the settings. The options are not needed for a single phone with one WhatsApp."""
    if name is not None and not re.fullmatch(r"[\w-]{1,40}", name):
        raise DeskhandError(Sentence("A phone's name is up to 40 letters, digits, - and _"))
    config = open_config(home.create())
    serial = await asyncio.to_thread(_attached_phone, checked_server(adb_server), serial)
    package = await asyncio.to_thread(_whatsapp_on, adb_server, serial, app)
    chosen, phones = {"serial": serial, "adb_server": adb_server, "package": package}, config().phones
    same = [each for each, old in phones.items() if old.model_dump(include=set(chosen)) == chosen]
    if same and name and name not in same:
        raise DeskhandError(Sentence("That WhatsApp is already set, as {name}", name=same[0]))
    if not (name or same) and phones:
        raise DeskhandError(
            Sentence("Already set: {names}. Give this one its own --name", names=", ".join(phones))
        )
    name = name or next(iter(same), FIRST_NAME)
    async with Database.open(home.database) as database, Phones.open(database, Clock()) as known:
        if not same:
            # Replace the whole section, so that one phone's PIN is never tried on another.
            section: dict[str, object] = {key: value for key, value in chosen.items() if value}
            if (old := phones.get(name)) and old.link:
                is_same = not old.adb or await known.is_same_device(name, old, adb_server, serial)
                if not is_same or old.package != package:
                    raise DeskhandError(
                        Sentence(
                            "{name} is linked to another phone or WhatsApp. Give this one its own --name, "
                            "or first run: deskhand phone unlink --name {name}",
                            name=name,
                        )
                    )
                section["link"] = old.link.model_dump(exclude_none=True)
            config.update({("phones", name): section})
        await known.forget(name)
        await known.device(name, config().phones[name])
    return name, config().phones[name]


def pair(adb_server: str | None, address: str, code: str) -> None:
    """With the address and code of Android's "Pair device with pairing code". It blocks."""
    if not re.fullmatch(r"\S+:\d{1,5}", address) or not re.fullmatch(r"[0-9]{6}", code):
        raise DeskhandError(Sentence("Pairing takes the host:port and the six digits that the phone shows"))
    answer = wire.pair(checked_server(adb_server), address, code)
    if not answer.startswith("Successfully"):
        raise DeskhandError(Sentence("The phone was not paired: {cause}", cause=answer.strip()))


def checked_server(adb_server: str | None) -> str | None:
    try:
        return PhoneSettings(adb_server=adb_server).adb_server
    except ValueError:
        raise DeskhandError(Sentence("The adb server must be host:port")) from None


def _attached_phone(adb_server: str | None, serial: str | None) -> str:
    states = wire.attached(adb_server)
    if serial and is_wireless(serial) and serial not in states:
        wire.dial(adb_server, serial)
        states = wire.attached(adb_server)
    if not serial and not states:
        raise DeskhandError(
            Sentence("No phone is attached. Turn on USB debugging on it, plug it in, and try again")
        )
    if not serial and len(states) > 1:
        raise DeskhandError(
            Sentence("Several phones are attached. Name one of: {names}", names=", ".join(states))
        )
    serial = serial or next(iter(states))
    if states.get(serial) != "device":
        raise not_there(serial, states)
    return serial


def installed_apps(adb_server: str | None, serial: str) -> list[str]:
    listed = wire.AdbTransport(adb_server, serial).shell(f"{PACKAGES_COMMAND} com.whatsapp").split()
    return [each for each, package in APPS.items() if f"package:{package}" in listed]


def _whatsapp_on(adb_server: str | None, serial: str, app: str | None) -> str:
    wanted = [each for each in installed_apps(adb_server, serial) if app in (None, each)]
    if not wanted:
        raise DeskhandError(
            Sentence(
                "WhatsApp{business} is not installed on {serial}",
                business=" Business" * (app == "business"),
                serial=serial,
            )
        )
    if len(wanted) > 1:
        raise DeskhandError(
            Sentence("This phone has both WhatsApps. Choose with --app personal or --app business")
        )
    return APPS[wanted[0]]


def use_adb_that_pairs() -> bool:
    """Whether an older server had to be stopped. The next call to adb starts the new one."""
    if knows_wireless_debugging(None):
        return False
    with suppress(adbutils.AdbError):
        if can_pair(adb := adbutils.adb_path()):
            output_of(adb, "kill-server")
            return True
    raise DeskhandError(_TO_INSTALL)
