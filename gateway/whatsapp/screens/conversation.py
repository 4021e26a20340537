"""An open chat."""

import re
from dataclasses import dataclass, field, replace

from gateway.phone.dump import Node, Part
from gateway.whatsapp.screens.bubbles import GROUP_MARGIN, Layout, read_bubble
from gateway.whatsapp.screens.ids import Ids
from gateway.whatsapp.screens.model import Bubble, Conversation, TextNode, UnreadDivider, Viewport
from gateway.whatsapp.text import first_number

# A share of the list's width. Blank rows lower than this are padding.
SPACER_HEIGHT = 0.05


def read_conversation(app: Part, ids: Ids, package: str, texts: tuple[TextNode, ...]) -> Conversation | None:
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
    return Conversation(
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


def _draft(app: Part, ids: Ids) -> str | None:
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
        body = Part(node for node in row.part(without=aside).nodes if node is not day)
        if body.has(ids.bubble, ids.time, ids.message_text, ids.document, ids.image):
            self._add_message(row, body)
        elif body.has(ids.notice):
            self.notices.extend(node.text for node in body.find_all(ids.notice))
            self.speaker = None
        elif not body.has(ids.group_card, ids.unknown_sender) and self._shows_something(row, whole, body):
            self._add_message(row, body)

    def _add_message(self, row: Node, body: Part) -> None:
        message = read_bubble(row, body, self.layout, self.ids, self.days[-1] if self.days else None)
        if message.direction == "out" or body.has(self.ids.sender, self.ids.sender_photo):
            self.speaker = message.sender
        if message.direction == "in" and message.kind == "text" and body.has(self.ids.bubble):
            self.indented |= self.layout.margins(message.bounds)[0] > GROUP_MARGIN
        self.messages.append(replace(message, sender=self.speaker))

    def _shows_something(self, row: Node, whole: Part, body: Part) -> bool:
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
