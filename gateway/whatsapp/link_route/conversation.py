"""Reading a notification that came by the link: whose each entry is, and whether the chat is one person's.

The link marks neither our own entries nor direct chats. Both follow only from the senders' names.
"""

from collections.abc import Collection

from gateway.link.events import Posted
from gateway.phone.counters import without_counter
from gateway.phone.notifications import SELF_NAMES
from gateway.text.marks import clean
from gateway.whatsapp.intake.entries import FULL_LIST, NotifiedChat, NotifiedEntry, is_reaction

OWN_LABELS = frozenset(
    (
        *("", *SELF_NAMES, "Tu", "Jij", "Ty", "Sen", "Anda", "Вы", "Ви", "أنت", "आप"),
        # KDE Connect's words for an entry that has no sender.
        *("Unknown sender", "Remitente desconocido", "Remetente desconhecido", "Unbekannter Absender"),
        *("Expéditeur inconnu", "Mittente sconosciuto", "Onbekende afzender"),
    )
)
"""A label in another language is learned from the first reply that comes back."""


def read_conversation(
    posted: Posted, tag: str, known_title: str | None, own_label: str | None, awaited: Collection[str]
) -> NotifiedChat:
    """`known_title` is that of the chat with this tag, and `awaited` are our replies that may come back."""
    listed = [(clean(each.sender), each.text) for each in posted.entries or ()]
    if len(listed) < FULL_LIST:
        # A reaction is no message, and would make the chat wait for the screen. A full list stays full.
        listed = [each for each in listed if not is_reaction(each[1])] or listed
    labels = {*OWN_LABELS, own_label or ""}
    if known_title:
        labels |= {sender for sender, text in listed if text in awaited and sender != known_title}
    title = clean(without_counter(posted.group_name or posted.title))
    others = {sender for sender, _ in listed} - labels
    if posted.group_name is not None:
        is_direct = False
    elif title not in labels:
        is_direct = others <= {title}
    elif len(others) == 1:
        # After a reply, the title may turn into the owner's label.
        title, is_direct = others.pop(), True
    elif not others and known_title and known_title not in labels:
        title, is_direct = known_title, True
    else:
        # A contact may really be called "Du". Their words must reach the owner, but cannot be answered.
        labels, is_direct = labels - {title}, False
    return NotifiedChat(
        key=tag,
        title=title,
        is_direct=is_direct and bool(listed and posted.tag),
        entries=tuple(NotifiedEntry(text, sender in labels, sender) for sender, text in listed),
        posted_at=posted.time,
        source="link",
    )
