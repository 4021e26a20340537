"""A scrolling list of chat rows, as the chat list, the archive and search results all draw it."""

from collections.abc import Callable
from functools import partial

from gateway.simulator import words
from gateway.simulator.chats import AppChat
from gateway.simulator.screens.conversation import ConversationScreen
from gateway.simulator.screens.task import AppTask, Screen
from gateway.simulator.screens.view import Box, ViewNode, band, label, nest

ROW_HEIGHT = 201
PREVIEW_LENGTH = 128
LEFT, RIGHT = 189, 1038

Item = tuple[int, Callable[[int], ViewNode]]
"""A height, and how to draw the item with its top at a given y."""


class RowsScreen(Screen):
    def __init__(self, task: AppTask) -> None:
        super().__init__(task)
        self.scrolled = 0

    def recycler(self, name: str, box: Box, first_top: int, items: list[Item]) -> ViewNode:
        furthest = max(0, first_top + sum(height for height, _ in items) - box[3])
        self.scrolled = min(self.scrolled, furthest)

        def scroll(distance: int) -> None:
            self.scrolled = max(0, min(self.scrolled + distance, furthest))

        top, visible = first_top - self.scrolled, []
        for height, draw in items:
            if box[1] - height < top < box[3]:
                visible.append(draw(top))
            top += height
        return ViewNode("RecyclerView", name, box, *visible, scroll=scroll if furthest else None)

    def rows(self, chats: list[AppChat]) -> list[Item]:
        return [(ROW_HEIGHT, partial(self._row, chat)) for chat in chats]

    def _row(self, chat: AppChat, top: int) -> ViewNode:
        photo = ViewNode(
            "ImageView",
            "contact_photo",
            (26, top + 32, 162, top + 168),
            desc=self.say(words.PICTURE, title=chat.title),
            tap=lambda: self.detour(chat.title),
        )
        date = self._date(chat)
        header = ViewNode(
            "LinearLayout",
            "conversations_row_header",
            (LEFT, top + 40, RIGHT, top + 97),
            label(
                "conversations_row_contact_name",
                (LEFT, top + 40, min(LEFT + 23 * len(chat.title), 880), top + 97),
                chat.title,
            ),
            label("conversations_row_date", (891, top + 47, RIGHT, top + 90), date, date),
        )
        return ViewNode(
            "LinearLayout",
            "contact_row_container",
            band(top, top + ROW_HEIGHT),
            nest(
                "FrameLayout#row_addon_start FrameLayout#contact_selector",
                (0, top + 11, LEFT, top + 190),
                photo,
            ),
            ViewNode(
                "LinearLayout",
                "row_content",
                (LEFT, top + 40, RIGHT, top + 160),
                header,
                self._bottom_row(chat, top + 102),
            ),
            tap=lambda: self.task.open(ConversationScreen(self.task, chat)),
        )

    def _date(self, chat: AppChat) -> str:
        if not chat.messages:
            return self.say(words.MOBILE)
        moment, now = self.app.moment(chat.recency[0]), self.app.moment()
        if moment.date() == now.date():
            return words.time_of_day(moment, self.app.language)
        return words.day(moment, now, self.app.language)

    def _bottom_row(self, chat: AppChat, top: int) -> ViewNode:
        right, marks = RIGHT, list[ViewNode]()
        for widget, name, desc in self._marks(chat):
            marks.insert(0, ViewNode(widget, name, (right - 53, top + 2, right, top + 55), desc=desc))
            right -= 64
        left, before = LEFT, []
        prefixes, preview = self._preview(chat)
        for name, text in prefixes:
            box = (left, top, left + (min(17 * len(text), 300) or 47), top + 58)
            before.append(ViewNode("TextView" if text else "ImageView", name, box, text=text))
            left = box[2] + 9
        snippet = label("single_msg_tv", (left, top, right, top + 58), preview[:PREVIEW_LENGTH])
        return ViewNode("LinearLayout", "bottom_row", (LEFT, top, RIGHT, top + 58), *before, snippet, *marks)

    def _marks(self, chat: AppChat) -> list[tuple[str, str, str]]:
        """The icons at the row's end, from the right."""
        marks = []
        if chat.unread or chat.marked_unread:
            phrase = {0: words.UNREAD_MARK, 1: words.ONE_UNREAD}.get(chat.unread, words.UNREAD_BADGE)
            marks.append(("View", "conversations_row_message_count", self.say(phrase, count=chat.unread)))
        if chat.pinned:
            marks.append(("ImageView", "pin_indicator", self.say(words.PINNED)))
        if chat.muted:
            marks.append(("ImageView", "mute_indicator", self.say(words.MUTED)))
        return marks

    def _preview(self, chat: AppChat) -> tuple[list[tuple[str, str]], str]:
        """The icons and labels before the preview, and its text."""
        if chat.draft and not chat.unread:
            return [("msg_from_tv", self.say(words.DRAFT))], chat.draft
        if target := chat.reacted_to:
            return [], self.say(words.REACTED, emoji=target.reaction, text=self.app.summary(target))
        if not chat.messages:
            return [], ""
        last, prefixes = chat.messages[-1], []
        if last.direction == "out" and last.kind != "deleted":
            prefixes.append(("status_indicator", ""))
        if chat.group and last.kind != "notice":
            prefixes.append(("msg_from_tv", f"{last.sender or self.say(words.YOU)}: "))
        if last.kind not in ("text", "notice"):
            prefixes.append(("message_type_indicator", ""))
        return prefixes, self.app.summary(last)
