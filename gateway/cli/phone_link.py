"""`deskhand phone link` and `deskhand phone unlink`."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from agent.language import Sentence, Text, translate
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.client.terminal import one_line, remark

if TYPE_CHECKING:
    from gateway.phone.link_settings import LinkSettings
    from gateway.phone.settings import PhoneSettings

_LOOKING = Text("Looking for KDE Connect at {address}. Keep the app open on the phone.")
_ACCEPT = Text("Accept the request on {device} within 25 seconds, if it shows the same code.")
_SAME_CODE = Text("Did the phone show the same code?")
_LINKED = Text("Linked {name}: {package} at {address}. The daemon connects to it whenever it runs.")
_ONLY_WHATSAPP = Text("In KDE Connect's notification settings, leave only WhatsApp on, and block images.")
_MODE = Text("The mode is {mode}. To change it: deskhand whatsapp mode")


@click.command()
@click.argument("address", metavar="HOST[:PORT]")
@click.option("--name", help="Which phone this is, or what to call a new one. The first is main.")
@click.option("--app", type=click.Choice(["personal", "business"]), help="Which WhatsApp, if it has both.")
@click.option("--yes", is_flag=True, help="Do not ask here whether the codes match.")
def link(address: str, name: str | None, app: str | None, yes: bool) -> None:
    """Pair with KDE Connect on a phone, to hear and answer WhatsApp while it is locked.

    HOST is the phone's address on your network or VPN. PORT is 1716 unless you give another.
    """
    from gateway.settings import open_config
    from gateway.setup.add_phone import RISK

    home = Home.locate()
    link_phone(home, address, name=name, app=app, yes=yes)
    settings = open_config(home)()
    remark(RISK(settings.user.language))
    remark(_MODE(settings.user.language, mode=settings.whatsapp.mode))


@click.command()
@click.option("--name", help="Which phone, if several have a link.")
def unlink(name: str | None) -> None:
    """Unpair a phone's link. A phone that has no adb is removed from the settings."""
    import asyncio

    from agent.system.clock import Clock
    from gateway.link.pairing import pairing_lock, unpair
    from gateway.phone.settings import phone_named
    from gateway.settings import open_config

    home = Home.locate().create()
    config = open_config(home)
    links = {each: phone.link for each, phone in config().phones.items() if phone.link}
    if not links:
        raise DeskhandError(Sentence("No phone has a link"))
    name = phone_named(links, name)
    old = links.pop(name)
    with pairing_lock(home):
        config.update({("phones", name, "link") if config().phones[name].adb else ("phones", name): None})
        click.echo(f"Unlinked {name}.")
        is_still_used = any(other.device_id == old.device_id for other in links.values())
        if not is_still_used and not asyncio.run(unpair(home, old, Clock())):
            remark("The phone could not be told. Unpair Deskhand in its KDE Connect too.")


def link_phone(
    home: Home, address: str, *, name: str | None = None, app: str | None = None, yes: bool = False
) -> str:
    """Pair on the terminal and save the link. Returns the phone's name."""
    import asyncio

    from agent.system.clock import Clock
    from gateway.link.pairing import Pairing, pairing_lock
    from gateway.phone.link_settings import Address
    from gateway.settings import open_config
    from gateway.setup.add_phone import APPS

    try:
        target = Address.parse(address)
    except ValueError as error:
        raise DeskhandError(Sentence("The phone's address {error}", error=error)) from None
    if name is not None and not re.fullmatch(r"[\w-]{1,40}", name):
        raise DeskhandError(Sentence("A phone's name is up to 40 letters, digits, - and _"))
    config = open_config(home.create())
    phones, language = config().phones, config().user.language
    # One step at a time, so that the question is asked outside the event loop, where Ctrl-C ends it.
    with pairing_lock(home), asyncio.Runner() as runner:
        pairing = Pairing(home, target, Clock())
        remark(_LOOKING(language, address=target))
        runner.run(pairing.connect())
        try:
            found = pairing.settings()
            name, package = _choose(phones, found, name, APPS[app] if app else None)
            is_pinned = any(
                each.link and (each.link.device_id, each.link.pinned) == (found.device_id, found.pinned)
                for each in phones.values()
            )
            if not (is_pinned and runner.run(pairing.is_still_paired())):
                click.echo(translate(language, "Pairing code: {code}", code=pairing.request()))
                device = one_line(pairing.connection.peer.name, 32) or translate(language, "the phone")
                remark(_ACCEPT(language, device=device))
                runner.run(pairing.wait_for_owner())
                if not yes and not click.confirm(_SAME_CODE(language), err=True):
                    raise DeskhandError(Sentence("Nothing was paired. Another code means another device"))
            config.update(_changes(config().phones, name, package, found))
            pairing.keep()
        finally:
            runner.run(pairing.close())
    click.echo(_LINKED(language, name=name, package=package, address=target))
    remark(_ONLY_WHATSAPP(language))
    return name


def _choose(
    phones: Mapping[str, "PhoneSettings"], found: "LinkSettings", name: str | None, package: str | None
) -> tuple[str, str]:
    """The name and package that this link is for."""
    from gateway.setup.add_phone import APPS, FIRST_NAME

    on_device = {
        each: phone
        for each, phone in phones.items()
        if phone.link and phone.link.device_id == found.device_id
    }
    if name is None and phones:
        fitting = [each for each, phone in on_device.items() if package in (None, phone.package)]
        if not fitting and len(phones) == 1:
            # An app that was installed again has a new id, but is usually at the same address.
            fitting = [
                each
                for each, phone in phones.items()
                if package in (None, phone.package)
                and (not phone.link or found.address in (phone.link.address, phone.link.last_address))
            ]
        if not fitting:
            raise DeskhandError(
                Sentence(
                    "Already set: {names}. Give --name: one of these, or a new one", names=", ".join(phones)
                )
            )
        name = fitting[0]
    name = name or FIRST_NAME
    if name in phones and package not in (None, phones[name].package):
        raise DeskhandError(
            Sentence("{name} is set to the other WhatsApp. Give this one its own --name", name=name)
        )
    package = phones[name].package if name in phones else package or APPS["personal"]
    for other, phone in on_device.items():
        if other != name and phone.package == package:
            raise DeskhandError(Sentence("That WhatsApp is already linked, as {other}", other=other))
    return name, package


def _changes(
    phones: Mapping[str, "PhoneSettings"], name: str, package: str, found: "LinkSettings"
) -> dict[str | tuple[str, ...], Any]:
    """The device's other WhatsApp shares the connection, so it gets the same link."""
    saved = found.model_dump(exclude_none=True)
    changes: dict[str | tuple[str, ...], Any] = {
        ("phones", each, "link"): saved
        for each, phone in phones.items()
        if each == name or (phone.link and phone.link.device_id == found.device_id)
    }
    if name not in phones:
        changes["phones", name] = {"adb": False, "package": package, "link": saved}
    return changes
