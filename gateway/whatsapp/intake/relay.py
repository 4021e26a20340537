"""Relaying: passing a message on to the owner from its preview, because no round could read its chat."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from agent.language import Text, translate
from agent.store.database import Database
from agent.system.clock import Clock
from gateway.phone.notifications import Notification, NotifiedMessage
from gateway.text.marks import clean
from gateway.whatsapp.comparing import abbreviates, name_of
from gateway.whatsapp.deciding import policy
from gateway.whatsapp.deciding.modes import Modes
from gateway.whatsapp.intake.entries import is_reaction
from gateway.whatsapp.model import ListedChat, Mode, RoundReport, is_wordless
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.notified import NotifiedChats
from gateway.whatsapp.store.phones import IncidentKind, Incidents, ScanState
from gateway.whatsapp.store.previews import SAME_MESSAGE_SECONDS, Backlog, MessagePreview, Previews

_HIDDEN = Text("[a message that I am not showing: this name is new, and may be a chat in never mode]")


@dataclass(frozen=True, kw_only=True)
class Relay:
    """Stores one phone's previews, and after each round chooses those that the digest has to show."""

    phone: str
    database: Database
    clock: Clock
    config: SettingsFile
    modes: Modes
    chats: Chats
    notified: NotifiedChats
    previews: Previews
    backlog: Backlog
    incidents: Incidents

    async def take_in(self, notification: Notification) -> bool:
        """Store a new notification's messages. Return False if it is from a `never` chat."""
        title = clean(notification.title or "")
        if await self.modes.mode_of(self.phone, title, notification.jid) is Mode.NEVER:
            # An alert has no jid, so after a rename only the notification shows which chat it was from.
            await self.previews.forget_untold(self.phone, title)
            return False
        if not notification.redacted:
            await self._add(notification, [m for m in notification.incoming if not is_reaction(m.text)])
        return True

    async def note_blank_alert(self) -> None:
        """A message often raises a blank alert as well as a full one. That is not worth reporting."""
        since = self.clock.now() - SAME_MESSAGE_SECONDS
        if not (
            await self.previews.any_lately(self.phone) or await self.notified.any_since(self.phone, since)
        ):
            await self.incidents.begin(self.phone, IncidentKind.BLANK_ALERT)

    async def sort_previews(self, report: RoundReport | None, newest_before: int) -> None:
        """Mark what the round did not read as due, and delete the rest. No report means no round ran."""
        all_read = report is not None and report.failure is None
        saw_whole_list = report is not None and not report.more
        if report:
            await self._add_notified(report, all_read)
            await self._add_watched_rows(report)
            await self._add_wordless(report)
        due, unneeded = [], []
        for preview in await self.previews.untold(self.phone):
            if await self._needs_no_relay(preview):
                unneeded.append(preview)
            elif not all_read or await self.modes.mode_of(self.phone, preview.title) is Mode.WATCH:
                due.append(preview)
            elif preview.missed:
                # If the round stopped early, the next one may still find the chat.
                due += [preview] if saw_whole_list else []
            elif preview.id <= newest_before and saw_whole_list:
                # The round found no unread chat for it, so the owner has read, muted or archived it.
                unneeded.append(preview)
                if preview.any_phone:
                    await self._pass_to_unreachable_phone(preview)
        await self.previews.mark(due, "due")
        await self.previews.forget(unneeded)
        # A round that finished has settled which titles are renamed chats.
        if not (report and report.began_at is not None and all_read and saw_whole_list):
            await self._hide_doubtful_words(due)

    async def _hide_doubtful_words(self, due: Sequence[MessagePreview]) -> None:
        """Where a new title may be a renamed `never` chat, the owner is only told that it wrote."""
        text = _HIDDEN(self.config().user.language)
        doubtful = [
            each
            for each in due
            if each.text != text and await self.modes.may_be_renamed_never(self.phone, each)
        ]
        if not doubtful:
            return
        await self.previews.forget(doubtful)
        for preview in doubtful:
            await self.previews.add(self.phone, replace(preview, sender=None, text=text))
        await self.previews.mark(
            [each for each in await self.previews.untold(self.phone) if each.text == text], "due"
        )

    async def _needs_no_relay(self, preview: MessagePreview) -> bool:
        phone, previews = self.phone, self.previews
        return (
            await self.modes.is_unreported(phone, preview)
            or await previews.was_read(phone, preview)
            or await previews.is_repeat(phone, preview)
            or (preview.missed and await previews.chat_was_read(phone, preview.title, preview.seen_at))
        )

    async def _pass_to_unreachable_phone(self, preview: MessagePreview) -> None:
        """The message is not on this phone. A phone that can be reached finds its own messages."""
        for other in self.config().phones:
            if other != self.phone and await self.incidents.has(other, IncidentKind.ADB):
                await self.previews.add(other, replace(preview, any_phone=False))
                return

    async def _add_notified(self, report: RoundReport, all_read: bool) -> None:
        for notification in report.notifications:
            mode = await self.modes.mode_of(self.phone, clean(notification.title or ""), notification.jid)
            if notification.redacted or mode is Mode.NEVER:
                continue
            missed = all_read and mode.opens_chats
            messages = await self._missed(report, notification) if missed else notification.incoming
            await self._add(notification, messages, missed=missed)

    async def _add(
        self, notification: Notification, messages: Sequence[NotifiedMessage], *, missed: bool = False
    ) -> None:
        """Store these messages of the notification, unless they are backlog."""
        met_at, title = await self._met_at(), clean(notification.title or "")
        await self.previews.follow_rename(self.phone, notification.jid, title, notification.tag)
        for message in messages:
            written_at = _written_at(notification, message)
            if await self.notified.was_stored(self.phone, notification.jid, clean(message.text), written_at):
                continue
            if written_at is None or not policy.is_backlog(written_at, met_at):
                sender = clean(message.sender or "") if notification.group else None
                preview = MessagePreview(
                    title, sender, clean(message.text), written_at, missed=missed, jid=notification.jid
                )
                await self.previews.add(self.phone, preview, notification.tag)

    async def _missed(self, report: RoundReport, notification: Notification) -> list[NotifiedMessage]:
        """Its messages, if the round did not find their chat: it is locked, archived or has an odd badge."""
        # A reply from the notification marks the earlier messages as read, and a reaction raises no badge.
        unanswered = takewhile(lambda message: not message.own, reversed(notification.messages))
        messages = [message for message in unanswered if not is_reaction(message.text)][::-1]
        if not messages or report.began_at is None:
            return []
        title, last = clean(notification.title or ""), messages[-1]
        # The phone's clock may be ahead of ours.
        since = min(report.began_at, _written_at(notification, last) or report.began_at)
        was_read = await self.previews.chat_was_read(self.phone, title, since, notification.jid)
        return [] if was_read or await self._was_left_closed(report, title, last.text) else messages

    async def _was_left_closed(self, report: RoundReport, title: str, last_text: str) -> bool:
        def is_this_chat(shown: str) -> bool:
            return name_of(shown) == name_of(title) or abbreviates(shown, title)

        old = [chat.title for chat in await self.backlog.closed() if abbreviates(chat.preview, last_text)]
        if any(map(is_this_chat, [*(row.title for row in report.left_closed), *old])):
            return True
        # A mention raises a notification even in a muted group.
        rows = [row for row in await self._listed_chats() if is_this_chat(row.title)]
        return bool(rows) and all(row.muted for row in rows)

    async def _add_wordless(self, report: RoundReport) -> None:
        """A notification whose text cannot be read still shows that a message came."""
        missed = report.failure is None and report.began_at is not None
        wordless = report.unopened if missed else [each for each in report.notifications if is_wordless(each)]
        if report.more or not wordless:
            return
        met_at = await self._met_at()
        with_text = {name_of(each.title or "") for each in report.notifications if each.messages}
        rows = await self._listed_chats() if missed else []
        closed = [row for row in rows if row.unread and not row.muted and name_of(row.title) not in with_text]
        text = translate(self.config().user.language, "[a message whose notification cannot be read]")
        for notification in sorted(wordless, key=lambda each: each.when_ms or 0, reverse=True):
            known = await self.chats.chat_with_jid(self.phone, notification.jid or "")
            title = clean(notification.title or "") or (known.title if known else "")
            written_at = notification.when_ms / 1000 if notification.when_ms else None
            # If there is no name to compare, each row that was left closed since explains one notification.
            its_rows = [
                row
                for row in closed
                if (name_of(row.title) == name_of(title) if title else row.seen_at >= (written_at or 0))
            ]
            if its_rows:
                closed.remove(its_rows[0])
            elif written_at is None or not policy.is_backlog(written_at, met_at):
                await self.previews.follow_rename(self.phone, notification.jid, title)
                preview = MessagePreview(title, None, text, written_at, missed=missed, jid=notification.jid)
                await self.previews.add(self.phone, preview)

    async def _add_watched_rows(self, report: RoundReport) -> None:
        """A watched chat may have no notification. Then its row in the chat list gives the preview."""
        notified = {
            name_of(each.title or "") for each in report.notifications if each.incoming and not each.redacted
        }
        for row in report.left_closed:
            if await self.modes.is_watched(self.phone, row.title) and name_of(row.title) not in notified:
                known = await self.previews.of_chat(row.title)
                if row.preview and not any(abbreviates(row.preview, preview.text) for preview in known):
                    preview = MessagePreview(row.title, None, row.preview, row.seen_at)
                    await self.previews.add(self.phone, preview)

    async def _met_at(self) -> float:
        return await self.chats.met_at(self.phone) or self.clock.now()

    async def _listed_chats(self) -> list[ListedChat]:
        return (await ScanState.load(self.database, self.phone)).rows()


def _written_at(notification: Notification, message: NotifiedMessage) -> float | None:
    time_ms = message.time_ms or notification.when_ms
    return time_ms / 1000 if time_ms else None
