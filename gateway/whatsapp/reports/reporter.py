"""When the owner is told what: digests, cards, one-time codes and failures of the phone.

Every notice is posted in the transaction that marks its news as told, so none is lost or sent twice.
"""

import asyncio
import re
import zlib
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from agent.store.database import Database
from agent.system.clock import Clock
from agent.system.home import Home
from gateway.owner.notices import Notice, Notices
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.notifications import Notification
from gateway.text.codes import codes_in
from gateway.text.marks import clean
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.model import Author, Chat, Mode
from gateway.whatsapp.reports.cards import CardNotices
from gateway.whatsapp.reports.chat_warnings import ChatWarnings
from gateway.whatsapp.reports.digest import Digests
from gateway.whatsapp.reports.media import FollowUps
from gateway.whatsapp.reports.wording import code_notice, describe_incident
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import Cards
from gateway.whatsapp.store.chats import ChatMedia, Chats
from gateway.whatsapp.store.decisions import Action, Decisions
from gateway.whatsapp.store.identities import Identities
from gateway.whatsapp.store.phones import EVERYDAY, IncidentKind, Incidents
from gateway.whatsapp.store.previews import MessagePreview, Previews
from gateway.whatsapp.store.rules import ChatRules

BLOCKED_SCREENS = "blocked-*.jpg"

# A code may be named in one message and given in a later one.
_EARLIER_MESSAGES = 8
# Without a limit, a flood from one chat would make each of its alerts slower than the last.
_MAX_SEARCHED = 30
_MAY_HOLD_CODE = re.compile(r"\d|[A-Z]{3}")

_INCIDENT_KINDS = {
    FailureCode.UNREACHABLE: IncidentKind.ADB,
    FailureCode.UNAUTHORISED: IncidentKind.ADB,
    FailureCode.SEVERAL_PHONES: IncidentKind.ADB,
    FailureCode.LOCKED: IncidentKind.LOCK,
    FailureCode.PIN_FAILED: IncidentKind.PIN,
    FailureCode.RENAMED: IncidentKind.CONTROL,
    FailureCode.IN_USE: IncidentKind.USE,
    FailureCode.TAKEN_OVER: IncidentKind.USE,
}


@dataclass(frozen=True, kw_only=True)
class Reporter:
    database: Database
    clock: Clock
    modes: Modes
    decisions: Decisions
    identities: Identities
    cards: Cards
    media: ChatMedia
    codes: "CodeNotices"
    digests: Digests
    card_notices: CardNotices
    follow_ups: FollowUps
    warnings: ChatWarnings

    async def report(self, phone: str, *, at_once: bool = False) -> None:
        """Post what is due. Other news stays stored, and joins the next digest."""
        async with self.database.transaction():
            await self.codes.post_due(phone)
            is_quiet = self.modes.is_quiet()
            if at_once or not is_quiet:
                titles = await self.identities.possible_titles(phone)
                if held := [each for each in titles if each.is_due_for_asking(self.clock.now())]:
                    await self.warnings.post_held_titles(phone, held)
                news = await self.digests.gather(phone)
                if any(chat.has_unsent_reply for chat in news.chats):
                    # A locked or busy phone explains why a reply waits.
                    news.incidents = await self.digests.incidents.untold(phone)
                await self.digests.post(news, at_once=at_once)
            if changed := await self.cards.to_show(phone):
                await self.card_notices.show(changed)
            if not is_quiet and (
                await self.media.due_photos(phone) or await self.media.due_transcripts(phone)
            ):
                await self.follow_ups.post(phone)

    async def report_urgent(self, chat: Chat) -> None:
        """A decision has just ended. Its card or its urgent news does not wait for the round's digest."""
        decision = await self.decisions.latest(chat.id)
        if decision is None or decision.reported_at is not None:
            return
        if decision.action is Action.CARD:
            await self.card_notices.show_chat(chat.id)
        if decision.urgent and not self.modes.is_quiet():
            async with self.database.transaction():
                news = await self.digests.gather(chat.phone)
                chats = [each for each in news.chats if each.is_urgent or not each.has_unsent_reply]
                await self.digests.post(news.only(chats))

    async def report_during_round(self, phone: str) -> None:
        """Post what needs the owner. Replies are left out, since the round is about to send them."""
        if not self.modes.is_quiet():
            async with self.database.transaction():
                news = await self.digests.gather(phone)
                chats = [each for each in news.chats if each.is_urgent or each.is_left_to_owner]
                await self.digests.post(news.only(chats, news.relayed))


@dataclass(frozen=True, kw_only=True)
class CodeNotices:
    """One-time codes. Call each method in a transaction."""

    config: SettingsFile
    notices: Notices
    modes: Modes
    chats: Chats
    previews: Previews
    decisions: Decisions
    rules: ChatRules

    async def post_alerted(self, phone: str, preview: MessagePreview) -> None:
        """An alert may name no chat, or a renamed `never` chat. Then the code waits for the round."""
        has_never_chats = any(rule.mode is Mode.NEVER for rule in await self.rules.all())
        is_certain = bool(preview.title) and not preview.any_phone and not has_never_chats
        await self._post_previewed(phone, preview.title, chat_is_known=is_certain)

    async def post_notified(self, phone: str, notification: Notification) -> None:
        title = clean(notification.title or "")
        in_doubt = await self.rules.may_be_renamed_never(phone, title, notification.jid)
        await self._post_previewed(phone, title, chat_is_known=bool(title) and not in_doubt)

    async def post_due(self, phone: str) -> None:
        for title in dict.fromkeys(each.title for each in await self.previews.due(phone)):
            await self._post_previewed(phone, title, chat_is_known=False)

    async def _post_previewed(self, phone: str, title: str, *, chat_is_known: bool) -> None:
        """Post the codes of an unopened chat. If the chat is in doubt, only those that are due to relay."""
        previews = await self.previews.latest(phone, title, _MAX_SEARCHED)
        if not any(_MAY_HOLD_CODE.search(each.text) for each in previews):
            return
        read = await self.previews.read_lately(phone, title)
        earlier = [text for text in read if not any(each.shows(title, text) for each in previews)]
        texts = [*earlier[-_EARLIER_MESSAGES:], *(each.text for each in previews)]
        found = list(zip(previews, codes_in(texts)[-len(previews) :], strict=True))
        told = set(chain(*codes_in(read), *(codes for each, codes in found if each.state == "told")))
        for preview, codes in found:
            is_ready = preview.state == "due" or (preview.state == "new" and chat_is_known)
            if not is_ready or told.issuperset(codes):
                continue
            if not await self.modes.is_unreported(phone, preview):
                await self.notices.post(
                    code_notice(preview.title, [(preview.text, codes)], self.config.language)
                )
                await self.previews.mark([preview], "told")
                told.update(codes)

    async def post_read(self, chat: Chat) -> None:
        """Post the codes in the messages that were read in a chat and are not decided yet."""
        undecided = await self.chats.undecided(chat.id)
        news = [message for message in undecided if message.author is Author.CONTACT]
        if not news or await self.modes.mode_in(chat) is Mode.NEVER:
            return
        # An alert may have given a code with other words around it, or without its chat's name.
        told: set[str] = set()
        for title in (chat.title, ""):
            previews = await self.previews.latest(chat.phone, title, _MAX_SEARCHED)
            for preview, codes in zip(previews, codes_in([each.text for each in previews]), strict=True):
                told.update(codes if preview.state == "told" else ())
        await self.decisions.mark_told(await self.previews.match(chat, news))
        untold = await self.decisions.written(chat.id, news[0].id, news[-1].id, untold=True)
        messages = await self.chats.recent(chat.id, len(undecided) + _EARLIER_MESSAGES)
        found = zip(messages, codes_in([message.text for message in messages]), strict=True)
        coded = [(each, codes) for each, codes in found if each in untold and not told.issuperset(codes)]
        if coded:
            texts = [(message.text, codes) for message, codes in coded]
            await self.notices.post(code_notice(chat.title, texts, self.config.language))
            await self.decisions.mark_told(message for message, _ in coded)


@dataclass(frozen=True)
class FailureLog:
    """Begins and ends a phone's incidents after a round. The next digest tells the owner of them."""

    home: Home
    database: Database
    config: SettingsFile
    notices: Notices
    incidents: Incidents

    async def note_failure(self, phone: str, failure: PhoneFailure, screenshot: Path | None) -> None:
        kind, code = incident_kind_of(failure), failure.reason or failure.trouble
        if kind in EVERYDAY:
            await self.incidents.begin(phone, kind)
        else:
            await self.incidents.begin(phone, kind, code, failure.detail, screenshot)
        if kind is not IncidentKind.ADB:
            await self.incidents.end(phone, IncidentKind.ADB)

    async def note_success(self, phone: str, *, used_screen: bool) -> None:
        """Reading only the notifications proves that the phone is connected, but not that rounds work."""
        await self.incidents.end(phone, IncidentKind.ADB, IncidentKind.BLANK_ALERT)
        kinds = IncidentKind.APP, IncidentKind.CONTROL, IncidentKind.PIN, *EVERYDAY
        await self.incidents.end(phone, *kinds, silently=not used_screen)

    async def keep_screenshot(self, phone: str, failure: PhoneFailure | None) -> Path | None:
        """A screenshot can show chats, so a phone has only one, and only until its rounds work again."""
        path = self.home.media / BLOCKED_SCREENS.replace("*", f"{zlib.crc32(phone.encode()):08x}")
        if failure is None:
            path.unlink(missing_ok=True)
        elif failure.screenshot:
            self.home.media.mkdir(mode=0o700, exist_ok=True)
            path.touch(mode=0o600)
            await asyncio.to_thread(path.write_bytes, failure.screenshot)
            return path
        return None

    async def report_crash(self, phone: str, error: Exception) -> None:
        """This is a notice of its own, since the error may have come from building the digest."""
        async with self.database.transaction():
            await self.incidents.begin(phone, IncidentKind.WORKER, detail=type(error).__name__)
            for incident in await self.incidents.untold(phone):
                if incident.subject is IncidentKind.WORKER:
                    await self.notices.post(Notice((describe_incident(incident, self.config.language),)))
                    await self.incidents.mark_told(incident)


def incident_kind_of(failure: PhoneFailure) -> IncidentKind:
    return _INCIDENT_KINDS.get(failure.trouble, IncidentKind.APP)
