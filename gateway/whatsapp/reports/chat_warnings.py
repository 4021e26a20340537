"""Warnings about one chat that the owner should look at on the phone. They do not wait for a digest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from agent.language import Language, Text, translate
from agent.system.clock import Clock
from gateway.owner.notices import Bold, Button, Code, Notice, Notices, Topic
from gateway.text.marks import one_line
from gateway.whatsapp.model import Chat, ChatRule, OpenFailure, PossibleTitle
from gateway.whatsapp.reports.wording import Line, heading, spans_of
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.cards import REMIND_AFTER_SECONDS
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.identities import Identities
from gateway.whatsapp.store.rules import ChatRules

RENAME_TOPIC = "whatsapp-rename"

_LOST_BADGE = Text(
    "This chat opened on the phone, so it no longer shows as unread. Its mode is never, so I am not "
    "showing you its new messages: {count}"
)
_MAYBE_LOST_BADGE = Text(
    "This chat may have opened on the phone, which marks its messages as read. Please check it."
)
_LEFT_TYPED = Text(
    "You took the phone while I was typing this, so it has not been sent. If you see it typed in "
    "another chat, delete it there: "
)
_MAYBE_RENAMED = Text(
    "This may be “{old}” ({mode}) with a new name, so I am not opening it until you tell me."
)
_MAYBE_RENAMED_OPEN = Text(
    "This may be “{old}” with a new name. Until you tell me, I use the stricter mode and no note."
)
_GONE = Text(
    "No chat has this name now, so I took it off the waiting list. If it has a new name, check that it "
    "has its answer."
)
_CAUSES = {
    OpenFailure.NO_RESPONSE: Text("I cannot open this chat: nothing happens when I tap it."),
    OpenFailure.DIALOG: Text("I cannot open this chat: WhatsApp shows a dialog instead."),
    OpenFailure.UNKNOWN_SCREEN: Text("I cannot open this chat: it leads to a screen that I do not know."),
    OpenFailure.NOT_FOUND: Text("I replied through the link, and now cannot find this chat."),
    OpenFailure.UNREADABLE: Text("I opened this chat, but could not read its messages."),
}
_STILL_UNREAD = Text("It still shows as unread. Please check it on the phone.")
_MAY_BE_MARKED_READ = Text(
    "It may have new messages that no longer show as unread. Please check it on the phone."
)


@dataclass(frozen=True)
class ChatWarnings:
    clock: Clock
    config: SettingsFile
    notices: Notices
    chats: Chats
    rules: ChatRules
    identities: Identities

    async def post_lost_badge(self, title: str, count: int | None = None) -> None:
        """A chat that should stay closed was opened. With no count of messages, that is not certain."""
        language = self.config.language
        line = _LOST_BADGE(language, count=count) if count else _MAYBE_LOST_BADGE(language)
        await self._post("🙈", title, [line])

    async def post_unopened(self, title: str, cause: OpenFailure, *, has_badge: bool) -> None:
        language, advice = self.config.language, _STILL_UNREAD if has_badge else _MAY_BE_MARKED_READ
        await self._post("🚪", title, [_CAUSES[cause](language)], [advice(language)])

    async def post_gone(self, title: str) -> None:
        await self._post("🔎", title, [_GONE(self.config().user.language)])

    async def post_left_typed(self, title: str, text: str) -> None:
        """The owner is holding the phone, and could tap Send on our text by mistake."""
        await self._post("✍️", title, [Bold(_LEFT_TYPED(self.config.language)), one_line(text, 200)])

    async def post_held_titles(self, phone: str, held_titles: Sequence[PossibleTitle]) -> None:
        """Ask about each new name that may be a renamed chat, or remind once. Call it in a transaction."""
        language = self.config.language
        for held in held_titles:
            rule = await self.rules.of_chat(await self.chats.chat(held.chat_id))
            chat = await self.identities.record_of(phone, held.title)
            same, other = translate(language, "Same chat"), translate(language, "Another chat")
            await self.notices.post(
                Notice(
                    spans_of(rename_question(chat, rule, language)),
                    topic=Topic(RENAME_TOPIC, f"{held.chat_id}:{chat.id}"),
                    buttons=((Button(same, "same"), Button(other, "other")),),
                )
            )
            will_remind = held.state == "held" and rule.keeps_closed
            remind_at = self.clock.now() + REMIND_AFTER_SECONDS if will_remind else None
            await self.identities.put_possible(replace(held, state="told", remind_at=remind_at))

    async def _post(self, icon: str, title: str, *lines: Line) -> None:
        await self.notices.post(Notice(spans_of([[heading(icon, title)], *lines])))


def rename_question(chat: Chat, rule: ChatRule, language: Language) -> list[Line]:
    """The commands do what the buttons do, for /pending and the command line."""
    old, command = one_line(rule.title, 60), f"/mode #{chat.id}"
    if not rule.keeps_closed:
        return [[heading("🏷", chat.title)], [_MAYBE_RENAMED_OPEN(language, old=old)]]
    return [
        [heading("🙈", chat.title)],
        [_MAYBE_RENAMED(language, old=old, mode=rule.mode)],
        [translate(language, "If it is the same chat: "), Code(f"{command} {rule.mode}")],
        [translate(language, "If it is another: "), Code(f"{command} default")],
    ]
