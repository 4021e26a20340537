"""What the virtual WhatsApp says, in each language of its interface."""

from datetime import datetime

from agent.language import Language, Text

CHATS = Text("Chats", "virtual phone")
UPDATES = Text("Updates", "virtual phone")
COMMUNITIES = Text("Communities", "virtual phone")
TOOLS = Text("Tools", "virtual phone")
CALLS = Text("Calls", "virtual phone")
TAB_NEWS = Text("{tab}, {count} new notifications", "virtual phone")
SEARCH = Text("Ask Meta AI or Search", "virtual phone")
OTHER_CONTACTS = Text("Other contacts", "virtual phone")
MOBILE = Text("Mobile", "virtual phone")
ARCHIVED = Text("Archived", "virtual phone")
NEW_CHAT = Text("New chat", "virtual phone")
MORE_OPTIONS = Text("More options", "virtual phone")
BACK = Text("Back", "virtual phone")
PICTURE = Text("{title} picture", "virtual phone")
MUTED = Text("Mute notifications", "virtual phone")
PINNED = Text("Pinned chat", "virtual phone")
DRAFT = Text("Draft: ", "virtual phone")
UNREAD_MARK = Text("Unread", "virtual phone")
ONE_UNREAD = Text("1 unread message", "virtual phone")
UNREAD_BADGE = Text("{count} unread messages", "virtual phone")
UNREAD_DIVIDER = Text("{count} unread messages", "virtual phone, words")
TODAY = Text("Today", "virtual phone")
YESTERDAY = Text("Yesterday", "virtual phone")
YOU = Text("You", "virtual phone")
PLACEHOLDER = Text("Message", "virtual phone")
SEND = Text("Send", "virtual phone")
VOICE_CALL = Text("Voice call", "virtual phone")
READ_MORE = Text("Read more", "virtual phone")
VIEW_PHOTO = Text("View photo", "virtual phone")
PLAY = Text("Play", "virtual phone")
VOICE_BUBBLE = Text("{sender}, voice message, {seconds} seconds, {time}", "virtual phone")
REACTION = Text("{emoji} reaction on previous message", "virtual phone")
REACTED = Text('Reacted {emoji} to "{text}"', "virtual phone")
ENCRYPTED = Text("\u200c Messages and calls are end-to-end encrypted.", "virtual phone")
ADMINS_ONLY = Text("Only admins can send messages", "virtual phone")
RESTRICTED = Text("Your account is restricted.", "virtual phone")
NOT_ON_WHATSAPP = Text("The phone number {number} isn't on WhatsApp.", "virtual phone")
FORWARDED = Text("\u00a0Forwarded\u00a0", "virtual phone")
SELECT_ONE = Text("Select one", "virtual phone")
VIEW_VOTES = Text("View votes", "virtual phone")
VIEW_EVENT = Text("View event", "virtual phone")
ADD_CONTACT = Text("Add contact", "virtual phone")
EDITED = Text("Edited", "virtual phone")
YOU_DELETED = Text("You deleted this message", "virtual phone")
GROUP_RENAMED = Text('The group name was changed to "{title}"', "virtual phone")
NOT_NOW = Text("Not now", "virtual phone")
MESSAGE_COUNT = Text("{count} messages", "virtual phone")
NEW_MESSAGES = Text("{count} new messages", "virtual phone")
TICKS = {
    "pending": Text("Pending", "virtual phone"),
    "sent": Text("Sent", "virtual phone"),
    "delivered": Text("Delivered", "virtual phone"),
    "read": Text("Read", "virtual phone"),
}
KINDS = {
    "photo": Text("Photo", "virtual phone"),
    "view_once": Text("Photo", "virtual phone"),
    "voice": Text("Voice message", "virtual phone"),
    "document": Text("Document", "virtual phone"),
    "sticker": Text("Sticker", "virtual phone"),
    "location": Text("Location", "virtual phone"),
    "contact": Text("Contact", "virtual phone"),
    "poll": Text("Poll", "virtual phone"),
    "event": Text("Event", "virtual phone"),
    "missed_call": Text("Missed voice call", "virtual phone"),
    "deleted": Text("This message was deleted", "virtual phone"),
}


def time_of_day(moment: datetime, language: Language) -> str:
    if language != "en":
        return f"{moment:%H:%M}"
    return f"{moment.hour % 12 or 12}:{moment:%M}\u202f{'AM' if moment.hour < 12 else 'PM'}"


def day(moment: datetime, now: datetime, language: Language) -> str:
    age = (now.date() - moment.date()).days
    if age < 2:
        return (YESTERDAY if age == 1 else TODAY)(language)
    return f"{moment.month}/{moment.day}/{moment:%y}" if language == "en" else f"{moment:%d/%m/%Y}"


def duration(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"
