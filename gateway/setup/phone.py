"""Setup's phone step. The risk and the mode come first, because a running daemon uses a new phone at once."""

import asyncio
from typing import Protocol

from agent.language import Text, translate
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.phone.transport import attached, dial
from gateway.settings import open_config
from gateway.setup.add_phone import (
    APPS,
    FIRST_NAME,
    REPLACED,
    RISK,
    add_phone,
    checked_server,
    installed_apps,
    pair,
    use_adb_that_pairs,
)
from gateway.setup.dialogue import KEEPS, SKIP, Dialogue

_MODES = Text("""\
  draft  Proposes replies, and you press Send. Best for your everyday phone.
  auto   Answers by itself from facts you publish, and asks you about the rest.
  watch  Opens no chat, and tells you what arrives.""")
_DEVELOPER_OPTIONS = Text("""\
On the phone, tap Settings > About phone > Build number seven times. Then, in Developer options, \
turn on USB debugging and plug it in, or turn on Wireless debugging (Android 11 and later).""")
_LOCK = Text("""\
While the phone is locked, Deskhand reads only its notifications, and replies only through the link. \
With the PIN it unlocks the phone for a round and locks it again. The PIN is kept in config.json, \
unencrypted. It cannot enter a pattern or a password. A phone with no lock, or a swipe lock, \
needs nothing.""")
_BUSINESS_TEXTS = Text("""\
WhatsApp Business can send a greeting or an away message by itself. Unless Deskhand knows their words, it \
takes them for your own answer, and leaves that customer to you. Give each exactly, on one line.""")
_PLACES = Text("""\
  carried  It is locked or in use most of the day. Deskhand answers from its notifications, through the link.
  desk     It stays on a desk. Deskhand uses its screen, over adb.""")
_KDE_CONNECT = Text("""\
On the phone, install KDE Connect 1.35.8 or newer, from Google Play or F-Droid. Give it notification \
access, exempt it from battery optimisation, and open it. Away from home, the link needs a VPN.""")
_ADB_FLAGS = {"connection", "serial", "pair"}
_NAMING_FLAGS = {*_ADB_FLAGS, "link", "phone_name", "app"}
_LATER = Text("Skipped. Later: deskhand setup phone")


class LinkPhone(Protocol):
    def __call__(self, home: Home, address: str, *, name: str, app: str | None, yes: bool) -> str:
        """Pair with KDE Connect, as `deskhand phone link` does."""


def connect_phone(dialogue: Dialogue, home: Home, link_phone: LinkPhone) -> None:
    config = open_config(home)
    phones, is_named = config().phones, bool(_NAMING_FLAGS & dialogue.flags.keys())
    name = dialogue.flags.get("phone_name") or next(iter(phones), FIRST_NAME)
    dialogue.say(RISK)
    if not phones and not dialogue.confirm("accept_risk", Text("Accept this risk and go on?"), False):
        if is_named and not dialogue.asking:
            raise DeskhandError(translate(dialogue.language, "No phone is added without --accept-risk"))
        dialogue.say(_LATER if dialogue.asking else f"{_LATER(dialogue.language)} --accept-risk")
        _save_mode(dialogue.flags.get("mode"), home)
        return
    dialogue.say(_MODES)
    usual = config().whatsapp.mode
    _save_mode(dialogue.ask("mode", Text("Mode"), usual, choices=("draft", "auto", "watch")), home)
    is_known = name in phones and not is_named
    keeps = is_known and dialogue.confirm(
        "keep", translate(dialogue.language, "Keep the phone {name}?", name=phones[name].serial or name), True
    )
    if not keeps and not _connect(dialogue, home, name, link_phone):
        dialogue.say(_LATER)
        return
    _ask_business_texts(dialogue, home, name)
    if config().phones[name].adb:
        dialogue.say(_LOCK)
        dialogue.insist(lambda: _ask_pin(dialogue, home, name))


def _save_mode(mode: str | None, home: Home) -> None:
    if mode:
        open_config(home).update({"whatsapp.mode": mode})


def _connect(dialogue: Dialogue, home: Home, name: str, link_phone: LinkPhone) -> bool:
    """Connect it by adb, by the link, or by both if the flags ask for both."""
    wants_adb, wants_link = bool(_ADB_FLAGS & dialogue.flags.keys()), "link" in dialogue.flags
    if not (wants_adb or wants_link):
        dialogue.say(_PLACES)
        question = Text("Is the phone carried, or does it stay on a desk")
        wants_link = dialogue.ask("place", question, "desk", choices=("carried", "desk")) == "carried"
        wants_adb = not wants_link
    is_added = wants_adb and _add_phone(dialogue, home, name)
    if wants_link:
        dialogue.say(_KDE_CONNECT)
        is_added |= dialogue.insist(lambda: _try_link(dialogue, home, name, link_phone))
    return is_added


def _try_link(dialogue: Dialogue, home: Home, name: str, link_phone: LinkPhone) -> bool:
    address = dialogue.ask("link", Text("The phone's IP address, such as 192.168.1.20 (Enter skips)"))
    if not address:
        return False
    app = dialogue.flags.get("app")
    if not app and name not in open_config(home)().phones:
        app = dialogue.ask("app", Text("Which WhatsApp"), "personal", choices=tuple(APPS))
    link_phone(home, address, name=name, app=app, yes=not dialogue.asking)
    return True


def _add_phone(dialogue: Dialogue, home: Home, name: str) -> bool:
    flags, before = dialogue.flags, open_config(home)().phones.get(name)
    server = checked_server(flags.get("adb_server") or (before.adb_server if before else None))
    if flags.keys() & {"serial", "pair"}:
        flags.setdefault("connection", "wifi" if "pair" in flags else "usb")
    dialogue.say(_DEVELOPER_OPTIONS)
    return dialogue.insist(lambda: _try_phone(dialogue, home, name, server))


def _try_phone(dialogue: Dialogue, home: Home, name: str, server: str | None) -> bool:
    connection = dialogue.ask("connection", Text("Connected by"), "usb", choices=("usb", "wifi", SKIP))
    if connection == SKIP:
        return False
    serial = _pair(dialogue, server) if connection == "wifi" else _choose_attached(dialogue, server)
    if attached(server).get(serial) == "unauthorized":
        dialogue.say(
            Text('The phone asks whether to allow debugging: unlock it, tick "Always allow", and allow it.')
        )
        dialogue.wait_for(
            Text("Waiting for the phone…"), lambda: attached(server).get(serial) != "unauthorized"
        )
    app = dialogue.flags.get("app") or _choose_app(dialogue, server, serial)
    _, phone = asyncio.run(add_phone(home, serial or None, name=name, adb_server=server, app=app))
    dialogue.done(f"{phone.package} · {phone.serial}")
    return True


def _choose_attached(dialogue: Dialogue, server: str | None) -> str:
    serials = list(attached(server))
    if len(serials) > 1 or "serial" in dialogue.flags:
        return dialogue.ask(
            "serial", Text("Which phone"), serials[0] if dialogue.asking and serials else "", choices=serials
        )
    return next(iter(serials), "")


def _pair(dialogue: Dialogue, server: str | None) -> str:
    if server is None and use_adb_that_pairs():
        dialogue.say(REPLACED)
    dialogue.say(Text('Under Wireless debugging, press "Pair device with pairing code".'))
    if address := dialogue.ask("pair", Text("The IP address and port in that box (Enter if already paired)")):
        pair(server, address, dialogue.ask("pair_code", Text("Its six digits")).replace(" ", ""))
        dialogue.done(Text("Paired"))
    serial = dialogue.ask("serial", Text("The IP address and port on the Wireless debugging page itself"))
    if not serial:
        raise DeskhandError(
            translate(
                dialogue.language, "The phone's address is needed, such as 192.168.1.20:41235 (--serial)"
            )
        )
    if serial not in attached(server):
        dial(server, serial)
    return serial


def _choose_app(dialogue: Dialogue, server: str | None, serial: str) -> str | None:
    if not dialogue.asking or attached(server).get(serial) != "device":
        return None
    apps = installed_apps(server, serial)
    return dialogue.ask("app", Text("Which WhatsApp"), apps[0], choices=apps) if len(apps) > 1 else None


def _ask_business_texts(dialogue: Dialogue, home: Home, name: str) -> None:
    """Add them to the saved ones, so that running setup again loses none."""
    config = open_config(home)
    known = config().whatsapp.business_texts
    texts = [text.strip() for text in dialogue.flags.get("business_text", ()) if text.strip()]
    if not texts and config().phones[name].is_business:
        dialogue.say(_BUSINESS_TEXTS)
        for text in known:
            dialogue.done(text)
        while text := dialogue.ask(
            "next_business_text", Text("Greeting or away message (Enter for no more)")
        ):
            texts.append(text)
    if texts:
        config.update({"whatsapp.business_texts": list(dict.fromkeys((*known, *texts)))})


def _ask_pin(dialogue: Dialogue, home: Home, name: str) -> None:
    config = open_config(home)
    hint = KEEPS if config().phones[name].pin else Text("hidden; Enter for none")
    if pin := dialogue.ask("pin", f"PIN ({hint(dialogue.language)})", secret=True):
        config.update({("phones", name, "pin"): pin})
