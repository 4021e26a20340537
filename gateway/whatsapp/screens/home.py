"""WhatsApp's home screen: the chat list, the other tabs and search."""

from collections import Counter

from gateway.phone.dump import Node, Part
from gateway.text.marks import clean
from gateway.whatsapp.screens.ids import Ids
from gateway.whatsapp.screens.model import ChatList, Filter, Other, Row, Search, Tab, TextNode, Viewport
from gateway.whatsapp.screens.rows import read_rows
from gateway.whatsapp.text import first_number


def read_search(app: Part, ids: Ids, package: str, texts: tuple[TextNode, ...]) -> Search | None:
    box = app.find(ids.search_input)
    if box is None or not app.has(ids.search_results, ids.row_title):
        return None
    viewport, rows = _read_list(app, ids, searching=True)
    if rows is None:
        return None
    toolbar = app.find(ids.toolbar)
    buttons = [node for node in toolbar.children if node.widget == "ImageButton"] if toolbar else []
    return Search(
        package=package,
        texts=texts,
        query="" if box.shows_hint else clean(box.text),
        rows=rows,
        viewport=viewport,
        search_input=box.bounds,
        back=buttons[0].bounds if buttons else None,
    )


def read_home(app: Part, ids: Ids, package: str, texts: tuple[TextNode, ...]) -> ChatList | Other | None:
    tab = _chats_tab(app, ids)
    if tab and not tab.selected:
        return Other(package=package, texts=texts, what="tab", chats_tab=tab)
    viewport, rows = _read_list(app, ids, searching=False)
    if rows is None or not (any(row.title is not None for row in rows) or _is_empty(app, ids)):
        return None
    return ChatList(
        package=package,
        texts=texts,
        rows=rows,
        viewport=viewport,
        chats_tab=tab,
        search_bar=app.bounds(ids.search_bar),
        archived_count=first_number(app.text(ids.archive_count) or ""),
        filters=_filters(app, ids),
    )


def _read_list(app: Part, ids: Ids, *, searching: bool) -> tuple[Viewport | None, tuple[Row, ...] | None]:
    # In search, the chat list can still lie under the results.
    listing = app.find((*ids.search_results, *ids.list) if searching else ids.list)
    if listing is None:
        return None, None if app.has(ids.row, ids.row_title) else ()
    bounds = listing.bounds
    header, tabs = app.bounds(ids.header), app.bounds(ids.bottom_tabs)
    if header and header.top <= bounds.top < header.bottom < bounds.bottom:
        bounds = bounds._replace(top=header.bottom)
    if tabs and bounds.top < tabs.top < bounds.bottom:
        bounds = bounds._replace(bottom=tabs.top)
    return Viewport(bounds, listing.flag("scrollable")), read_rows(listing, bounds, ids, searching=searching)


def _is_empty(app: Part, ids: Ids) -> bool:
    """No rows is not enough: the screen must say that it has none, and show nothing shaped like one."""
    if not app.has(ids.no_chats, ids.archive, ids.list_footer):
        return False
    listing = app.find(ids.list)
    furniture = (ids.no_chats, ids.archive, ids.list_footer, ids.banner, ids.filters, ids.search_bar)
    return all(
        part.has(*furniture) or not any(node.text for node in part.nodes)
        for part in (child.part() for child in (listing.children if listing else ()))
    )


def _chats_tab(app: Part, ids: Ids) -> Tab | None:
    """Chats is the first tab that has a label, unless its page shows under another."""
    tabs = [_tab_of(label) for label in app.find_all(ids.tab_label)]
    if not tabs:
        return None
    selected = next((tab for tab in tabs if tab.flag("selected")), None)
    if selected is None:
        # Old versions mark no tab.
        tab, showing = tabs[0], not app.has(ids.other_page)
    else:
        tab = selected if app.has(ids.chats_page) and not app.has(ids.other_page) else tabs[0]
        showing = tab is selected
    return Tab(tab.bounds, showing, first_number(tab.part().text(ids.tab_badge) or tab.description))


def _tab_of(label: Node) -> Node:
    """The outermost node around a label that is still one tab and not the whole bar."""
    tab = label
    while (parent := tab.parent) and not tab.flag("clickable"):
        if tab is not label and sum(child.widget == tab.widget for child in parent.children) > 2:
            break
        if tab.flag("selected") and not parent.flag("selected"):
            break
        tab = parent
    return tab


def _filters(app: Part, ids: Ids) -> tuple[Filter, ...]:
    """Chips are described as "label, count, state". The selected one's state is the odd one out."""
    bar = app.find(ids.filters)
    chips = [chip for chip in bar.children if "," in chip.description] if bar else []
    if bar and not chips:
        labels = [node for node in bar.part().nodes if node.text and not node.text.isdecimal()]
        return tuple(
            Filter(clean(each.text), None, None, each.bounds, each.flag("selected")) for each in labels
        )
    states = [chip.description.rpartition(",")[2] for chip in chips]
    seen = Counter(states)
    filters = []
    for chip, state in zip(chips, states, strict=True):
        label, _, rest = chip.description.partition(",")
        selected = chip.flag("checked") or (len(seen) == 2 < len(chips) and seen[state] == 1)
        filters.append(Filter(label, first_number(rest), selected, chip.bounds))
    return tuple(filters)
