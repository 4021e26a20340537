"""A chat's notification, whichever way it came, and what is new in it.

A notification lists a chat's last unread messages. Entries have no ids, and over the link no times. So the
new ones are found by overlap with the last list:

    last list      a b c
    this list        b c c d      the second "c" and "d" are new
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.store.notified import ListedEntry, checksum_of

FULL_LIST = 7
"""WhatsApp drops the oldest entries from a list of this length."""
# Android cuts a text at 1,024 UTF-16 units, and does not mark the cut. WhatsApp may cut sooner, with a mark.
_ANDROID_CUT, _SHORTEST_MARKED_CUT = 1020, 100

# Only its words show that an entry is not a typed text. If they are missed, the screen corrects the record.
_REACTION = re.compile(
    r"(?:Reacted|Reaccionó con|Reagiu com|A réagi par|Ha reagito con) [^\w\s]{1,12} (?:to|a|à):? [\"“«]"
)
_ATTACHMENT = re.compile(r"[📷🎥📹🎤🎵🎧📄📍📌👤👥💟👾📊📅🗓📞☎🛒①]\ufe0f? ")
_DELETED = re.compile(
    r"(?:🚫 ?)?(?:This message was deleted|Se eliminó este mensaje|Este mensaje fue eliminado"
    r"|Mensagem apagada|Esta mensagem foi apagada|Diese Nachricht wurde gelöscht|Ce message a été supprimé"
    r"|Questo messaggio è stato eliminato)\.?"
)
_PLACEHOLDER = re.compile(
    r"(?:\d+ )?missed (?:group )?(?:voice |video )?calls?"
    r"|(?:\d+ )?(?:video|vídeo)?(?:llamada|chamada|ligação|ligações)s?(?: de (?:voz|v[ií]deo))? perdidas?"
    r"|photo|foto|v[ií]deo|gif|sticker|figurinha|[aá]udio|documento?|location|ubicación|localização"
    r"|contac?to?|poll|encuesta|enquete|evento?|(?:voice message|mensaje de voz|mensagem de voz)(?: \(.+\))?"
    r"|\W*(?:waiting for this message|esperando (?:el|este) mensaje|aguardando (?:esta )?mensagem).*"
    r"|sensitive notification content hidden|.{0,30}contenido (?:sensible|confidencial).{0,40}"
    r"|.{0,30}conteúdo (?:sensível|confidencial).{0,40}"
    r"|\d+ (?:new messages?|mensajes? nuevos?|novas? mensage\w+)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class NotifiedEntry:
    text: str
    is_ours: bool = False
    """It was sent from this phone: by the owner from the notification, or by us over the link."""
    sender: str | None = None
    time: float | None = None
    """When it was written, in seconds by the phone's clock. The link does not give it."""
    has_media: bool = False

    @property
    def is_deleted(self) -> bool:
        return bool(_DELETED.fullmatch(clean(self.text)))

    @property
    def is_whole(self) -> bool:
        """It is a typed text, and all of it."""
        text = clean(self.text)
        is_cut = len(self.text.encode("utf-16-le", "replace")) // 2 >= _ANDROID_CUT or (
            text.endswith("…") and len(text) >= _SHORTEST_MARKED_CUT
        )
        is_described = _ATTACHMENT.match(text) or _PLACEHOLDER.fullmatch(text) or self.is_deleted
        return bool(text) and not (self.has_media or is_cut or is_described or is_reaction(text))

    @property
    def listed(self) -> ListedEntry:
        return ListedEntry(self.is_ours, checksum_of(clean(self.text)), self.time)


@dataclass(frozen=True, kw_only=True)
class NotifiedChat:
    """A chat's notification as it stands now."""

    key: str
    """Android's tag, which is the hash of a jid."""
    title: str
    is_direct: bool
    """It is proved to be a chat with one person."""
    entries: tuple[NotifiedEntry, ...]
    """Oldest first. Empty if they are hidden."""
    jid: str | None = None
    unread: int | None = None
    posted_at: float | None = None
    source: str = "adb"
    call_key: str | None = None
    """Set for a missed call, whose notification stands beside that of the chat's messages."""
    after_gap: bool = False
    """We may have missed earlier posts, as when the link has just come back."""


def from_dump(notification: Notification) -> NotifiedChat | None:
    """None if it is not a chat's notification."""
    if not (notification.jid and notification.tag):
        return None
    return NotifiedChat(
        key=notification.tag,
        jid=notification.jid,
        title=clean(notification.title or ""),
        is_direct=notification.direct and not notification.group,
        entries=tuple(
            NotifiedEntry(
                each.text, each.own, each.sender, each.time_ms and each.time_ms / 1000, bool(each.media_type)
            )
            for each in notification.messages
        ),
        unread=notification.count,
        posted_at=notification.when_ms / 1000 if notification.when_ms else None,
    )


def is_reaction(text: str) -> bool:
    return bool(_REACTION.match(clean(text)))


@dataclass
class Difference:
    """Each dictionary gives, for an index in the new list, the entry of the last list that it is."""

    kept: dict[int, ListedEntry] = field(default_factory=dict)
    changed: dict[int, ListedEntry] = field(default_factory=dict)
    vanished: list[ListedEntry] = field(default_factory=list)

    @property
    def new_from(self) -> int:
        return max([-1, *self.kept, *self.changed]) + 1


def compare(old: Sequence[ListedEntry], new: Sequence[ListedEntry], *, after_gap: bool) -> Difference:
    """If the lists share nothing, the new one is another notification, and nothing has vanished."""
    # The last text may also be the first, as "hello" often is. That must not hide an edit in between.
    in_place = sum(map(ListedEntry.is_same, old, new))
    for dropped in range(len(old)):
        rest = old[dropped:]
        if len(rest) < in_place - 1:
            break
        if len(rest) <= len(new) and all(map(ListedEntry.is_same, rest, new)):
            if not dropped or len(new) >= FULL_LIST or any(each.is_ours for each in new):
                return Difference(kept=dict(enumerate(rest)))
            break
    difference, index = Difference(), 0
    for place, entry in enumerate(old):
        is_in_place = index < len(new) and not any(new[index].is_same(later) for later in old[place:])
        found = next((at for at in range(index, len(new)) if entry.is_same(new[at])), None)
        if found is not None and not (is_in_place and len(old) == len(new)):
            difference.kept[found], index = entry, found + 1
        elif is_in_place and _may_be_edit(entry, new[index], old, new, after_gap=after_gap):
            difference.changed[index], index = entry, index + 1
        elif found is not None:
            difference.kept[found], index = entry, found + 1
        elif not entry.is_ours and (index or len(new) < FULL_LIST):
            difference.vanished.append(entry)
    return difference if difference.new_from else Difference()


def _may_be_edit(
    was: ListedEntry,
    now: ListedEntry,
    old: Sequence[ListedEntry],
    new: Sequence[ListedEntry],
    *,
    after_gap: bool,
) -> bool:
    if was.is_ours or now.is_ours:
        return False
    if was.time and now.time:
        return was.time == now.time
    # An edit leaves the list as long as it was. A full list also stays so when its first entry is dropped.
    shares_one = any(map(ListedEntry.is_same, old, new))
    return shares_one or (len(old) == len(new) == 1 and not after_gap)
