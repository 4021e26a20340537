"""One message of a conversation."""

import re
from dataclasses import dataclass

from gateway.phone.dump import Bounds, Node, Part
from gateway.text.marks import clean
from gateway.whatsapp.screens.ids import Ids
from gateway.whatsapp.screens.model import Bubble, Direction, Kind, Quote, Viewport

# Shares of the list's width. A bubble hugs its own side at about 4%; a group's photos push it in to 11%.
HUGGING_MARGIN = 0.07
GROUP_MARGIN = 0.09
# WhatsApp shows at least this much of a message before it cuts it.
LONGEST_WHOLE_TEXT = 700

_DURATION = re.compile(r"\d{1,3}([:.]\d\d){1,2}")
_LINK_SIGN = re.compile(r"[\d@./:]")


@dataclass(frozen=True)
class Layout:
    viewport: Viewport
    right_to_left: bool

    def margins(self, bubble: Bounds) -> tuple[float, float]:
        """The gaps on the contact's side and on the owner's, as shares of the width."""
        view = self.viewport.bounds
        width = max(view.width, 1)
        left, right = (bubble.left - view.left) / width, (view.right - bubble.right) / width
        return (right, left) if self.right_to_left else (left, right)


def read_bubble(row: Node, body: Part, layout: Layout, ids: Ids, day: str | None) -> Bubble:
    """`body` is the row less its dividers, quote and reactions. The sender is only the one it names."""
    whole = row.part()
    frame = body.bounds(ids.bubble)
    bounds = frame or _extent(row, body, ids)
    kind = _kind(body, ids)
    words = body.find((*ids.message_text, *ids.caption, *ids.label))
    tick = body.find(ids.tick)
    status = tick.description if tick else None
    time = body.text(ids.time)
    read_more = _read_more(words) if words else None
    view = layout.viewport
    # With no frame, a sender's name may be just above what shows.
    top = bounds.top if frame else row.bounds.top
    bottom = bounds.bottom if frame or time else row.bounds.bottom
    return Bubble(
        direction="out" if tick else _side(body, bounds, layout, ids),
        sender=body.text(ids.sender),
        names_sender=body.has(ids.sender),
        kind=kind,
        text=words.text if words else _loose_text(body, ids) if kind == "unknown" else None,
        time=time,
        day=day,
        status=status,
        delivery=None if status is None else "pending" if _is_pending(status, ids) else "sent",
        quoted=Quote(whole.text(ids.quote_sender), whole.text(ids.quote_text))
        if whole.has(ids.quote)
        else None,
        reactions=tuple(
            node.text for bar in whole.find_all(ids.reactions) for node in bar.part().nodes if node.text
        ),
        duration=next(
            (n.text for n in body.find_all(ids.duration) if _DURATION.fullmatch(clean(n.text))), None
        ),
        filename=body.text(ids.filename) if kind == "document" else None,
        details=tuple(node.text for node in body.find_all(ids.details) if node.text),
        forwarded=any(_says_forwarded(node, ids) for node in body.nodes),
        edited=body.has(ids.edited),
        read_more=read_more.bounds if read_more else None,
        read_more_label=read_more.description if read_more else None,
        clipped_top=top <= view.bounds.top and (view.scrollable or frame is not None),
        clipped_bottom=bottom >= view.bounds.bottom,
        bounds=bounds,
    )


def _kind(body: Part, ids: Ids) -> Kind:
    by_id: tuple[Kind, ...] = (
        *("view_once", "call", "voice", "sticker", "poll"),
        *("location", "contact", "document", "video", "image"),
    )
    for kind in by_id:
        if body.has(getattr(ids, kind)):
            return kind
    if body.has(ids.text_bubble):
        return "text" if body.has(ids.message_text) else "unknown"
    if body.has(ids.message_text):
        return "deleted" if body.has(ids.deleted_icon) else "text"
    return "video" if body.has(ids.cover) else "unknown"


def _side(body: Part, bounds: Bounds, layout: Layout, ids: Ids) -> Direction:
    """With no tick: a clipped bubble, or the owner's call or deleted message, is known by its side."""
    if body.has(ids.sender, ids.sender_photo):
        return "in"
    contact_side, owner_side = layout.margins(bounds)
    return "out" if owner_side < HUGGING_MARGIN and contact_side > 1.5 * owner_side + 0.01 else "in"


def _extent(row: Node, body: Part, ids: Ids) -> Bounds:
    inside = [
        node.bounds
        for node in body.nodes
        if (node.id or node.text) and node.id not in ids.sender_photo and node.bounds.width < row.bounds.width
    ]
    if not inside:
        return row.bounds
    lefts, tops, rights, bottoms = zip(*inside, strict=True)
    return Bounds(min(lefts), min(tops), max(rights), max(bottoms))


def _loose_text(body: Part, ids: Ids) -> str | None:
    """All that the bubble shows, less WhatsApp's own labels and buttons."""
    labels = (*ids.time, *ids.sender, *ids.edited)
    shown = [
        node.text
        for node in body.nodes
        if node.text and node.id not in labels and node.widget != "Button" and not _says_forwarded(node, ids)
    ]
    return "\n".join(shown) or None


def _says_forwarded(node: Node, ids: Ids) -> bool:
    """In older versions the label has no id, but is padded to keep its italics from being cut."""
    return node.id in ids.forwarded or (not node.id and node.text[:1] == node.text[-1:] == "\u00a0")


def _is_pending(status: str, ids: Ids) -> bool:
    status = status.casefold()
    return any(word.casefold() in status for word in ids.pending_words)


def _read_more(words: Node) -> Node | None:
    """Links and mentions are described children of the text too, and must never be taken for the button."""
    text = clean(words.text)
    beside = [node for node in words.parent.children if not node.id] if words.parent else []
    for child in (*words.children[-1:], *beside[-1:]):
        label = clean(child.description).lstrip(".… ")
        if not label or _LINK_SIGN.search(label):
            continue
        before = text.removesuffix(label).rstrip()
        cut = before.endswith(("…", "...")) or len(before) > LONGEST_WHOLE_TEXT
        if cut and not before.endswith("@") and (text.endswith(label) or label not in text):
            return child
    return None
