"""All the rules for what staff may see and press. What is not allowed here is denied.

Staff have no API token and never reach the assistant or the owner's commands. Every rule is checked again at
each press and before each delivery, so a change applies at once.
"""

from collections.abc import Sequence

from gateway.telegram.settings import Config, StaffMember
from gateway.text.codes import masked
from gateway.text.marks import clean
from gateway.whatsapp.commands.pending import WAITING_TOPIC
from gateway.whatsapp.comparing import comparable, jids_differ, may_be_titled
from gateway.whatsapp.model import Chat, ChatMessage, ChatRule
from gateway.whatsapp.reports.cards import CARD_TOPIC, actions_on
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.store.cards import Card, CardState
from gateway.whatsapp.store.store import WhatsAppStore
from gateway.whatsapp.store.waiting import Waiting, WaitingList, WaitState, chat_in

COMMANDS = ("pending", "help")
PRESSES = {
    CARD_TOPIC: ("send", "edit", "skip", "claim"),
    WAITING_TOPIC: ("answer", "dismiss", "page"),
}
"""On an order's card, `send` accepts it."""
REPLIES = (CARD_TOPIC, CHAT_TOPIC)

# "I'll send you the code" may come some messages before the code.
_CONTEXT_MESSAGES = 10


class Access:
    def __init__(self, store: WhatsAppStore, waiting: WaitingList, config: Config) -> None:
        self._store = store
        self._waiting = waiting
        self._config = config

    def member(self, user: int) -> StaffMember | None:
        return self._config().telegram.staff_member(user)

    async def may_see(self, user: int, chat: Chat | Waiting) -> bool:
        """A chat on a phone that is shared with them, unless it may be a private or `never` one."""
        member = self.member(user)
        if not member or chat.phone not in member.phones:
            return False
        if await self._store.rules.may_be_never(chat.phone, chat.title, chat.jid):
            return False
        record = chat.chat if isinstance(chat, Waiting) else chat
        private = [rule for rule in await self._store.rules.on_phone(chat.phone) if rule.private]
        return not any([await self._may_be(rule, chat, record) for rule in private])

    async def _may_be(self, rule: ChatRule, chat: Chat | Waiting, record: Chat | None) -> bool:
        """Whether this may be the rule's chat: itself, renamed or not, or one with its name and no id."""
        if (record and record.id == rule.chat_id) or rule.may_cover(chat.title, chat.jid):
            return True
        if rule.chat_id is None or jids_differ(chat.jid, rule.jid):
            return False
        doubts = await self._store.identities.possible_titles(chat.phone)
        if any(each.chat_id == rule.chat_id and may_be_titled(chat.title, each.title) for each in doubts):
            return True
        if record and record.id < rule.chat_id:
            return False
        # Only a list that has both rows shows that a newer name is another chat's.
        rows = await self._store.chats.listed(chat.phone)
        is_listed = any(may_be_titled(row.title, comparable(chat.title)) for row in rows)
        return rule.presence == "missing" or not is_listed

    async def may_be_shown(self, user: int, entry_ids: Sequence[str]) -> bool:
        """Whether they may still see all the chats that a notice is about."""
        for entry_id in entry_ids:
            chat_id = chat_in(entry_id)
            chat = await (self._store.chats.find(chat_id) if chat_id else self._waiting.find(entry_id))
            if not (chat and await self.may_see(user, chat)):
                return False
        return self.member(user) is not None

    async def waiting_list(self, user: int) -> list[Waiting]:
        return [entry for entry in await self._waiting.all() if await self.may_see(user, entry)]

    def may_answer(self, user: int, card: Card | None, entry: Waiting | None = None) -> bool:
        """False once an answer is on its way, or while somebody else is handling the chat."""
        member = self.member(user)
        if not member or (entry and entry.state is WaitState.SENDING):
            return False
        if card and card.state is CardState.CLAIMED:
            names = [each.name for each in self._config().telegram.staff.values()]
            has_left = bool(card.pressed_by) and card.pressed_by not in names
            return has_left or card.pressed_by == member.name
        return entry is not None or bool(card and card.is_waiting)

    async def presses_on(self, user: int, card: Card) -> list[str]:
        """The buttons that they get. They cannot send a text that they may not read in full."""
        if not self.may_answer(user, card):
            return []
        may_send = await self.proposal_of(card) == card.proposal
        allowed = [action for action in actions_on(card) if action in PRESSES[CARD_TOPIC]]
        return [action for action in allowed if may_send or action != "send"]

    async def proposal_of(self, card: Card) -> str:
        if card.owners_words and not (card.written_by or card.send_id):
            return ""  # Until the owner sends them, their words may be an instruction about the answer.
        return card.proposal if card.written_by else await self._unless_noted(card, card.proposal)

    async def reason_of(self, card: Card) -> str:
        return await self._unless_noted(card, card.reason)

    async def _unless_noted(self, card: Card, words: str) -> str:
        """Words that may have been made with the owner's note are not shown at all."""
        if not words or await self._store.rules.had_note(card.chat_id, card.first_message):
            return ""
        written = await self._store.decisions.written(card.chat_id, card.first_message, card.last_message)
        [shown] = await self.without_codes(card.chat_id, written, [words])
        return words if shown == clean(words) else shown

    async def without_codes(
        self, chat_id: int | None, shown: Sequence[ChatMessage], texts: Sequence[str]
    ) -> list[str]:
        """The texts with one-time codes masked. The messages around `shown` tell which numbers are codes."""
        around: list[ChatMessage] = []
        if chat_id:
            history = self._store.history
            around = await history.before(chat_id, shown[0].id if shown else None, _CONTEXT_MESSAGES)
            if shown:
                around += [shown[0], *await history.after(shown[0], 2 * len(shown) + 10 * _CONTEXT_MESSAGES)]
        context = [f"{each.words} {each.detail or ''}".strip() for each in around]
        return masked([*context, *texts])[len(context) :]
