"""Reading a hierarchy dump as a screen, by its structure and by the built-in ids or the owner's own."""

from collections import Counter
from pathlib import Path
from typing import get_args

from agent.config.file import read_json_object
from agent.system.errors import DeskhandError
from agent.system.home import Home
from gateway.phone.dump import (
    SYSTEM_PACKAGES,
    Bounds,
    Names,
    Node,
    NodeGroup,
    TrueTexts,
    all_of,
    read_windows,
)
from gateway.text.marks import clean
from gateway.whatsapp.android.screens.chat import read_conversation
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS, PACKAGES, Ids, with_overrides
from gateway.whatsapp.android.screens.model import (
    Blocker,
    BlockerReason,
    ChatList,
    Dialog,
    Filter,
    Lock,
    Other,
    Row,
    Screen,
    Search,
    Tab,
    TextNode,
    Viewport,
)
from gateway.whatsapp.comparing import first_number


def own_ids_path(home: Home) -> Path:
    return home.root / "whatsapp-ids.json"


def read_own_ids(home: Home) -> Ids:
    """The built-in table, with the owner's ids tried first."""
    path = own_ids_path(home)
    overrides = read_json_object(path)
    try:
        return with_overrides(overrides)
    except DeskhandError as error:
        raise DeskhandError(f"{path}: {error}") from None


def read_screen(
    xml: str, ids: Ids = DEFAULT_IDS, *, package: str | None = None, true_texts: TrueTexts | None = None
) -> Screen:
    """Raises UnreadableDump.

    `package` narrows the reading to one of the two apps. `true_texts` gives, for a full resource id, the
    texts of all its instances as the phone holds them, to put back the emoji that the dump turned to dots.
    """
    windows = read_windows(xml, true_texts or {})
    system = all_of([window for window in windows if window.package in SYSTEM_PACKAGES])
    if marker := system.find((*ids.lock, *ids.pin_entry)):
        return Lock(package=marker.package, texts=(), pin_entry=system.bounds(ids.pin_entry))
    if marker := system.find(ids.shade):
        return Other(package=marker.package, texts=(), what="shade")
    wanted = (package,) if package else PACKAGES
    ours = [window for window in windows if window.package in wanted]
    for window in windows:
        # Android's own prompts cover WhatsApp. The dialog of another app in a split screen does not.
        if window in ours or window.package == "android" or window.package.endswith("permissioncontroller"):
            part = window.part()
            if part.has(ids.dialog) and not part.has(ids.disappearing_notice):
                return _dialog(part, ids, window.package)
    if not ours:
        if any(node.id.startswith("keyguard_") and node.id not in ids.not_lock for node in system.nodes):
            return Lock(package=system.nodes[0].package, texts=(), pin_entry=None)
        largest = max(windows, key=lambda window: window.bounds.width * window.bounds.height)
        return Other(package=largest.package, texts=(), what="foreign")
    return _read_app([window for window in ours if window.package == ours[0].package], ids)


def shows_banner(xml: str, ids: Ids) -> bool:
    """Whether a notification is on screen. Over an app, it is a heads-up banner. Raises UnreadableDump."""
    if not any(name in xml for name in ids.heads_up):
        return False
    windows = read_windows(xml, {})
    return all_of(window for window in windows if window.package in SYSTEM_PACKAGES).has(ids.heads_up)


def dotted_nodes(screen: Screen) -> list[TextNode]:
    """The texts that may have lost emoji."""
    return [node for node in screen.texts if ".." in node.text]


def _read_app(windows: list[Node], ids: Ids) -> Screen:
    app, package = all_of(windows), windows[0].package
    texts = _texts(app)
    for reason in get_args(BlockerReason):
        if marker := app.find(getattr(ids, reason)):
            dismiss = app.bounds(ids.harmless_button)
            return Blocker(package=package, texts=texts, reason=reason, marker=marker.id, dismiss=dismiss)
    if any(_is_menu(window.part(), ids) for window in windows):
        return Other(package=package, texts=texts, what="menu")
    if app.has(ids.picker) and not app.has(ids.row_title, ids.title, ids.chats_page, ids.search_results):
        return Other(package=package, texts=texts, what="picker")
    return (
        read_conversation(app, ids, package, texts)
        or read_search(app, ids, package, texts)
        or read_home(app, ids, package, texts)
        or Other(package=package, texts=texts, what="unrecognised")
    )


def _dialog(part: NodeGroup, ids: Ids, package: str) -> Dialog:
    """A dialog with its own layout has its own ids, such as non_wa_invite_dialog_title."""
    worded = [node for node in part.nodes if node.text]

    def text_of(names: Names, ending: str) -> str | None:
        return part.text(names) or next((node.text for node in worded if node.id.endswith(ending)), None)

    buttons = [node for node in worded if node.id in ids.dialog_button or node.widget.endswith("Button")]
    return Dialog(
        package=package,
        texts=_texts(part),
        title=text_of(ids.dialog_title, "_title"),
        message=text_of(ids.dialog_message, "_message"),
        buttons={button.id or button.text: button.text for button in buttons},
    )


def _is_menu(window: NodeGroup, ids: Ids) -> bool:
    shown = [node for node in window.nodes if node.text]
    listed = any(node.widget == "ListView" and not node.id for node in window.nodes)
    return listed and bool(shown) and all(node.id in ids.menu_item for node in shown)


def _texts(part: NodeGroup) -> tuple[TextNode, ...]:
    return tuple(
        TextNode(node.resource_id, node.instance, node.text, node.bounds)
        for node in part.nodes
        if node.text and node.resource_id
    )


def read_search(app: NodeGroup, ids: Ids, package: str, texts: tuple[TextNode, ...]) -> Search | None:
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


def read_home(app: NodeGroup, ids: Ids, package: str, texts: tuple[TextNode, ...]) -> ChatList | Other | None:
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


def _read_list(
    app: NodeGroup, ids: Ids, *, searching: bool
) -> tuple[Viewport | None, tuple[Row, ...] | None]:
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


def _is_empty(app: NodeGroup, ids: Ids) -> bool:
    """Whether there are no chats. The screen must say so, and must show nothing shaped like a row."""
    if not app.has(ids.no_chats, ids.archive, ids.list_footer):
        return False
    listing = app.find(ids.list)
    furniture = (ids.no_chats, ids.archive, ids.list_footer, ids.banner, ids.filters, ids.search_bar)
    return all(
        part.has(*furniture) or not any(node.text for node in part.nodes)
        for part in (child.part() for child in (listing.children if listing else ()))
    )


def _chats_tab(app: NodeGroup, ids: Ids) -> Tab | None:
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


def _filters(app: NodeGroup, ids: Ids) -> tuple[Filter, ...]:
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


MIN_TAP_HEIGHT = 24


def read_rows(listing: Node, viewport: Bounds, ids: Ids, *, searching: bool) -> tuple[Row, ...] | None:
    """None when the rows' ids are not the ones in the table."""
    part = listing.part()
    nodes = part.find_all(ids.row)
    inner = [
        node for node in nodes if viewport.top < node.bounds.top and node.bounds.bottom < viewport.bottom
    ]
    whole_height = min((node.bounds.height for node in inner), default=None)
    rows, section = [], None
    for node in part.nodes:
        if searching and node.id in ids.search_section:
            section = node.text
        elif node.id in ids.row:
            short = whole_height is None or node.bounds.height < whole_height
            rows.append(_read_row(node, viewport, ids, section, short=short, searching=searching))
    titled = [row for row in rows if row.title is not None]
    if len(titled) < len(part.find_all(ids.row_title)) or (inner and not titled):
        return None
    return tuple(rows)


def _read_row(
    node: Node, viewport: Bounds, ids: Ids, section: str | None, *, short: bool, searching: bool
) -> Row:
    part, bounds = node.part(), node.bounds
    title, time, badge = part.find(ids.row_title), part.find(ids.row_time), _badge(part, ids)
    clipped_top = bounds.top < viewport.top or (bounds.top == viewport.top and short)
    clipped_bottom = bounds.bottom > viewport.bottom or (bounds.bottom == viewport.bottom and short)
    known = badge is not None or not (clipped_top or clipped_bottom) or _shows_badge_place(part, title, ids)
    count = first_number(f"{badge.text} {badge.description}") if badge else None
    sender = (part.text(ids.row_sender) or "").rstrip(":： \u00a0") or None
    # A contact among search results has its number's label ("Mobile") where a chat has its time.
    timed = time and (not searching or time.description or first_number(time.text) is not None)
    return Row(
        title=title.text if title else None,
        unread=(count or int(badge is not None)) if known else None,
        marked_unread=badge is not None and not count,
        preview=part.text(ids.row_preview),
        preview_sender=sender,
        time=time.text if time and timed else None,
        has_tick=part.has(ids.row_tick) if known else None,
        muted=part.has(ids.row_muted) if known else None,
        pinned=part.has(ids.row_pinned) if known else None,
        group=True if sender else None,
        section=section,
        archived=part.has(ids.row_archived),
        clipped=title is None or not known,
        clipped_top=clipped_top,
        clipped_bottom=clipped_bottom,
        bounds=bounds,
        tap=_tap(bounds, title, time, viewport) if title else None,
    )


def _badge(part: NodeGroup, ids: Ids) -> Node | None:
    """Find the badge by its id or else by its shape, so that a changed id does not hide new messages."""
    named = (*ids.row_title, *ids.row_time, *ids.row_preview, *ids.row_sender)
    return part.find(ids.row_badge) or next(
        (
            node
            for node in part.nodes
            if node.widget in ("TextView", "View")
            and node.id not in named
            and (not node.text or clean(node.text).isdecimal())
            and first_number(node.description)
        ),
        None,
    )


def _shows_badge_place(part: NodeGroup, title: Node | None, ids: Ids) -> bool:
    line = part.find((*ids.row_second_line, *ids.row_preview, *ids.row_sender, *ids.row_tick))
    if line is None:
        return False
    # The badge is a little shorter than its line, so a thin strip of the line can show without it.
    return line.bounds.height > (title.bounds.height if title else 32) // 4


def _tap(row: Bounds, title: Node, time: Node | None, viewport: Bounds) -> Bounds | None:
    """Where to tap a row: the start of its title, away from the photo and the floating buttons."""
    top, bottom = max(row.top, viewport.top), min(row.bottom, viewport.bottom)
    if bottom - top < MIN_TAP_HEIGHT:
        return None
    width = min(title.bounds.width, row.width // 8)
    right_to_left = time is not None and time.bounds.left < title.bounds.left
    left = title.bounds.right - width if right_to_left else title.bounds.left
    return Bounds(left, top, left + width, bottom)
