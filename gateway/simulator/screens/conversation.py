"""An open chat: its header, its scrolling messages and the box to write in."""

from collections.abc import Callable
from functools import partial

from gateway.simulator import words
from gateway.simulator.chats import AppChat, AppDialog, AppMessage
from gateway.simulator.screens.bubbles import BubbleView
from gateway.simulator.screens.obstacles import InDialog, disappearing_sheet, sheet
from gateway.simulator.screens.task import AppTask, OtherScreen, Screen
from gateway.simulator.screens.view import (
    STATUS_BAR_BOTTOM,
    TOOLBAR_BOTTOM,
    ViewNode,
    activity_window,
    band,
    label,
    nest,
)

FOOTER_HEIGHT, DIVIDER_HEIGHT = 147, 121
# A chat opens with a small part of the last read message above the divider.
ABOVE_DIVIDER = 40
LETTERS_AT_FIRST, LETTERS_PER_READ_MORE = 768, 3072


class ConversationScreen(Screen):
    activity = "com.whatsapp.Conversation"

    def __init__(self, task: AppTask, chat: AppChat) -> None:
        super().__init__(task)
        self.chat = chat
        self._scrolled: int | None = None  # None follows the newest message
        self._first_unread: AppMessage | None = None
        self._unread = 0
        self._seek_divider = False
        self._letters_shown: dict[AppMessage, int] = {}
        self._surprise = task.surprises.get(chat)
        self._explains_disappearing = chat.disappearing and task.explains_disappearing
        self.distance_to_end = 0

    def resume(self) -> AppChat | None:
        chat = self.chat
        if self._surprise == "nothing":
            self.task.stack.remove(self)
        if self._surprise in ("nothing", "dialog"):
            return None
        incoming = (
            [m for m in chat.messages if m.direction == "in" and m.kind != "notice"] if chat.unread else []
        )
        if unread := incoming[-chat.unread :]:
            self._first_unread, self._unread, self._seek_divider = unread[0], len(unread), True
        self.app.mark_read(chat)
        return chat

    def back(self) -> None:
        if self._explains_disappearing or self._surprise == "sheet":
            self._close_sheet()
        else:
            super().back()

    def _close_sheet(self) -> None:
        with self.task.display.change():
            if self._explains_disappearing:
                self._explains_disappearing = False
            else:
                self._surprise = None

    def _accept_disappearing(self) -> None:
        self.task.explains_disappearing = False
        self._close_sheet()

    def draw(self) -> ViewNode:
        if self._explains_disappearing:
            return disappearing_sheet(self, self._accept_disappearing)
        match self._surprise:
            case "sheet":
                return sheet("title", self.app.name, "button_primary", self._close_sheet)
            case "dialog":
                return InDialog(self.task, AppDialog(self.app.name, self.chat.title)).draw()
            case "unknown_screen":
                return OtherScreen(self.task, self.chat.title).draw()
        return self._draw_chat()

    def _draw_chat(self) -> ViewNode:
        bottom = self.task.display.bottom
        footer_top = bottom - FOOTER_HEIGHT
        messages = self._messages(footer_top)
        jump = ViewNode(
            "ImageButton",
            "scroll_bottom",
            (954, footer_top - 126, 1059, footer_top - 21),
            tap=self._follow_newest,
        )
        body = nest(
            "ViewGroup#coordinator RelativeLayout#conversation_layout",
            band(TOOLBAR_BOTTOM, bottom),
            ViewNode(
                "FrameLayout", "content", messages.box, messages, None if self._scrolled is None else jump
            ),
            ViewNode("FrameLayout", "footer", band(footer_top, bottom), self._footer(footer_top)),
        )
        path = "FrameLayout#root LinearLayout#conversation_root_layout"
        return activity_window(nest(path, band(STATUS_BAR_BOTTOM, bottom), self._toolbar(), body))

    def _toolbar(self) -> ViewNode:
        members = (
            sorted({message.sender for message in self.chat.messages if message.sender})
            if self.chat.group
            else []
        )
        subtitle = label(
            "conversation_contact_status", (263, 212, 721, 255), ", ".join([*members, self.say(words.YOU)])
        )
        home = ViewNode(
            "Button",
            "whatsapp_toolbar_home",
            (0, 142, 126, 268),
            desc=self.say(words.BACK),
            tap=self.task.close,
        )
        contact = ViewNode(
            "LinearLayout",
            "conversation_contact",
            (252, 132, 721, 279),
            label("conversation_contact_name", (263, 151, 721, 212), self.chat.title),
            subtitle if self.chat.group else None,
            tap=lambda: self.detour(self.chat.title),
        )
        call, more = self.say(words.VOICE_CALL), self.say(words.MORE_OPTIONS)
        return nest(
            "FrameLayout#search_fragment_and_toolbar_holder ViewGroup#toolbar",
            band(STATUS_BAR_BOTTOM, TOOLBAR_BOTTOM),
            ViewNode(
                "RelativeLayout",
                "custom_view",
                (0, 132, 721, 279),
                ViewNode("LinearLayout", "back", (0, 142, 252, 268), home),
                contact,
            ),
            ViewNode("ImageButton", "", (848, 142, 975, 268), desc=call, tap=lambda: self.detour(call)),
            ViewNode(
                "ImageView",
                "menuitem_overflow",
                (975, 142, 1080, 268),
                desc=more,
                tap=lambda: self.detour(more),
            ),
        )

    def _messages(self, bottom: int) -> ViewNode:
        rows: list[tuple[int, int, Callable[[int], ViewNode]]] = []
        length = 11
        for bubble in self._bubbles():
            if bubble.message is self._first_unread:
                if self._seek_divider:
                    self._scrolled, self._seek_divider = max(0, length - ABOVE_DIVIDER), False
                rows.append((length, DIVIDER_HEIGHT, self._divider))
                length += DIVIDER_HEIGHT
            rows.append((length, bubble.height, bubble.draw))
            length += rows[-1][1]
        furthest = max(0, length - (bottom - TOOLBAR_BOTTOM))
        if self._scrolled is not None and self._scrolled >= furthest:
            self._scrolled = None
        scrolled = furthest if self._scrolled is None else self._scrolled
        self.distance_to_end = furthest - scrolled
        shift = TOOLBAR_BOTTOM - scrolled
        visible = (
            draw(top + shift) for top, height, draw in rows if TOOLBAR_BOTTOM - height < top + shift < bottom
        )
        scroll = partial(self._scroll, scrolled, furthest) if furthest else None
        return ViewNode("ListView", "android:id/list", band(TOOLBAR_BOTTOM, bottom), *visible, scroll=scroll)

    def _bubbles(self) -> list[BubbleView]:
        now, messages = self.app.moment(), self.chat.messages
        encrypted = AppMessage(
            "in", self.say(words.ENCRYPTED), messages[0].at if messages else now.timestamp(), "notice"
        )
        bubbles, last_date, last_sender = [], None, None
        for message in (encrypted, *messages):
            moment = self.app.moment(message.at)
            day = words.day(moment, now, self.app.language) if moment.date() != last_date else None
            starts_run = bool(day) or message.sender != last_sender
            letters = self._letters_shown.get(message, LETTERS_AT_FIRST)
            bubbles.append(BubbleView(self, self.chat, message, day, starts_run, letters, self._read_more))
            last_date, last_sender = moment.date(), None if message.kind == "notice" else message.sender
        return bubbles

    def _divider(self, top: int) -> ViewNode:
        text = self.say(words.ONE_UNREAD if self._unread == 1 else words.UNREAD_DIVIDER, count=self._unread)
        return ViewNode(
            "LinearLayout",
            "",
            band(top, top + DIVIDER_HEIGHT),
            label("unread_divider_tv", (342, top + 17, 737, top + 104), text),
        )

    def _footer(self, top: int) -> ViewNode:
        box = band(top, top + FOOTER_HEIGHT)
        if self.app.restricted or self.chat.read_only:
            notice = label(
                "read_only_chat_info",
                box,
                self.say(words.RESTRICTED if self.app.restricted else words.ADMINS_ONLY),
            )
            return nest(
                "LinearLayout#read_only_chat_info_container LinearLayout#read_only_chat_info_content",
                box,
                notice,
            )
        display, draft = self.task.display, self.chat.draft
        entry = ViewNode(
            "EditText",
            "entry",
            (127, top + 29, 681, top + 114),
            text=draft or self.say(words.PLACEHOLDER),
            content=draft,
            focused=True,
            tap=display.show_keyboard,
            edit=self._type,
        )
        spot = (945, top + 12, 1068, top + 135)
        if draft.strip():
            button = ViewNode("ImageButton", "send", spot, desc=self.say(words.SEND), tap=self._send)
        else:
            button = ViewNode(
                "ImageButton", "voice_note_btn", spot, desc=self.say(words.KINDS["voice"]), opaque=True
            )
        return nest(
            "LinearLayout#emoji_popup_anchor RelativeLayout#edit_layout",
            box,
            nest(
                "FrameLayout#text_entry_layout LinearLayout#input_layout LinearLayout#input_layout_content",
                (11, top + 9, 934, top + 136),
                entry,
            ),
            nest(
                "RelativeLayout#conversation_entry_action_button FrameLayout#send_container",
                spot,
                button,
            ),
        )

    def _scroll(self, scrolled: int, furthest: int, distance: int) -> None:
        self._scrolled = max(0, scrolled + distance) if scrolled + distance < furthest else None

    def _follow_newest(self) -> None:
        with self.task.display.change(new_screen=False):
            self._scrolled = None

    def _read_more(self, message: AppMessage) -> None:
        with self.task.display.change(new_screen=False):
            self._letters_shown[message] = (
                self._letters_shown.get(message, LETTERS_AT_FIRST) + LETTERS_PER_READ_MORE
            )

    def _type(self, text: str) -> None:
        if not self.task.faults.swallow_text:
            with self.task.display.change(new_screen=False):
                self.chat.draft = text

    def _send(self) -> None:
        with self.task.display.change(new_screen=False):
            self.app.send_draft(self.chat, "pending" if self.task.faults.stuck_pending else "delivered")
            self._scrolled = None
