"""Reading the screen of an open chat: its title, its bubbles and its compose box."""

import re
from dataclasses import dataclass, field, replace

from gateway.phone.dump import Bounds, Node, NodeGroup
from gateway.text.marks import clean
from gateway.whatsapp.android.screens.ids import Ids
from gateway.whatsapp.android.screens.model import (
    Bubble,
    ChatScreen,
    Direction,
    Kind,
    Quote,
    TextNode,
    UnreadDivider,
    Viewport,
)
from gateway.whatsapp.comparing import first_number

# A share of the list's width. Blank rows lower than this are padding.
SPACER_HEIGHT = 0.05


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


def read_conversation(
    app: NodeGroup, ids: Ids, package: str, texts: tuple[TextNode, ...]
) -> ChatScreen | None:
    title = app.find(ids.title)
    if title is None:
        return None
    # A tablet shows the chat list beside the chat.
    listing = next((node for node in app.find_all(ids.list) if not node.part().has(ids.row)), None)
    if listing is None:
        return None
    viewport = Viewport(listing.bounds, listing.flag("scrollable"))
    back = app.bounds(ids.back)
    layout = Layout(viewport, right_to_left=(back or title.bounds).centre[0] > listing.bounds.centre[0])
    history = _History(layout, ids)
    for row in listing.children:
        history.add(row)
    subtitle = app.text(ids.subtitle)
    group = history.indented or app.has(ids.sender, ids.sender_photo) or _lists_members(subtitle or "")
    return ChatScreen(
        package=package,
        texts=texts,
        title=title.text,
        subtitle=subtitle,
        group=group,
        messages=tuple(
            message if group or message.direction == "out" else replace(message, sender=title.text)
            for message in history.messages
        ),
        unread_divider=history.unread_divider,
        date_dividers=tuple(history.days),
        system_notices=tuple(history.notices),
        read_only_notice=app.text(ids.read_only),
        unknown_sender=app.has(ids.unknown_sender),
        draft=_draft(app, ids),
        compose_box=app.bounds(ids.compose_box),
        send_button=app.bounds(ids.send_button),
        back=back,
        scroll_to_bottom=app.bounds(ids.scroll_to_bottom),
        viewport=viewport,
    )


def _draft(app: NodeGroup, ids: Ids) -> str | None:
    """An empty box gives its placeholder as its text, and has the microphone where Send would be."""
    box = app.find(ids.compose_box)
    if box is None or box.shows_hint or (app.has(ids.voice_button) and not app.has(ids.send_button)):
        return None
    return box.text or None


def _lists_members(subtitle: str) -> bool:
    """A group's members end with "You". A comma in "last seen" is followed by a time or a year."""
    parts = re.split("[,،、]", subtitle)
    return len(parts) > 1 and first_number(parts[-1]) is None


@dataclass
class _History:
    """The list's rows, from the top down."""

    layout: Layout
    ids: Ids
    messages: list[Bubble] = field(default_factory=list)
    days: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    unread_divider: UnreadDivider | None = None
    # An incoming bubble leaves room for a member's photo.
    indented: bool = False
    # In a group, a member's name heads their run of bubbles and is not repeated.
    speaker: str | None = None

    def add(self, row: Node) -> None:
        ids, whole = self.ids, row.part()
        day = whole.find(ids.date_divider) or self._unnamed_divider(row)
        if day:
            self.days.append(day.text)
        if divider := whole.find(ids.unread_divider):
            self.unread_divider = UnreadDivider(first_number(divider.text), len(self.messages))
        aside = (*ids.unread_divider, *ids.quote, *ids.link_preview, *ids.reactions, *ids.forward_button)
        body = NodeGroup(node for node in row.part(without=aside).nodes if node is not day)
        if body.has(ids.bubble, ids.time, ids.message_text, ids.document, ids.image):
            self._add_message(row, body)
        elif body.has(ids.notice):
            self.notices.extend(node.text for node in body.find_all(ids.notice))
            self.speaker = None
        elif not body.has(ids.group_card, ids.unknown_sender) and self._shows_something(row, whole, body):
            self._add_message(row, body)

    def _add_message(self, row: Node, body: NodeGroup) -> None:
        message = read_bubble(row, body, self.layout, self.ids, self.days[-1] if self.days else None)
        if message.direction == "out" or body.has(self.ids.sender, self.ids.sender_photo):
            self.speaker = message.sender
        if message.direction == "in" and message.kind == "text" and body.has(self.ids.bubble):
            self.indented |= self.layout.margins(message.bounds)[0] > GROUP_MARGIN
        self.messages.append(replace(message, sender=self.speaker))

    def _shows_something(self, row: Node, whole: NodeGroup, body: NodeGroup) -> bool:
        if any(node.text or node.description or (node.id and node is not row) for node in body.nodes):
            # A divider's own frame may have an id.
            return not whole.has(self.ids.unread_divider) or any(node.text for node in body.nodes)
        # A blank row is a message that we cannot see into, unless it is padding or runs off the screen.
        view = self.layout.viewport.bounds
        inner = view.top < row.bounds.top and row.bounds.bottom < view.bottom
        return (
            inner and len(body.nodes) == len(whole.nodes) and row.bounds.height > SPACER_HEIGHT * view.width
        )

    def _unnamed_divider(self, row: Node) -> Node | None:
        """Old versions give the day no id: it is a centred text that leads its message's row."""
        if len(row.children) < 2 and row.bounds.bottom < self.layout.viewport.bounds.bottom:
            return None
        top = min(row.children, key=lambda node: node.bounds.top, default=None)
        if top and top.text and not top.id and abs(top.bounds.centre[0] - row.bounds.centre[0]) <= 2:
            return top
        return None


# Shares of the list's width. A bubble is about 4% from its own side, or 11% beside a group's photos.
HUGGING_MARGIN = 0.07
GROUP_MARGIN = 0.09
# WhatsApp shows at least this much of a message before it cuts it.
LONGEST_WHOLE_TEXT = 700

_DURATION = re.compile(r"\d{1,3}([:.]\d\d){1,2}")
_LINK_SIGN = re.compile(r"[\d@./:]")


def read_bubble(row: Node, body: NodeGroup, layout: Layout, ids: Ids, day: str | None) -> Bubble:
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


def is_whole(bubble: Bubble) -> bool:
    """Whether all of the bubble is in sight."""
    return not (bubble.clipped_top or bubble.clipped_bottom)


def _kind(body: NodeGroup, ids: Ids) -> Kind:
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


def _side(body: NodeGroup, bounds: Bounds, layout: Layout, ids: Ids) -> Direction:
    """The direction of a bubble with no tick (a clipped one, a call, a deleted message), from its side."""
    if body.has(ids.sender, ids.sender_photo):
        return "in"
    contact_side, owner_side = layout.margins(bounds)
    return "out" if owner_side < HUGGING_MARGIN and contact_side > 1.5 * owner_side + 0.01 else "in"


def _extent(row: Node, body: NodeGroup, ids: Ids) -> Bounds:
    inside = [
        node.bounds
        for node in body.nodes
        if (node.id or node.text) and node.id not in ids.sender_photo and node.bounds.width < row.bounds.width
    ]
    if not inside:
        return row.bounds
    lefts, tops, rights, bottoms = zip(*inside, strict=True)
    return Bounds(min(lefts), min(tops), max(rights), max(bottoms))


def _loose_text(body: NodeGroup, ids: Ids) -> str | None:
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
