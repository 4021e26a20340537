"""WhatsApp's own search, for a chat that is not in sight and cannot be opened by its jid."""

import unicodedata
from dataclasses import dataclass

from gateway.text.marks import clean
from gateway.whatsapp.android.app import BRIEF, App, can_scroll
from gateway.whatsapp.android.rows import listed, whole_rows
from gateway.whatsapp.android.screens.model import Row, Search
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.model import ListedChat

_MAX_PAGES = 12
# The Unicode categories of emoji. Unassigned characters (Cn) are emoji newer than this Python.
_EMOJI = ("So", "Sk", "Cn")
_JOINERS = "\u200d\ufe0f"


@dataclass(frozen=True)
class SearchResult:
    title: str
    """With its emoji."""
    row: ListedChat


async def search_for(app: App, name: str) -> list[SearchResult]:
    """The results that have this name, emoji aside."""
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
    found: list[SearchResult] = []
    sections: list[str | None] = []
    for _ in range(_MAX_PAGES):
        if page is None:
            break
        earlier = set(found)
        for row in await _named(app, page, name):
            sections = sections or [row.section]
            # Further down, the same chat comes again for each of its messages that holds the name.
            is_message_hit = row.section not in (None, sections[0]) and row.time and _mentions(row, name)
            if not is_message_hit and _result(row) not in earlier:
                found.append(_result(row))
        # Results come in batches, so we look again until even a page that does not scroll stops changing.
        after = await app.scroll(page, down=True) if can_scroll(page) else await app.again(page)
        page = after if after.rows != page.rows else None
    return found


async def show_result(app: App, result: SearchResult) -> tuple[Row, Search] | None:
    """Scroll back to a result of the search that is on screen."""
    page = app.screen
    for _ in range(_MAX_PAGES):
        if not isinstance(page, Search):
            break
        if rows := [row for row in await _named(app, page, result.title) if _result(row) == result]:
            return rows[0], page
        page = await app.scroll(page, down=False) if can_scroll(page) else None
    return None


async def _named(app: App, page: Search, name: str) -> list[Row]:
    if any(".." in (row.title or "") for row in page.rows):
        page = await app.with_emoji(page)
    return [row for row in whole_rows(page.rows) if _without_emoji(row.title or "") == _without_emoji(name)]


def _mentions(row: Row, name: str) -> bool:
    return bool(row.preview) and _without_emoji(name).partition(" ")[0] in _without_emoji(row.preview or "")


def _without_emoji(name: str) -> str:
    letters = (
        letter for letter in name if unicodedata.category(letter) not in _EMOJI and letter not in _JOINERS
    )
    return comparable("".join(letters)).casefold()


def _result(row: Row) -> SearchResult:
    return SearchResult(clean(row.title or ""), listed(row, 0))
