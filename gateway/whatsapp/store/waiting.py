"""The waiting list: everyone who is owed an answer. Every place that shows or counts them asks here.

A direct chat waits while a message of its contact has had no answer. An answer is what a person sent or typed
on the phone, or an automatic reply. A holding line or an acknowledgement is none, and nor is a send that is
queued, has failed or is unknown. Left out are muted and `never` chats, messages that were dismissed, and
messages that were decided to need no answer.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from agent.system.errors import DeskhandError
from gateway.text.marks import clean
from gateway.whatsapp.comparing import abbreviates, comparable, is_called, jids_differ, name_of
from gateway.whatsapp.model import (
    Chat,
    ChatKind,
    ChatMessage,
    ListedChat,
    Mode,
    NoReplyReason,
    Send,
    SendState,
)
from gateway.whatsapp.store.cards import Card, CardState
from gateway.whatsapp.store.chats import message_from
from gateway.whatsapp.store.dictated import Dictated, DictatedMessages
from gateway.whatsapp.store.previews import ALERT_DELAY_SECONDS, MessagePreview
from gateway.whatsapp.store.store import WhatsAppStore

_ENTRY_ID = re.compile(r"([0-9]{1,18})-([0-9]{1,18})-([0-9]{1,18})")

# `person` is the last message that a person answered or dismissed. `settled` also counts automatic replies,
# and messages whose decisions are past retention. What a card asks about, only a person can answer.
_OWED = """
WITH marks AS MATERIALIZED (
    SELECT chats.id AS chat,
        max(coalesce(by_person, 0), coalesce((
            SELECT id FROM chat_messages AS own INDEXED BY owners_messages
            WHERE chat_id = chats.id AND author = 'owner'
              AND replace(text, char(10), ' ') NOT IN (SELECT value FROM json_each(:greetings))
              AND NOT EXISTS (SELECT 1 FROM decisions WHERE chat_id = chats.id AND last_message = own.id
                              AND rule = 'maybe_greeting')
            ORDER BY id DESC LIMIT 1), 0)) AS person,
        max(coalesce(by_assistant, 0), coalesce((
            SELECT first_message - 1 FROM decisions WHERE chat_id = chats.id ORDER BY id LIMIT 1),
            decided_through)) AS settled,
        (SELECT max(id) FROM cards WHERE chat_id = chats.id) AS card
    FROM chats LEFT JOIN answered_chats ON chat_id = chats.id
    WHERE kind = 'direct' OR (kind = 'unknown' AND NOT read_only)
), starts AS MATERIALIZED (
    SELECT chat, person, settled, card, (
        SELECT min(first_message) FROM cards
        WHERE chat_id = chat AND last_message > person AND NOT owners_words
          AND (SELECT state FROM cards WHERE id = card) IN ('open', 'claimed', 'approved')) AS asked
    FROM marks
)
SELECT said.*, card FROM starts CROSS JOIN chat_messages AS said INDEXED BY fresh_messages
ON chat_id = chat AND said.id > max(person, min(settled, coalesce(asked - 1, settled)))
WHERE fresh AND author = 'contact' AND kind != 'deleted' AND (edited OR coalesce(place, said.id) > person)
  AND (said.id >= asked OR NOT EXISTS (
    SELECT 1 FROM decisions INDEXED BY decisions_by_message
    WHERE chat_id = chat AND last_message >= said.id AND first_message <= said.id
      AND (action = 'leave' OR rule IN ('no_question', 'owner_answered')
           OR (rule = 'attachment' AND action = 'reply' AND said.kind = 'text' AND EXISTS (
               SELECT 1 FROM sends WHERE id = send_id AND state IN ('sent', 'pending'))))))
ORDER BY said.id"""

_NOTIFIED = """
SELECT title, sender, text, written_at, seen_at, id, any_phone, missed, state, jid, tag, phone FROM glimpses
WHERE NOT dismissed AND sender IS NULL AND title != '' AND coalesce(jid, '') NOT LIKE '%@g.us' ORDER BY id"""

_LATEST = """
SELECT value, (SELECT rule FROM decisions WHERE chat_id = value ORDER BY id DESC LIMIT 1),
       (SELECT max(id) FROM sends WHERE chat_id = value AND NOT EXISTS (
            SELECT 1 FROM cards WHERE holding_id = sends.id) AND NOT EXISTS (
            SELECT 1 FROM decisions WHERE send_id = sends.id AND action != 'reply'))
FROM json_each(?)"""


class WaitState(StrEnum):
    UNOPENED = "unopened"
    """Only a notification or an alert has shown what they wrote."""
    UNANSWERED = "unanswered"
    CARD = "card"
    CLAIMED = "claimed"
    SENDING = "sending"
    """An answer is queued."""
    UNSENT = "unsent"
    """An answer failed, expired, or was never seen in the chat."""


@dataclass
class Waiting:
    """One chat that is owed an answer."""

    phone: str
    title: str
    chat: Chat | None
    """None if no one chat on record is certainly theirs."""
    messages: list[ChatMessage] = field(default_factory=list)
    previews: list[MessagePreview] = field(default_factory=list)
    """What they wrote after `messages`, seen only from outside."""
    card: Card | None = None
    """Its open, claimed or approved card."""
    send: Send | None = None
    """The answer that has not arrived."""
    rule: NoReplyReason | None = None
    """Why no automatic reply went."""

    @property
    def id(self) -> str:
        """Names the chat and the last that it wrote, so that a dismissal never covers a newer message."""
        message, preview = (part[-1].id if part else 0 for part in (self.messages, self.previews))
        return f"{self.chat.id if self.chat else 0}-{message}-{preview}"

    @property
    def jid(self) -> str | None:
        return self.chat.jid if self.chat else next((each.jid for each in self.previews if each.jid), None)

    @property
    def tag(self) -> str | None:
        """Where the link gave no jid, this tells the chat from its namesakes."""
        return None if self.jid else next((each.tag for each in self.previews if each.tag), None)

    @property
    def written(self) -> list[ChatMessage | MessagePreview]:
        return [*self.messages, *self.previews]

    @property
    def since(self) -> float:
        return min(each.written_at or each.seen_at for each in self.written)

    @property
    def is_held(self) -> bool:
        """Its answer is queued, but waits for the owner to tap Send on a warning."""
        return bool(self.card and self.card.is_waiting and self.card.rule is NoReplyReason.MAYBE_ANSWERED)

    @property
    def state(self) -> WaitState:
        if self.send and self.send.state is SendState.QUEUED and not self.is_held:
            return WaitState.SENDING
        if self.card and self.card.is_waiting:
            return WaitState.CLAIMED if self.card.state is CardState.CLAIMED else WaitState.CARD
        if self.send:
            return WaitState.UNSENT
        return WaitState.UNANSWERED if self.messages else WaitState.UNOPENED


class WaitingList:
    def __init__(self, store: WhatsAppStore, business_texts: Callable[[], Sequence[str]]) -> None:
        """`business_texts` gives WhatsApp Business's greetings and away messages, which answer nothing."""
        self._database = store.database
        self._chats = store.chats
        self._cards = store.cards
        self._outbox = store.outbox
        self._rules = store.rules
        self._business_texts = business_texts

    async def all(self) -> list[Waiting]:
        """The longest wait first."""
        entries, rows = await self._read(), await self._listed()
        entries += await self._add_notified(entries, rows)
        never = [rule for rule in await self._rules.all() if rule.mode is Mode.NEVER]
        shown = [
            each
            for each in entries
            if not _is_muted(rows[each.phone, name_of(each.title)])
            and not any(
                rule.phone in (None, each.phone) and rule.may_cover(each.title, each.jid) for rule in never
            )
        ]
        return sorted(shown, key=lambda each: each.since)

    async def held(self) -> list[Dictated]:
        """The owner's messages for later that did not go, and wait for Send or Withdraw. Not for staff."""
        return [each for each in await DictatedMessages(self._database).all() if each.is_held]

    async def find(self, entry_id: str) -> Waiting | None:
        """The entry that had this id, even if they have written again since. None if they no longer wait."""
        chat_id, _, preview_id = _parts(entry_id)
        for entry in await self.all():
            if (entry.chat and entry.chat.id == chat_id) or preview_id in (
                each.id for each in entry.previews
            ):
                return entry
        return None

    async def dismiss(self, entry: Waiting, entry_id: str) -> None:
        """Take off the list what the entry held when it had this id. Its card is skipped."""
        _, last_message, last_preview = _parts(entry_id)
        async with self._database.transaction():
            seen = [each.id for each in entry.messages if each.id <= last_message]
            if entry.chat and seen:
                await self._database.run(
                    """INSERT INTO answered_chats VALUES (?, ?, 0)
                       ON CONFLICT DO UPDATE SET by_person = max(by_person, excluded.by_person)""",
                    [entry.chat.id, seen[-1]],
                )
            await self._database.run_many(
                "UPDATE glimpses SET dismissed = 1 WHERE id = ?",
                [(each.id,) for each in entry.previews if each.id <= last_preview],
            )
            if entry.card and len(seen) == len(entry.messages):
                await self._cards.skip(entry.card.id)

    async def _read(self) -> list[Waiting]:
        texts = self._business_texts()
        forms = [form(text).replace("\n", " ") for text in texts for form in (clean, comparable)]
        rows = await self._database.all(_OWED, {"greetings": json.dumps(forms)})
        chats = await self._chats.by_id({row["chat_id"] for row in rows})
        entries = {chat.id: Waiting(chat.phone, chat.title, chat) for chat in chats.values()}
        for row in rows:
            if row["chat_id"] in entries:
                entries[row["chat_id"]].messages.append(message_from(row))
        card_ids = {row["card"] for row in rows if row["card"] and row["chat_id"] in entries}
        for card in (await self._cards.get_each(card_ids)).values():
            entry = entries[card.chat_id]
            is_approved = card.state is CardState.APPROVED and card.last_message >= entry.messages[0].id
            entry.card = card if card.is_waiting or is_approved else None
        latest = await self._database.all(_LATEST, [json.dumps(list(entries))])
        sends = await self._outbox.get_each(send_id for _, _, send_id in latest if send_id)
        for chat_id, rule, send_id in latest:
            entry, send = entries[chat_id], sends.get(send_id)
            entry.rule = rule and NoReplyReason(rule)
            is_over = send and send.state in (SendState.SENT, SendState.PENDING, SendState.SUPERSEDED)
            entry.send = send if send and not is_over and send.queued_at >= entry.since else None
        return list(entries.values())

    async def _listed(self) -> defaultdict[tuple[str, str], list[ListedChat]]:
        """The rows of each phone's chat list, by phone and folded name."""
        found = defaultdict[tuple[str, str], list[ListedChat]](list)
        for phone, *columns in await self._database.all(
            """SELECT phone, title, preview, time, unread, muted, seen_at FROM listed_chats
               WHERE muted OR title IN (SELECT title FROM listed_chats WHERE muted)
                  OR seen_at > (SELECT min(seen_at) FROM glimpses WHERE NOT dismissed)"""
        ):
            found[phone, name_of(columns[0])].append(ListedChat(*columns))
        return found

    async def _add_notified(
        self, entries: list[Waiting], rows: defaultdict[tuple[str, str], list[ListedChat]]
    ) -> list[Waiting]:
        """Add previews to the entries of their chats. Return new entries for the others."""
        if not (notified := await self._notified()):
            return []
        keys = {row[0]: row[1] for row in await self._database.all("SELECT chat_id, key FROM notified_chats")}
        chats = defaultdict[tuple[str, str], list[Chat]](list)
        for each in await self._chats.all():
            for key in filter(None, (name_of(each.title), each.jid, keys.get(each.id))):
                chats[each.phone, key].append(each)
        by_chat, added = {each.chat.id: each for each in entries if each.chat}, []
        for entry in notified:
            named = [
                each
                for each in chats[entry.phone, name_of(entry.title)]
                if is_called(entry.title, each.title)
                and not jids_differ(entry.jid, each.jid)
                and not (entry.tag and each.id in keys)
            ]
            possible = chats[entry.phone, entry.jid or entry.tag or ""] or named
            if possible and all(each.kind is ChatKind.GROUP for each in possible):
                continue
            chat = possible[0] if len(possible) == 1 else None
            previews = _not_answered_in(rows[entry.phone, name_of(entry.title)], entry.previews)
            if chat and previews:
                previews = await self._not_read_in(chat, previews)
            if previews and chat and chat.id in by_chat:
                by_chat[chat.id].previews += previews
            elif previews:
                added.append(Waiting(entry.phone, entry.title, chat, previews=previews))
                by_chat |= {chat.id: added[-1]} if chat else {}
        return added

    async def _notified(self) -> list[Waiting]:
        """An entry for each title and jid that has previews. An alert has no jid, so it joins by title."""
        found = defaultdict[tuple[str, str], list[Waiting]](list)
        for *columns, phone in await self._database.all(_NOTIFIED):
            preview = MessagePreview(*columns)
            namesakes = found[phone, name_of(preview.title)]
            same = (
                each
                for each in namesakes
                if is_called(preview.title, each.title)
                and not jids_differ(preview.jid, each.jid)
                and (preview.jid or not (preview.tag and each.tag) or preview.tag == each.tag)
            )
            if (entry := next(same, None)) is None:
                namesakes.append(entry := Waiting(phone, preview.title, None))
            entry.previews.append(preview)
        return [entry for namesakes in found.values() for entry in namesakes]

    async def _not_read_in(self, chat: Chat, previews: list[MessagePreview]) -> list[MessagePreview]:
        """Those that came after the chat's last stored message, and are not copies of a stored one."""
        stored = await self._chats.recent(chat.id, len(previews) + 10)
        read_at = max((each.seen_at for each in stored), default=0)
        return [
            preview
            for preview in previews
            if preview.seen_at >= read_at
            and not any(
                abbreviates(comparable(preview.text), each.text)
                and each.seen_at >= (preview.written_at or preview.seen_at - ALERT_DELAY_SECONDS)
                for each in stored
            )
        ]


def id_of_chat(chat_id: int) -> str:
    """An entry's id that names only its chat."""
    return f"{chat_id}-0-0"


def chat_in(entry_id: str) -> int:
    """Zero if the entry had no chat on record."""
    return _parts(entry_id)[0]


def _parts(entry_id: str) -> tuple[int, int, int]:
    if not (found := _ENTRY_ID.fullmatch(entry_id)):
        raise DeskhandError("That is not the id of an entry in the waiting list, such as 12-345-0")
    return int(found[1]), int(found[2]), int(found[3])


def _is_muted(rows: Sequence[ListedChat]) -> bool:
    """Rows do not show which namesake is which, so all of them must be muted."""
    return bool(rows) and all(row.muted for row in rows)


def _not_answered_in(rows: Sequence[ListedChat], previews: list[MessagePreview]) -> list[MessagePreview]:
    """A closed chat was answered on the phone if its row has since lost its badge and its words."""
    if len(rows) != 1 or rows[0].unread or any(abbreviates(rows[0].preview, each.text) for each in previews):
        return previews
    return [each for each in previews if each.seen_at >= rows[0].seen_at]
