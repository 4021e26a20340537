"""WhatsApp's search, for a chat that is not in sight. The first hit need not be the exact one."""

from gateway.whatsapp.driver.app import BRIEF, App
from gateway.whatsapp.driver.rows import listed, whole_rows
from gateway.whatsapp.records import ListedChat
from gateway.whatsapp.screens.model import Row, Search
from gateway.whatsapp.text import comparable

_MOST_PAGES = 12


async def search_for(app: App, name: str) -> list[ListedChat]:
    """The results that have exactly this name, emoji aside."""
    chats = await app.to_list()
    if not chats.search_bar or any(row.clipped_top for row in chats.rows):
        chats = await app.to_top(chats)
    if not chats.search_bar:
        return []
    await app.tap(chats.search_bar)
    await app.wait_for(Search)
    await app.set_text(app.ids.search_input, name)
    page = await app.watch_for(
        Search, lambda now: comparable(now.query) == comparable(name) and now.rows, BRIEF
    )
    found: list[ListedChat] = []
    sections: list[str | None] = []
    for _ in range(_MOST_PAGES):
        if page is None:
            break
        earlier = set(found)
        for row in _named(page, name):
            sections = sections or [row.section]
            # Further down, the same chat comes again for each of its messages that holds the name.
            is_message_hit = row.section not in (None, sections[0]) and row.time
            if not is_message_hit and listed(row, 0) not in earlier:
                found.append(listed(row, 0))
        # Results come in batches, so even a page that does not scroll is looked at until it stands still.
        after = await app.scroll(page, down=True) if _scrolls(page) else await app.again(page)
        page = after if after.rows != page.rows else None
    return found


async def show_result(app: App, result: ListedChat) -> tuple[Row, Search] | None:
    """Scroll back to a result of the search that is on screen."""
    page = app.screen
    for _ in range(_MOST_PAGES):
        if not isinstance(page, Search):
            break
        if rows := [row for row in whole_rows(page.rows) if listed(row, 0) == result]:
            return rows[0], page
        page = await app.scroll(page, down=False) if _scrolls(page) else None
    return None


def _named(page: Search, name: str) -> list[Row]:
    wanted = comparable(name).casefold()
    return [row for row in whole_rows(page.rows) if comparable(row.title or "").casefold() == wanted]


def _scrolls(page: Search) -> bool:
    return bool(page.viewport and page.viewport.scrollable)
