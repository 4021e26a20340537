"""A walk through WhatsApp's chat list, search and one chat, looking for each id that a round relies on."""

import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from agent.language import Sentence
from agent.system.home import Home
from gateway.doctor.behaviour import REPORT_IT
from gateway.doctor.file_test import LIFETIME_SECONDS, FileTest
from gateway.doctor.findings import Finding, public_finding
from gateway.phone.dump import UnreadableDump, all_of, dotted, read_windows, short_id
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.app import BRIEF, App, can_scroll, drag_distance
from gateway.whatsapp.android.opening import OpenChat, Opener
from gateway.whatsapp.android.rows import listed, whole_rows
from gateway.whatsapp.android.screens.ids import Ids
from gateway.whatsapp.android.screens.model import ChatList, Row, Search
from gateway.whatsapp.android.screens.read import own_ids_path
from gateway.whatsapp.android.sending import ScreenSender, mark_sent
from gateway.whatsapp.android.storing import ChatRecords
from gateway.whatsapp.comparing import abbreviates
from gateway.whatsapp.model import OrderedBy, SendState, SendStep
from gateway.whatsapp.store.phones import ScanState
from gateway.whatsapp.store.store import WhatsAppStore

# The roles of the ids on each screen. "a|b" means that the screen shows one of the two.
ON_CHAT_LIST = ("list", "row", "row_title", "row_time", "row_preview")
IN_SEARCH = ("search_input", "toolbar")
IN_CHAT = ("title", "list", "back", "compose_box|read_only", "voice_button|send_button|read_only", "time")
# A round needs these too, but WhatsApp draws them only in certain situations.
_OCCASIONAL = ("send_button", "row_badge", "row_muted", "unread_divider", "sender", "quote")

_MAX_PAGES = 15
_OWN_CHAT = re.compile(r"\((you|tú|você|eu)\)$", re.IGNORECASE)
_WRITE_TO_YOURSELF = Sentence(
    "In WhatsApp, start a new chat with yourself and send it a word. Then run this again."
)


def missing_roles(xml: str, package: str, ids: Ids, roles: Sequence[str]) -> list[str]:
    windows = [window for window in read_windows(xml, {}) if window.package == package]
    screen = all_of(windows)
    choices = [role.split("|") for role in roles]
    return [names[0] for names in choices if not screen.has(*(getattr(ids, name) for name in names))]


@dataclass
class ScreenChecks:
    app: App
    home: Home
    store: WhatsAppStore
    phone: str
    notifications: Sequence[Notification]
    findings: list[Finding]

    def __post_init__(self) -> None:
        self._unseen = list(_OCCASIONAL)

    async def run(self, send_test: bool, number: str) -> None:
        if not (page := await self._check_list()):
            return
        self.findings.append(await self._check_one_text(page))
        await self._check_search(page)
        page = await self.app.again(await self.app.to_list())
        for pages_left in reversed(range(_MAX_PAGES)):
            read = [row for row in whole_rows(page.rows) if row.unread == 0 and not self._is_notified(row)]
            own = [row for row in read if _is_own_chat(row.title or "") and not row.group]
            # A tick means that the owner wrote last. That holds even if badges have lost their id.
            rows = [*own, *(row for row in read if row.has_tick)]
            if (own if send_test else rows) or not (pages_left and can_scroll(page)):
                break
            above, page = page, await self.app.scroll(page, down=True)
            if page.rows == above.rows:
                break
        opened = await self._check_chat(rows[0], page, number, own=bool(own) and send_test) if rows else None
        if not rows:
            unchecked = Sentence("Not checked: no recent chat ends with a message of yours")
            self.findings.append(public_finding("chat", "warn", unchecked, _WRITE_TO_YOURSELF))
        if send_test and not own:
            absent = Sentence('Nothing was sent: your "Message yourself" chat was not found in the list')
            self.findings.append(public_finding("send test", "fail", absent, _WRITE_TO_YOURSELF))
        if opened:
            await self.app.to_list()

    async def _check_list(self) -> ChatList | None:
        app = self.app
        try:
            await app.launch()
            page = await app.to_top(await app.to_list())
        except PhoneFailure as failure:
            if failure.trouble is not FailureCode.UNREADABLE or not (
                missing := await self._missing(ON_CHAT_LIST)
            ):
                raise
            self._report("chat list", missing)
            return None
        missing = await self._missing(ON_CHAT_LIST) if page.rows else []
        if any(row.unread or self._is_notified(row) for row in whole_rows(page.rows)):
            missing += await self._missing(["row_badge"])
        return page if self._report("chat list", missing) else None

    async def _check_one_text(self, page: ChatList) -> Finding:
        """A dump has dots for emoji, so a round asks for such a text by its id and its place."""
        titles = [node for node in page.texts if short_id(node.resource_id) in self.app.ids.row_title]
        others = [node for node in titles if node.text != titles[0].text]
        if not others:
            return public_finding(
                "single text", "skip", Sentence("Not checked: the list has fewer than two chats")
            )
        text = await self.app.session.true_text(others[-1].resource_id, others[-1].instance)
        if text is not None and dotted(text) == others[-1].text:
            return public_finding("single text", "ok", Sentence("One name was read by its place (getText)"))
        remedy = Sentence(
            "Run this again, in case the list moved. If it stays: {report_it}", report_it=REPORT_IT
        )
        return public_finding(
            "single text", "warn", Sentence("A name was not found by its place (getText)"), remedy
        )

    async def _check_search(self, page: ChatList) -> None:
        if not page.search_bar:
            self._report("search", ["search_bar"])
            return
        await self.app.tap(page.search_bar)
        is_known = await self.app.watch_for(Search, pauses=BRIEF)
        missing = await self._missing(IN_SEARCH) or ([] if is_known else ["search_results"])
        if not self._report("search", missing):
            # The first may only close the keyboard.
            for _ in range(2):
                await self.app.session.back()
                if await self.app.watch_for(ChatList, pauses=BRIEF):
                    break

    async def _check_chat(self, row: Row, page: ChatList, number: str, *, own: bool) -> OpenChat | None:
        """Open the chat as a round does, so that a message that arrives right now is stored."""
        app, store = self.app, self.store
        scan_state = await ScanState.load(store.database, self.phone)
        records = ChatRecords(self.phone, store.chats, store.outbox, mark_sent)
        opener = Opener(app, scan_state, records, self.notifications)
        opened = await opener.tap(row, page)
        missing = await self._missing(IN_CHAT)
        if opened and (bubbles := opened.page.messages):
            missing += ["message_text"] if bubbles[-1].kind == "unknown" and bubbles[-1].text else []
            missing += await self._missing(["tick"]) if row.has_tick else []
        if not (opened or missing):
            raise PhoneFailure(
                FailureCode.UNREADABLE, Sentence("A chat did not open on a screen that can be read")
            )
        if self._report("chat", missing) and opened:
            if own:
                self.findings.append(text_test := await self._send_test(opened, opener))
                own = text_test.status == "ok"
                opened = await opener.read_again(opened, await app.again(opened.page))
            self.findings.append(await self._check_jump(opened, opener))
            if own:
                opened = await opener.read_again(opened, await app.again(opened.page))
                self.findings.append(await FileTest(app, opener, records, scan_state).run(opened, number))
        return opened

    async def _check_jump(self, opened: OpenChat, opener: Opener) -> Finding:
        """The button that jumps to a chat's end is drawn only after scrolling up."""
        check, page = "jump to end", opened.page
        if page.viewport.scrollable:
            page = await self.app.scroll_back(page, drag_distance(page.viewport.bounds))
        if page.messages == opened.page.messages:
            return public_finding(
                check, "skip", Sentence("Not checked: the chat that was opened fits on the screen")
            )
        page = await self.app.watch_chat(page, lambda now: now.scroll_to_bottom)
        if not page.scroll_to_bottom:
            # No drag back: past the end of a group it would start a voice chat.
            absent = Sentence("No {id} button came up after one scroll", id=self.app.ids.scroll_to_bottom[0])
            return public_finding(check, "warn", absent, REPORT_IT)
        await opener.read_again(opened, page)
        return public_finding(check, "ok", Sentence("The button is there"))

    async def _send_test(self, opened: OpenChat, opener: Opener) -> Finding:
        page, outbox = opened.page, self.store.outbox
        # The list can move under a tap, and anyone can end a name with "(You)".
        if (
            not _is_own_chat(page.title)
            or page.group
            or any(each.direction == "in" for each in page.messages)
        ):
            other = Sentence("Nothing was sent: the chat that opened is not your own")
            return public_finding("send test", "fail", other, _WRITE_TO_YOURSELF)
        mark = secrets.token_hex(3)
        send = await outbox.queue(
            opened.chat,
            f"Deskhand test {mark}: ¿ñ, ç? ✅ 🤖",
            key=f"doctor:{mark}",
            ordered_by=OrderedBy.OWNER,
            after_message=None,
            lifetime=LIFETIME_SECONDS,
        )
        try:
            await ScreenSender(self.app, opener, outbox).send(send, opened)
        finally:
            if (send := await outbox.get(send.id)).step is SendStep.WAITING:
                await outbox.finish(send, SendState.EXPIRED)
        if self.app.renamed:
            return self._renamed("send test", [self.app.renamed])
        if send.state in (SendState.SENT, SendState.PENDING):
            self._unseen = [role for role in self._unseen if role != "send_button"]
        if send.state is SendState.SENT:
            return Finding(
                "send test", "ok", Sentence("Sent to your own chat, and read back: {text}", text=send.text)
            )
        if send.state is SendState.PENDING:
            return public_finding(
                "send test",
                "warn",
                Sentence("It is in the chat, with no tick"),
                Sentence("Check the phone's network."),
            )
        outcome = Sentence("Not read back: {cause}", cause=send.obstacle or send.state)
        return public_finding(
            "send test", "fail", outcome, Sentence("Look at that chat, clear any draft, and run this again.")
        )

    def _is_notified(self, row: Row) -> bool:
        return any(abbreviates(listed(row, 0).title, each.title) for each in self.notifications)

    async def _missing(self, roles: Sequence[str]) -> list[str]:
        xml = await self.app.session.dump(checking_for_owner=True)
        with suppress(UnreadableDump):
            self._unseen = missing_roles(xml, self.app.package, self.app.ids, self._unseen)
            return missing_roles(xml, self.app.package, self.app.ids, roles)
        raise PhoneFailure(FailureCode.UNREADABLE, Sentence("The phone gave an empty or broken screen"))

    def not_checked(self) -> Finding:
        unseen = "".join(f"{role}, " for role in self._unseen)
        detail = Sentence("Not on these screens: {unseen}the ids of media and dialogs", unseen=unseen)
        if "send_button" in self._unseen:
            return public_finding(
                "not checked", "skip", detail, Sentence("To prove sending: deskhand doctor --send-test")
            )
        return public_finding("not checked", "skip", detail)

    def _report(self, screen: str, missing: list[str]) -> bool:
        self.findings.append(
            self._renamed(screen, missing) if missing else public_finding(screen, "ok", Sentence("Ids found"))
        )
        return not missing

    def _renamed(self, check: str, roles: list[str]) -> Finding:
        ids = ", ".join(f"{role} ({getattr(self.app.ids, role)[0]})" for role in roles)
        remedy = Sentence(
            "Upgrade Deskhand, or find the new ids in a `deskhand phone capture` and put "
            '{{"{role}": "NEW_ID"}} in {path}',
            role=roles[0],
            path=own_ids_path(self.home),
        )
        return public_finding(check, "fail", Sentence("Ids not found: {ids}", ids=ids), remedy)


def _is_own_chat(title: str) -> bool:
    return bool(_OWN_CHAT.search(clean(title)))
