"""The rows of the chat list and of search results."""

from gateway.phone.dump import Bounds, Node, Part
from gateway.text.marks import clean
from gateway.whatsapp.screens.ids import Ids
from gateway.whatsapp.screens.model import Row
from gateway.whatsapp.text import first_number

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


def _badge(part: Part, ids: Ids) -> Node | None:
    """By id or else by shape, since a badge that was renamed must not read as nothing new."""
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


def _shows_badge_place(part: Part, title: Node | None, ids: Ids) -> bool:
    line = part.find((*ids.row_second_line, *ids.row_preview, *ids.row_sender, *ids.row_tick))
    if line is None:
        return False
    # The badge is a little shorter than its line, so a sliver of the line can show without it.
    return line.bounds.height > (title.bounds.height if title else 32) // 4


def _tap(row: Bounds, title: Node, time: Node | None, viewport: Bounds) -> Bounds | None:
    """The start of the title's column: the photo lies before it and floating buttons far after."""
    top, bottom = max(row.top, viewport.top), min(row.bottom, viewport.bottom)
    if bottom - top < MIN_TAP_HEIGHT:
        return None
    width = min(title.bounds.width, row.width // 8)
    right_to_left = time is not None and time.bounds.left < title.bounds.left
    left = title.bounds.right - width if right_to_left else title.bounds.left
    return Bounds(left, top, left + width, bottom)
