"""Pages of a chat and stored messages, made by hand for direct tests."""

from gateway.phone.dump import Bounds
from gateway.whatsapp.android.screens.model import Bubble, ChatScreen, UnreadDivider, Viewport
from gateway.whatsapp.model import Author, ChatMessage

BUBBLE_HEIGHT = 200
VIEW = Bounds(0, 0, 1000, 2000)
TIME = "09:00"


def bubble(text, index, *, top=10, **changes):
    top += index * BUBBLE_HEIGHT
    fields = dict.fromkeys(("sender", "day", "status", "delivery", "quoted", "duration", "filename"))
    fields |= dict.fromkeys(("names_sender", "forwarded", "edited", "clipped_top", "clipped_bottom"), False)
    fields |= {"direction": "in", "kind": "text", "time": TIME, "reactions": (), "read_more": None}
    return Bubble(text=text, bounds=Bounds(0, top, 500, top + BUBBLE_HEIGHT), **fields | changes)


def page(*texts, unread=0, at_end=True, top=10):
    """Each text is an incoming bubble, or a dict of a bubble's fields."""
    fields = [each if isinstance(each, dict) else {"text": each} for each in texts]
    return ChatScreen(
        package="com.whatsapp",
        texts=(),
        title="Ana",
        group=False,
        messages=tuple(bubble(index=index, top=top, **each) for index, each in enumerate(fields)),
        unread_divider=UnreadDivider(unread, len(texts) - unread) if unread else None,
        date_dividers=(),
        system_notices=(),
        unknown_sender=False,
        scroll_to_bottom=None if at_end else VIEW,
        viewport=Viewport(VIEW, scrollable=True),
        **dict.fromkeys(("subtitle", "read_only_notice", "draft", "compose_box", "send_button", "back")),
    )


def stored(*texts):
    return [
        ChatMessage(index, 1, Author.CONTACT, "text", text, None, None, None, TIME, False, 0, None)
        for index, text in enumerate(texts, 1)
    ]
