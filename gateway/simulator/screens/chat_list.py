"""WhatsApp's home screen with its tabs, the archive and search."""

from functools import partial

from agent.language import Text
from gateway.simulator import words
from gateway.simulator.chats import BUSINESS
from gateway.simulator.screens.rows import Item, RowsScreen
from gateway.simulator.screens.task import AppTask
from gateway.simulator.screens.view import (
    NAVIGATION_BAR_TOP,
    STATUS_BAR_BOTTOM,
    TOOLBAR_BOTTOM,
    WIDTH,
    Box,
    ViewNode,
    activity_window,
    band,
    label,
    nest,
)

TABS_TOP = 2063
# The list starts above the toolbar's lower edge, so rows slide under it.
PAGE = band(STATUS_BAR_BOTTOM, TABS_TOP)
HOST = "FrameLayout#root_view LinearLayout#main_container LinearLayout#conversation_list_view_host"
ZERO_WIDTH_SPACE = "\u200b"


class ChatListScreen(RowsScreen):
    tab = words.CHATS

    def draw(self) -> ViewNode:
        toolbar = ViewNode(
            "ViewGroup",
            "toolbar",
            band(STATUS_BAR_BOTTOM, TOOLBAR_BOTTOM),
            ViewNode(
                "LinearLayout",
                "",
                (42, 132, 567, 279),
                ViewNode("ImageView", "toolbar_logo", (42, 185, 567, 240)),
                desc="WhatsApp",
            ),
            self._button("menuitem_overflow", (975, 142, 1080, 268), words.MORE_OPTIONS),
            opaque=True,
        )
        content = ViewNode(
            "FrameLayout",
            "content",
            PAGE,
            nest(
                "FrameLayout#pager_holder ViewGroup#pager",
                PAGE,
                self._chats() if self.tab is words.CHATS else self._other_tab(),
            ),
            ViewNode("LinearLayout", "header", toolbar.box, toolbar),
            None if self._empty else self._button("fab", (891, 1874, 1038, 2021), words.NEW_CHAT),
        )
        return activity_window(nest(HOST, band(STATUS_BAR_BOTTOM, NAVIGATION_BAR_TOP), content, self._tabs()))

    def back(self) -> None:
        if self.tab is words.CHATS:
            super().back()
        else:
            self._choose(words.CHATS)

    def _button(self, name: str, box: Box, phrase: Text) -> ViewNode:
        return ViewNode(
            "ImageButton", name, box, desc=self.say(phrase), tap=lambda: self.detour(self.say(phrase))
        )

    @property
    def _empty(self) -> bool:
        return not any(chat.messages or chat.pinned for chat in self.app.chats)

    def _chats(self) -> ViewNode:
        if self._empty:
            # A new account has no list at all.
            title = label("title", band(1357, 1449), self.say(words.NEW_CHAT))
            welcome = ViewNode("FrameLayout", "conversations_empty_nux_container", band(558, TABS_TOP), title)
            return ViewNode(
                "LinearLayout", "conversation_container", PAGE, self._search_bar(TOOLBAR_BOTTOM), welcome
            )
        items: list[Item] = [(179, self._search_bar)]
        if any(chat.archived for chat in self.app.chats):
            items.append((126, self._archive_header))
        chats = self.recycler("android:id/list", PAGE, TOOLBAR_BOTTOM, items + self.rows(self.app.listed()))
        return ViewNode("LinearLayout", "conversation_container", PAGE, chats)

    def _other_tab(self) -> ViewNode:
        name = "calls_recyclerView" if self.tab is words.CALLS else "updates_list"
        return ViewNode(
            "RecyclerView", name, PAGE, label("header_textview", (42, 311, 1038, 382), self.say(self.tab))
        )

    def _search_bar(self, top: int) -> ViewNode:
        inner = ViewNode(
            "LinearLayout",
            "search_bar_inner_layout",
            (32, top + 11, 1048, top + 137),
            ViewNode("ImageView", "search_icon", (74, top + 21, 179, top + 126)),
            label("search_text", (179, top + 45, 1048, top + 102), self.say(words.SEARCH)),
        )
        return ViewNode(
            "FrameLayout",
            "my_search_bar",
            band(top, top + 158),
            inner,
            tap=lambda: self.task.open(SearchScreen(self.task)),
        )

    def _archive_header(self, top: int) -> ViewNode:
        unread = sum(chat.archived and chat.unread > 0 for chat in self.app.chats)
        return ViewNode(
            "Button",
            "conversations_archive_header",
            band(top, top + 126),
            ViewNode("ImageView", "archived_row_image", (0, top, 189, top + 126)),
            label("archived_row", (189, top, 360, top + 126), self.say(words.ARCHIVED)),
            label("archive_row_counter", (983, top + 35, 1038, top + 90), str(unread)) if unread else None,
            tap=lambda: self.task.open(ArchiveScreen(self.task)),
        )

    def _tabs(self) -> ViewNode:
        order = [words.CHATS, words.UPDATES, words.COMMUNITIES, words.CALLS]
        if self.app.package == BUSINESS:
            order = [words.CHATS, words.CALLS, words.UPDATES, words.TOOLS]
        tabs = (self._tab(tab, position * WIDTH // 4) for position, tab in enumerate(order))
        path = "LinearLayout#bottom_nav_container FrameLayout#bottom_nav ViewGroup"
        return nest(path, band(TABS_TOP, NAVIGATION_BAR_TOP), *tabs)

    def _tab(self, tab: Text, left: int) -> ViewNode:
        name, chosen = self.say(tab), tab is self.tab
        unread = tab is words.CHATS and sum(
            not chat.archived and (chat.unread > 0 or chat.marked_unread) for chat in self.app.chats
        )
        icon, words_box = (left + 51, 2096, left + 219, 2180), (left + 22, 2192, left + 248, 2243)
        text = label(f"navigation_bar_item_{'large' if chosen else 'small'}_label_view", words_box, name)
        node = ViewNode(
            "FrameLayout",
            "",
            (left, TABS_TOP + 1, left + WIDTH // 4, NAVIGATION_BAR_TOP),
            nest(
                "FrameLayout#navigation_bar_item_icon_container ImageView#navigation_bar_item_icon_view", icon
            ),
            ViewNode("ViewGroup", "navigation_bar_item_labels_group", words_box, text),
            desc=self.say(words.TAB_NEWS, tab=name, count=unread) if unread else name,
            tap=None if chosen else partial(self._choose, tab),
        )
        for part in node.walk():
            part.selected = chosen
        return node

    def _choose(self, tab: Text) -> None:
        with self.task.display.change():
            self.tab = tab


class ArchiveScreen(RowsScreen):
    activity = "com.whatsapp.conversationslist.ArchivedConversationsActivity"

    def draw(self) -> ViewNode:
        rows = self.rows(self.app.listed(archived=True))
        chats = self.recycler(
            "android:id/list", band(TOOLBAR_BOTTOM, NAVIGATION_BAR_TOP), TOOLBAR_BOTTOM, rows
        )
        return activity_window(self.titled_toolbar(self.say(words.ARCHIVED)), chats)


class SearchScreen(RowsScreen):
    wants_keyboard = True

    def __init__(self, task: AppTask) -> None:
        super().__init__(task)
        self.query = ""

    def draw(self) -> ViewNode:
        display = self.task.display
        field = ViewNode(
            "EditText",
            "search_input",
            (158, 153, 805, 237),
            text=ZERO_WIDTH_SPACE + self.query,
            content=self.query,
            focused=True,
            tap=display.show_keyboard,
            edit=self._type,
        )
        toolbar = ViewNode(
            "ViewGroup",
            "toolbar",
            (32, 132, 1048, 258),
            ViewNode("ImageButton", "", (32, 132, 158, 258), desc=self.say(words.BACK), tap=self.task.close),
            nest("LinearLayout#search_input_layout LinearLayout#input_layout", (158, 132, 1048, 258), field),
        )
        results = self.recycler("result_list", band(280, display.bottom), 280, self._results())
        path = f"{HOST} LinearLayout#search_fragment_holder LinearLayout#search_fragment"
        return activity_window(nest(path, band(STATUS_BAR_BOTTOM, display.bottom), toolbar, results))

    def _type(self, text: str) -> None:
        with self.task.display.change(new_screen=False):
            self.query, self.scrolled = text.removeprefix(ZERO_WIDTH_SPACE), 0

    def _results(self) -> list[Item]:
        """The most recent chats come first, so an exact match may not be at the top."""
        query = self.query.strip().casefold()
        hits = [
            chat
            for chat in sorted(self.app.chats, key=lambda chat: chat.recency, reverse=True)
            if query and (query in chat.title.casefold() or query.lstrip("+") in (chat.number or ""))
        ]
        items: list[Item] = []
        for heading, has_messages in ((words.CHATS, True), (words.OTHER_CONTACTS, False)):
            if section := [chat for chat in hits if bool(chat.messages) == has_messages]:
                items += [(99, partial(self._heading, heading)), *self.rows(section)]
        return items

    def _heading(self, heading: Text, top: int) -> ViewNode:
        return label("title", band(top + 21, top + 78), self.say(heading))
