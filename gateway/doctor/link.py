"""Checks of a phone's link. Only `try_reply` sends anything, and only to the chat that the owner names."""

from contextlib import suppress
from typing import TYPE_CHECKING

from agent.language import Sentence
from agent.system.clock import Clock
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.doctor.findings import Finding, public_finding
from gateway.phone.failure import PhoneFailure
from gateway.settings import open_config

if TYPE_CHECKING:
    from gateway.whatsapp.service import WhatsApp

LOCKED, BADGE = "while locked", "badge"
"""The checks that only the owner may be able to settle."""

_CONNECT_SECONDS = 5.0
_UNPAIR_SECONDS = 1.0
"""A phone that has unpaired us says so only after our first packet."""


def link_finding(state: str, remedy: str, problem: str = "") -> Finding:
    if state != "connected":
        return Finding(
            "link",
            "fail",
            Sentence("Not connected ({state})", state=state.replace("_", " ")),
            remedy,
            public=state,
        )
    if problem:
        return public_finding("link", "warn", Sentence("Connected, but it cannot reply"), problem)
    return public_finding(
        "link", "ok", Sentence("Connected. To try a reply: deskhand doctor --link-test CHAT")
    )


async def probe_link(home: Home, phone: str) -> Finding:
    """Connect for a moment. Call it only while no daemon holds the link."""
    from gateway.link.events import Connected, Lost
    from gateway.link.links import Links

    config, clock = open_config(home), Clock()
    async with Links(home, clock, lambda _: None) as links:
        await links.follow({phone: config().phones[phone]})

        async def wait_for(*kinds: type) -> None:
            while not isinstance(await links.next_event(), kinds):
                pass

        with suppress(TimeoutError):
            await clock.within(_CONNECT_SECONDS, wait_for(Connected, Lost))
            await clock.within(_UNPAIR_SECONDS, wait_for(Lost))
        status = links.status(phone)
    assert status
    return link_finding(status.state, status.remedy)


async def try_reply(whatsapp: "WhatsApp", phone: str, chat: str) -> list[Finding]:
    """Send one test message by the link. If it comes back, replies by the link are turned on again."""
    is_locked = await _is_locked(whatsapp, phone)
    try:
        if whatsapp.link is None:
            raise DeskhandError(Sentence("The daemon has not started the link yet"))
        label = await whatsapp.link.try_reply(phone, chat)
    except DeskhandError as error:
        remedy = Sentence(
            "Have that chat write to this phone, leave it unread, lock the phone, and run this again."
        )
        return [Finding("link reply", "fail", error.args[0], remedy)]
    if label is None:
        remedy = Sentence(
            "Look at the chat. If the test is not there, check KDE Connect's notification access."
        )
        return [public_finding("repost", "fail", Sentence("WhatsApp did not post the reply back"), remedy)]
    return [
        locked_finding(is_locked),
        public_finding("repost", "ok", Sentence("The reply came back with its exact text")),
        Finding("own label", "ok", Sentence("Our replies come back from “{label}”", label=label)),
        badge_finding(None),
    ]


def locked_finding(was_locked: bool | None) -> Finding:
    if was_locked:
        return public_finding(LOCKED, "ok", Sentence("WhatsApp took the reply while the phone was locked"))
    if was_locked is None:
        return public_finding(
            LOCKED, "skip", Sentence("Not proved: only you can see whether the phone was locked")
        )
    return public_finding(
        LOCKED, "warn", Sentence("The phone was not locked"), Sentence("Lock it, and run this again.")
    )


def badge_finding(is_cleared: bool | None) -> Finding:
    if is_cleared is None:
        return public_finding(
            BADGE, "skip", Sentence("Not checked: see whether the chat list still shows it as unread")
        )
    if is_cleared:
        return public_finding(BADGE, "ok", Sentence("A reply marks its chat as read"))
    return public_finding(BADGE, "ok", Sentence("A reply does not mark its chat as read"))


async def _is_locked(whatsapp: "WhatsApp", phone: str) -> bool | None:
    """None if adb cannot say."""
    with suppress(PhoneFailure):
        device = await whatsapp.phones.device(phone, whatsapp.config().phones[phone])
        return (await device.state()).locked
    return None
