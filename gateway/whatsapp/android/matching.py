"""Recognising an open chat: which stored chat it is, whether it is a group, and where its new messages begin.

The screen shows no id, and two chats can share a title (we call them namesakes). So we compare the bubbles
with the last stored messages of each candidate. For example, two stored chats are titled "Ana":

    chat 1 ends with   "hi", "price?"
    chat 2 ends with   "hello", "thanks"
    the screen shows   "hi", "price?", [1 unread message], "still there?"

This is chat 1. Its `stored_until` is 2 and its `fresh_from` is 2, so only "still there?" is new. If both
chats ended with "hi", "price?", the match would be `ambiguous`, unless a notification gave the jid, which is
WhatsApp's own id for a chat.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.phone.notifications import Notification
from gateway.text.marks import clean
from gateway.whatsapp.android.pages import CONVINCING_RUN, JoinedPages, is_changed, same_words, with_words
from gateway.whatsapp.android.rows import may_be_at
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.model import Bubble
from gateway.whatsapp.comparing import abbreviates, fingerprint, jids_differ
from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.model import Chat, ChatKind, ChatMessage
from gateway.whatsapp.store.notified import UnseenMessages


@dataclass(frozen=True)
class Expectation:
    """What was known about a chat before it was read."""

    unread: int = 0
    preview: str = ""
    """The last of the unread messages, as its row showed it."""
    time: str = ""
    unbadged: bool = False
    """New messages may have arrived with no badge or divider, as they do while the chat is open."""
    unwatched_times: Sequence[range] = ()
    """The seconds of today in which it may have been open with nobody at the phone."""
    interrupted: bool = False
    """Some chat was opened and never stored, and it may have been this one."""
    reopened: bool = False
    """The count and preview are from an earlier opening, which broke off."""
    has_unstored: bool = False
    """That opening took the badge of the only row with this title, and nothing has been stored since."""
    just_opened: bool = True
    """The chat was opened a moment ago, so any unread divider was drawn just now."""
    chat: Chat | None = None
    """The chat that has stayed open since we last read it."""
    jid: str | None = None
    """The jid that we used to open it."""
    namesake_previews: tuple[str, ...] = ()
    """The previews of other rows with the same title."""
    has_own_row: bool = True
    """False if the tap was meant for another title, and any of those rows may be this chat's."""
    listed: tuple[str, ...] | None = None
    """The previews of its title's rows when they last had no badge. None if that is not known."""
    has_new_title: bool = False
    """No earlier scan listed its title, so it may be a renamed chat."""
    just_sent: str | None = None
    may_wait: bool = False
    """If it is not clear which chat this is, it can be left unread and opened again."""


@dataclass(frozen=True)
class Candidate:
    chat: Chat
    last_messages: Sequence[ChatMessage]
    answered: int = 0
    """How many of these we must see again before a send, in case one was edited or deleted."""


@dataclass(frozen=True)
class Clues:
    """Everything besides its bubbles that can identify an open chat."""

    title: str
    expected: Expectation
    candidates: Sequence[Candidate]
    notifications: Sequence[Notification] = ()
    """Those with the chat's title."""
    notified: Sequence[UnseenMessages] = ()
    """The messages from notifications that may be this chat's. They do not count as stored ones."""
    link_replies: Sequence[str] = ()
    """What we may have sent to this chat by the link since it was last read."""

    def link_replies_in(self, bubble: Bubble) -> list[str]:
        return [
            text for text in self.link_replies if bubble.direction == "out" and same_words(bubble.text, text)
        ]


@dataclass(frozen=True)
class ChatMatch:
    chat: Chat | None
    """The stored chat. None if the chat is new, or if we cannot be sure which one it is."""
    jid: str | None
    notification: Notification | None
    kind: ChatKind
    stored_until: int | None
    """How many of the bubbles are already stored. None if the last stored messages were not found."""
    fresh_from: int
    """The index of the first new bubble."""
    ambiguous: bool
    """It could be any of several stored chats."""
    notified: UnseenMessages | None = None
    has_unwatched: bool = False
    """Some bubbles count as new only because they came while nobody was at the phone."""


def identify_chat(pages: JoinedPages, clues: Clues, *, at_start: bool) -> ChatMatch:
    """`at_start` says that the pages reach back to the chat's first message."""
    title, expected = clues.title, clues.expected
    candidates = [
        replace(each, last_messages=with_words(each.last_messages, pages)) for each in clues.candidates
    ]
    notification = _own_notification(pages, expected, clues.notifications)
    jid = expected.jid or (notification.jid if notification else None)
    matches = [
        (chat, end)
        for chat, end in _matches(pages, title, expected, candidates, jid)
        if expected.chat
        or (jid and jid == chat.jid)
        or not _goes_on_as_namesake(pages, clues, chat, end or 0)
    ]
    chat, stored_until = matches[0] if len(matches) == 1 else (None, None)
    stored_count = matches[0][1] if matches else None
    if any(each.chat.jid == jid and each.chat != chat for each in candidates):
        # The screen does not fit the chat that is stored with this jid.
        jid = None
    jid = jid or (chat.jid if chat else None)
    # A chat that was empty when we read it has no messages to compare, and all that it holds is new.
    known = bool(matches) or any(not each.last_messages for each in candidates)
    fresh_from = _fresh_from(pages, expected, stored_count, known=known, has_record=bool(candidates))
    if (cleared := cleared_from(pages, clues, stored_count)) is not None:
        fresh_from = min(fresh_from, cleared)
    fresh_from = max(fresh_from, stored_count or 0)
    unwatched_from = max(_unwatched_from(pages.bubbles, fresh_from, clues), stored_count or 0)
    return ChatMatch(
        chat=chat,
        jid=jid,
        notification=notification,
        kind=_kind(pages, chat, jid, notification, at_start),
        stored_until=stored_until,
        fresh_from=unwatched_from,
        ambiguous=len(matches) > 1,
        has_unwatched=unwatched_from < fresh_from,
    )


def _own_notification(
    pages: JoinedPages, expected: Expectation, titled: Sequence[Notification]
) -> Notification | None:
    """The notification that can only belong to this chat, among those with its title.

    For example, two notifications from "Ana" say "price?" and "hello". If "price?" is unread in the open
    chat, the first one is this chat's. If both say "price?", neither is used.
    """
    has_new_badge = expected.unread > 0 and not expected.reopened
    if not (expected.just_opened and (has_new_badge or pages.divider is not None)):
        # An earlier opening may have cleared this chat's notification, and left only a namesake's.
        return None
    unread = [bubble for bubble in pages.bubbles[pages.divider or 0 :] if bubble.direction == "in"]

    def fits(notification: Notification) -> bool:
        last = notification.incoming[-1].text if notification.incoming else None
        if any(abbreviates(other, last) for other in expected.namesake_previews):
            return False
        if last and any(has_words(bubble, last) for bubble in unread):
            return True
        # A notification only describes a photo or a voice note, and may hide its text altogether.
        badged = reversed(unread[: expected.unread])
        pairs = zip(badged, reversed(notification.incoming), strict=False)
        agrees = all(may_describe(said.text, bubble) for bubble, said in pairs)
        # If it has fewer unread messages than the row had, a namesake moved under the tap.
        is_its_row = has_new_badge and (pages.unread_count or expected.unread) >= expected.unread
        if abbreviates(expected.preview, last) and any(map(is_changed, unread[-1:])):
            return is_its_row
        return (not last or agrees) and is_its_row and not expected.namesake_previews

    fitting = [notification for notification in titled if fits(notification)]
    return fitting[0] if len(fitting) == 1 else None


def has_words(bubble: Bubble, said: str | None) -> bool:
    """Whether a notification's line has this bubble's words. Of an event, it has the first line."""
    if not (said and bubble.text):
        return False
    first_line = bubble.text.partition("\n")[0]
    return same_words(bubble.text, said) or (bubble.kind != "text" and same_words(first_line, said))


def may_describe(said: str | None, bubble: Bubble) -> bool:
    """Whether a notification's line may be this bubble. An attachment's line starts with a symbol."""
    first = clean(said or "")[:1]
    is_description = not (first.isalpha() or first.isdecimal() or first in ("¿", "¡"))
    return has_words(bubble, said) or (bubble.kind != "text" and is_description)


def _matches(
    pages: JoinedPages,
    title: str,
    expected: Expectation,
    candidates: Sequence[Candidate],
    jid: str | None,
) -> list[tuple[Chat, int | None]]:
    # Messages below a new divider have never been read, so they cannot be stored ones.
    just_drawn = pages.divider is not None and expected.just_opened
    before = (pages.divider or 0) if just_drawn else len(pages.bubbles)
    if expected.has_unstored and any(abbreviates(expected.preview, each.text) for each in pages.bubbles[-1:]):
        before = min(before, len(pages.bubbles) - 1)
    matches: list[tuple[Chat, int | None]] = []
    for candidate in candidates:
        chat = candidate.chat
        same_jid = jid is not None and chat.jid == jid
        still_open = expected.chat is not None and expected.chat.id == chat.id
        end = pages.end_of(candidate.last_messages, before=before, certain=same_jid or still_open)
        if still_open and not candidate.last_messages:
            end = 0
        # A jid that we used to open the chat came from our own record, so it does not prove that record.
        is_proved_by_jid = same_jid and (expected.jid is None or not candidate.last_messages)
        if (is_proved_by_jid and chat.title == title) or ((same_jid or still_open) and end is not None):
            return [(chat, end)]
        if end is None or (expected.namesake_previews and pages.begins_before(candidate.last_messages, end)):
            continue
        if expected.namesake_previews and pages.rests_on_changes(candidate.last_messages, end):
            continue
        if chat.title == title and None in (jid, chat.jid):
            matches.append((chat, end))
    # Namesakes may begin with the same messages. The record that explains the most bubbles wins.
    furthest = max((end or 0 for _, end in matches), default=0)
    return [(chat, end) for chat, end in matches if end == furthest]


def _goes_on_as_namesake(pages: JoinedPages, clues: Clues, chat: Chat, end: int) -> bool:
    """Whether only a message or two fit this record, and the next ones may be a namesake's.

    For example, both wrote "hello" in the same minute, and the namesake then wrote "price?". Its notification
    shows that, or else the record's own row does, since it still shows "hello".
    """
    if end >= CONVINCING_RUN:
        return False

    def shows(bubbles: Sequence[Bubble], notified: UnseenMessages) -> bool:
        return any(has_words(bubble, each.text) for bubble in bubbles for each in notified.messages)

    stored, rest = pages.bubbles[:end], pages.bubbles[end:]
    previews = clues.expected.namesake_previews
    # If the list moved under the tap, one of those rows is this chat's own.
    others = previews if clues.expected.has_own_row else other_previews("", previews, pages)
    if rest and any(abbreviates(preview, last.text) for preview in others for last in stored[-1:]):
        return True
    shown = [each for each in clues.notified if each.chat.title == clues.title and shows(rest, each)]
    return all(each.chat.id != chat.id for each in shown) and any(
        jids_differ(each.chat.jid, chat.jid) or (previews and shows(stored, each)) for each in shown
    )


def other_previews(tapped: str, others: Sequence[str], pages: JoinedPages) -> tuple[str, ...]:
    """If the list moved under the tap, one of the `others` is this chat's row, and `tapped` is not."""
    bubbles = pages.bubbles
    places = {
        preview: at
        for preview in (tapped, *others)
        for at, bubble in enumerate(bubbles)
        if abbreviates(preview, bubble.text)
    }
    if tapped in places or len(places) != 1 or pages.page.draft:
        return tuple(others)
    [(own, at)] = places.items()
    # Another row may have described a later attachment, or shown words that have changed since.
    if others.count(own) > 1 or any(each.kind != "text" or each.edited for each in bubbles[at + 1 :]):
        return tuple(others)
    return tuple(each for each in (tapped, *others) if each and each != own)


def _fresh_from(
    pages: JoinedPages, expected: Expectation, stored_until: int | None, *, known: bool, has_record: bool
) -> int:
    bubbles, divider = pages.bubbles, pages.divider
    if divider is not None and not expected.unbadged:
        return (
            stored_until if stored_until and _only_repeats(bubbles[stored_until - 1 : divider]) else divider
        )
    if expected.unbadged and stored_until is not None:
        return stored_until
    limit = len(bubbles) if divider is None else divider
    if expected.unread and (divider is None or expected.reopened):
        counted = _count_back(bubbles[:limit], expected, guess=not expected.reopened)
        if counted < limit or any(abbreviates(expected.preview, each.text) for each in bubbles[limit:]):
            return min(counted, limit)
    has_past = has_record or expected.listed is not None
    if expected.interrupted or (expected.unbadged and has_past):
        return _after_owner(bubbles[:limit], expected.listed or ())
    if divider is None and expected.just_opened:
        return _since_opening(bubbles, expected, known=known)
    return limit


def cleared_from(pages: JoinedPages, clues: Clues, stored_until: int | None) -> int | None:
    """Where the messages begin whose badge a reply by the link has cleared. None if it is not in sight.

    Its notification may not have carried them all. So all count as new, back to what is stored or to the
    owner's last message. In a chat with no record, they also end at the start of the day.
    """
    bubbles, expected = pages.bubbles, clues.expected
    replies = (
        index
        for index, bubble in enumerate(bubbles)
        if index >= (stored_until or 0) and clues.link_replies_in(bubble)
    )
    if (reply := next(replies, None)) is None:
        return None
    if pages.divider is not None and pages.divider < reply:
        return pages.divider
    above = bubbles[:reply]
    if stored_until is not None:
        return max(stored_until, _after_owner(above, ()))
    listed = expected.listed or ()
    is_its_own = len(listed) == 1 and not expected.namesake_previews
    return max(start_of_last_day(above), _after_owner(above, listed if is_its_own else ()))


def _unwatched_from(bubbles: Sequence[Bubble], fresh_from: int, clues: Clues) -> int:
    """Go back from the first new message over those that came while nobody was at the phone."""
    expected = clues.expected
    # A row shows a time of day only if its last message is today's.
    if not expected.unwatched_times or seconds_into_day(expected.time) is None:
        return fresh_from
    limit = max(start_of_last_day(bubbles), _after_owner(bubbles[:fresh_from], expected.listed or ()))
    notified = [message.text for each in clues.notified for message in each.messages]
    for index in reversed(range(limit, fresh_from)):
        written = seconds_into_day(bubbles[index].time)
        was_watched = written is not None and not any(written in times for times in expected.unwatched_times)
        # A message to an open chat raises no notification.
        if was_watched or any(has_words(bubbles[index], text) for text in notified):
            return index + 1
    return min(limit, fresh_from)


def start_of_last_day(bubbles: Sequence[Bubble]) -> int:
    """The index of the first bubble of the last day. A bubble has a day only if its divider was in sight."""
    days = [bubble.day for bubble in bubbles]
    last = next(filter(None, reversed(days)), None)
    return days.index(last) if last else 0


def _only_repeats(bubbles: Sequence[Bubble]) -> bool:
    """Whether all are the same. A repeat that arrives as we leave does not change the row, so it is new."""
    return len({(each.direction, each.text, each.time) for each in bubbles}) == 1


def _since_opening(bubbles: Sequence[Bubble], expected: Expectation, *, known: bool) -> int:
    """Where new messages begin in a chat that had no badge. They arrived between the tap and the look."""
    shown = (expected.preview,) if expected.preview else expected.listed or ()
    start = _after_owner(bubbles, shown)
    if start and any(abbreviates(preview, bubbles[start - 1].text) for preview in shown):
        return start
    # A row only describes a photo or a voice note, so it may well have shown this one.
    if not bubbles or (shown and not known and bubbles[-1].kind != "text"):
        return len(bubbles)
    earlier = (index + 1 for index, each in enumerate(bubbles) if each.time not in (None, bubbles[-1].time))
    return max([start, *earlier])


def _after_owner(bubbles: Sequence[Bubble], previews_read: Sequence[str]) -> int:
    """The index after the owner's last message, or after a preview that had been read.

    Without an unread count, it is safer to report everything that the owner may not have seen.
    """
    start = max((index + 1 for index, bubble in enumerate(bubbles) if bubble.direction == "out"), default=0)
    for index, bubble in enumerate(bubbles[start:], start):
        closed = fingerprint(bubble.text) if bubble.text else None
        if any(preview == closed or abbreviates(preview, bubble.text) for preview in previews_read):
            return index + 1
    return start


def _count_back(bubbles: Sequence[Bubble], expected: Expectation, *, guess: bool) -> int:
    """Where the unread messages begin when the divider has gone, counted back from the row's preview.

    For example, the row showed "c" with a badge of 2, and the chat shows "a", "b", "c", "d". The unread
    messages begin at "b", and "d" arrived after the row was read.
    """
    incoming = [index for index, bubble in enumerate(bubbles) if bubble.direction == "in"]
    previewed = [index for index in incoming if abbreviates(expected.preview, bubbles[index].text)]
    if guess and not previewed:
        previewed = [index for index in incoming if bubbles[index].kind != "text"]
    if not previewed:
        return len(bubbles)
    previewed = [index for index in previewed if may_be_at(expected.time, bubbles[index].time)] or previewed
    earliest, latest = (
        [index for index in incoming if index <= last][-expected.unread :][0]
        for last in (previewed[0], previewed[-1])
    )
    # The same words may have come again since, so the row may have shown any of them.
    return min(latest, max(earliest, _after_owner(bubbles[: previewed[0]], expected.listed or ())))


def _kind(
    pages: JoinedPages,
    chat: Chat | None,
    jid: str | None,
    notification: Notification | None,
    at_start: bool,
) -> ChatKind:
    notified_group = notification is not None and notification.group
    if pages.group or notified_group or (jid or "").endswith("@g.us"):
        return ChatKind.GROUP
    if chat and chat.kind is not ChatKind.UNKNOWN:
        return chat.kind
    if (notification and notification.direct) or _shows_unnamed_run(pages.bubbles, at_start):
        return ChatKind.DIRECT
    return ChatKind.UNKNOWN


def _shows_unnamed_run(bubbles: Sequence[Bubble], at_start: bool) -> bool:
    """Whether a run of incoming bubbles starts with no sender's name. In a group, every run has one."""
    for previous, bubble in zip([None, *bubbles], bubbles, strict=False):
        first = at_start if previous is None else previous.direction == "out" or _new_day(previous, bubble)
        is_message = bubble.kind not in ("call", "unknown")
        if first and is_message and bubble.direction == "in" and is_whole(bubble):
            return True
    return False


def _new_day(previous: Bubble, bubble: Bubble) -> bool:
    return bool(previous.day and bubble.day and clean(previous.day) != clean(bubble.day))
