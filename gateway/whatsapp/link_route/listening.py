"""Hearing one phone's link: its notifications go to the intake, and their handles are kept for replies."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

from gateway.link.events import Connected, Event, Lost, Posted, Withdrawn
from gateway.text.marks import clean
from gateway.whatsapp.intake.entries import NotifiedChat, NotifiedEntry
from gateway.whatsapp.intake.listener import Listener
from gateway.whatsapp.link_route.conversation import OWN_LABELS, read_conversation
from gateway.whatsapp.link_route.replying import LiveChat
from gateway.whatsapp.model import Send, SendRoute, SendState
from gateway.whatsapp.store.linked import LinkRecords
from gateway.whatsapp.store.phones import IncidentKind
from gateway.whatsapp.store.store import WhatsAppStore

_MESSAGES_NUMBER = "1"
"""In Android's key. A chat's other notifications, such as a missed call, have another number."""


@dataclass(kw_only=True)
class LinkListener:
    phone: str
    store: WhatsAppStore
    records: LinkRecords
    live: defaultdict[int, LiveChat]
    intake: Callable[[], Listener]
    on_message: Callable[[], None]

    def __post_init__(self) -> None:
        self._posts: dict[str, Posted] = {}
        """The last post of each notification that is showing."""
        self._heard: set[str] = set()
        """The tags of the chats that have been posted on the present connection."""

    async def hear(self, event: Event) -> None:
        match event:
            case Connected():
                await self.store.chats.meet(self.phone)
            case Lost(keeps_handles=keeps_handles):
                self._heard.clear()
                for live in self.live.values():
                    live.disconnect(keeps_handle=keeps_handles)
            case Withdrawn(key=key, tag=tag):
                last = self._posts.pop(key, None)
                self._note_change(key)
                await self.intake().hear_withdrawal(tag if tag and _lists_messages(key, last) else key)
            case Posted():
                await self._hear_post(event)

    async def withdraw_unlisted(self) -> None:
        """Call this a while after connecting. What has not been listed went while the link was down."""
        for tag in set(await self.store.notified.showing(self.phone)) - self._heard:
            await self.intake().hear_withdrawal(tag)

    def _note_change(self, key: str) -> None:
        for live in self.live.values():
            live.changes += live.key == key

    async def _hear_post(self, posted: Posted) -> None:
        last = self._posts.get(posted.key)
        if last and self._only_renews_handle(posted, last):
            return
        if is_changed := not last or (last.entries, last.text) != (posted.entries, posted.text):
            self._note_change(posted.key)
        if posted.entries:
            await self._hear_conversation(posted, posted.tag or posted.key, is_changed=is_changed)
        elif not last or last.text != posted.text:
            await self._hear_alert(posted, last)
        self._posts[posted.key] = posted

    def _only_renews_handle(self, posted: Posted, last: Posted) -> bool:
        """Before each reply, the phone lists every chat again. Most of them need no look at the store."""
        live = next((each for each in self.live.values() if each.key == posted.key), None)
        is_same = (posted.title, posted.group_name, posted.entries) == (
            last.title,
            last.group_name,
            last.entries,
        )
        if not (is_same and live and live.is_stored and not live.is_sending):
            return False
        live.handle = posted.handle
        return True

    async def _hear_conversation(self, posted: Posted, tag: str, *, is_changed: bool) -> None:
        known = await self.store.notified.chat_with_key(self.phone, tag, None)
        if known and await self.store.rules.is_never(known):
            return
        awaited = await self._awaited(known.id) if known else []
        own_label, texts = await self.records.own_label(self.phone), [send.text for send in awaited]
        record = read_conversation(posted, tag, known.title if known else None, own_label, texts)
        record = replace(record, jid=known.jid if known else None, after_gap=tag not in self._heard)
        outcome = await self.intake().hear_chat(record)
        self._heard.add(tag)
        if outcome.has_news:
            self.on_message()
            await self.store.incidents.end(self.phone, IncidentKind.OLD_KDE_CONNECT)
        if outcome.chat is None:
            return
        live = self.live[outcome.chat.id]
        live.key, live.tag, live.is_stored = posted.key, tag, outcome.is_whole and not outcome.differs
        live.handle = posted.handle if record.is_direct else None
        if await self._note_confirmed(awaited, record) or (is_changed and not outcome.is_whole):
            live.reply_settled.set()
        if posted.silent and posted.after_request >= live.awaited_request:
            live.listed.set()

    async def _awaited(self, chat_id: int) -> list[Send]:
        sends = await self.store.outbox.unconfirmed(chat_id)
        return [send for send in sends if send.route is SendRoute.LINK and send.message_id is None]

    async def _note_confirmed(self, awaited: list[Send], record: NotifiedChat) -> bool:
        """Whether the intake has found one of these replies in the notification."""
        for send in awaited:
            if (await self.store.outbox.get(send.id)).state in (SendState.PENDING, SendState.SENT):
                labels = [each.sender or "" for each in record.entries if each.is_ours]
                await self.records.note_confirmed(self.phone, labels[-1] if labels else "")
                return True
        return False

    async def _hear_alert(self, posted: Posted, last: Posted | None) -> None:
        """A missed call, or an old app's messages joined into one text. It is relayed, and never answered."""
        if posted.tag is None:
            return  # Not a chat's, such as the progress of a backup.
        is_chat = _lists_messages(posted.key, None)
        # With "Block contents" on, the app sends neither a title nor a text.
        if is_chat and (posted.handle or not (posted.title or posted.text)):
            await self.store.incidents.begin(self.phone, IncidentKind.OLD_KDE_CONNECT)
        known = await self.store.notified.chat_with_key(self.phone, posted.tag, None)
        if known and await self.store.rules.is_never(known):
            return
        title, text = clean(posted.title), posted.text.removeprefix(f"{last.text}\n" if last else "")
        if not is_chat:
            # A missed call has what happened as its title, and the caller as its text.
            title, text = known.title if known else clean(text), posted.title
        elif title in OWN_LABELS:
            return
        record = NotifiedChat(
            # A chat that is first seen by a call must still be known by its tag, or its mode would be lost.
            key=posted.tag,
            call_key=None if is_chat else posted.key,
            jid=known.jid if known else None,
            title=title,
            is_direct=False,
            entries=(NotifiedEntry(text),),
            source="link",
        )
        await self.intake().hear_chat(record)


def _lists_messages(key: str, posted: Posted | None) -> bool:
    return bool(posted and posted.entries) or key.split("|")[2] == _MESSAGES_NUMBER
