"""Finding, among a chat's new bubbles, the messages that were stored from its notification.

    notified        "price?"           "for ten"
    on the screen   "price?"   photo   "for ten"

Both texts are adopted: each keeps its id, so it is not decided on or told again. The photo is stored as new,
in its place. A notified message that has no bubble was deleted.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.whatsapp.android.matching import ChatMatch, Clues, has_words
from gateway.whatsapp.android.pages import JoinedPages, is_changed, is_revised, same_words
from gateway.whatsapp.android.screens.model import Bubble
from gateway.whatsapp.comparing import abbreviates, fingerprint, jids_differ
from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.model import Author, ChatMessage
from gateway.whatsapp.store.notified import UnseenMessages

# Every time zone is a whole number of these away from UTC.
_ZONE_STEP_MINUTES = 15
_MINUTES_APART = 2
_MAX_BUBBLES_BETWEEN = 100


@dataclass(frozen=True)
class Alignment:
    """The keys are indexes of bubbles."""

    same: dict[int, ChatMessage]
    changed: dict[int, ChatMessage]
    """The bubble in the message's place was edited or deleted, or is not a text."""
    missing: list[ChatMessage]


def align(bubbles: Sequence[Bubble], start: int, messages: Sequence[ChatMessage]) -> Alignment:
    """Pair as many as can be, in order, from `start` on. Among equal texts, the lower bubble is chosen."""
    if not messages:
        return Alignment({}, {}, [])
    # best[m][b] is the score of the first m messages against the first b bubbles.
    rest = bubbles[start:]
    best = [[0] * (len(rest) + 1)]
    for message in messages:
        above, row = best[-1], [0]
        for at, bubble in enumerate(rest):
            row.append(max(row[-1], above[at + 1], above[at] + _score(bubble, message)))
        best.append(row)
    found = Alignment({}, {}, [])
    m, b = len(messages), len(rest)
    while m:
        score = _score(rest[b - 1], messages[m - 1]) if b else 0
        if score and best[m][b] == best[m - 1][b - 1] + score:
            m, b = m - 1, b - 1
            (found.same if _shows(rest[b], messages[m]) else found.changed)[start + b] = messages[m]
        elif b and best[m][b] == best[m][b - 1]:
            b -= 1
        else:
            m -= 1
            found.missing.insert(0, messages[m])
    return found


def _score(bubble: Bubble, message: ChatMessage) -> int:
    if (bubble.direction == "in") != (message.author is Author.CONTACT):
        return 0
    if _shows(bubble, message):
        return 4 if _may_be_at(bubble, message) else 3
    if bubble.direction == "out":
        return 0
    if has_words(bubble, message.text):
        return 2
    if not _may_be_at(bubble, message):
        return 0
    if is_changed(bubble):
        return 2
    # A notification may describe an attachment in words that we took for a typed text.
    return int(bubble.kind != "text")


def _shows(bubble: Bubble, message: ChatMessage) -> bool:
    if "deleted" in (bubble.kind, message.kind):
        return bubble.kind == message.kind
    if bubble.text == fingerprint(message.text):
        return True
    if bubble.kind != "text" or not same_words(bubble.text, message.text):
        return False
    return bubble.direction == "out" or not is_revised(replace(bubble, edited=True), message)


def _may_be_at(bubble: Bubble, message: ChatMessage) -> bool:
    """The phone's time zone is not known, so only the minutes are compared."""
    shown = seconds_into_day(bubble.time)
    if shown is None or message.written_at is None:
        return True
    return (message.written_at // 60 - shown // 60 + 1) % _ZONE_STEP_MINUTES <= _MINUTES_APART + 1


def misses_notified(pages: JoinedPages, clues: Clues, match: ChatMatch) -> bool:
    """Whether a notified message may be further up than the chat has been read."""
    if match.stored_until is not None:
        return False
    bubbles = pages.bubbles
    return any(
        len(bubbles) < len(each.messages) + _MAX_BUBBLES_BETWEEN
        and _may_be_further_up(bubbles, each.messages)
        for each in clues.notified
        if each.chat.title == clues.title or (match.jid and match.jid == each.chat.jid)
    )


def _may_be_further_up(bubbles: Sequence[Bubble], messages: Sequence[ChatMessage]) -> bool:
    """A bubble with other words is only a guess, until all the bubbles of that time have been seen."""
    found = align(bubbles, 0, messages)
    guessed = [each for at, each in found.changed.items() if not has_words(bubbles[at], each.text)]
    top = next((each for each in bubbles if each.time), None)
    return bool(found.missing) or any(top is None or _may_be_at(top, each) for each in guessed)


def with_notified(pages: JoinedPages, clues: Clues, match: ChatMatch) -> ChatMatch:
    """The match with the unseen messages that are this chat's, and with their record if it had none."""
    own = [each for each in clues.notified if match.chat and each.chat.id == match.chat.id]
    others = [each for each in clues.notified if each.is_only_notified or not match.chat]
    found = own or [each for each in others if _is_proved(each, pages, clues, match)]
    if len(found) != 1:
        return match
    chat = found[0].chat
    if match.chat is None and not found[0].is_only_notified:
        match = replace(match, chat=chat, ambiguous=False)
    kind = match.kind if pages.group else chat.kind
    return replace(match, notified=found[0], jid=match.jid or chat.jid, kind=kind)


def is_guessed(pages: JoinedPages, match: ChatMatch) -> bool:
    """Whether only the title joins the chat to a notified record, since no bubble has any of its words."""
    if not (match.notified and match.notified.is_only_notified) or match.notification:
        return False
    texts = [each.text for each in match.notified.messages]
    return not any(has_words(bubble, text) for bubble in pages.bubbles for text in texts)


def may_be_on_record(clues: Clues) -> bool:
    """Whether a chat that was read before has a notified text, or an edited or deleted message."""
    texts = {message.text for each in clues.notified for message in each.messages}
    stored = (message for each in clues.candidates for message in each.last_messages)
    return any(each.text in texts or each.edited or each.kind == "deleted" for each in stored)


def _is_proved(notified: UnseenMessages, pages: JoinedPages, clues: Clues, match: ChatMatch) -> bool:
    chat, notification, expected = notified.chat, match.notification, clues.expected
    if notification:
        return notification.tag == notified.key or notification.jid == chat.jid
    if pages.group or match.ambiguous or jids_differ(expected.jid or match.jid, chat.jid):
        return False
    found = align(pages.bubbles, match.stored_until or 0, notified.messages)
    worded = {at: each for at, each in found.changed.items() if has_words(pages.bubbles[at], each.text)}
    worded |= found.same
    timed = [_may_be_at(pages.bubbles[index], message) for index, message in worded.items()]
    if expected.jid and expected.jid == chat.jid:
        return notified.is_only_notified or bool(timed)
    # A namesake may have said the same at the same time.
    has_twin = any(
        same_words(preview, message.text)
        for preview in expected.namesake_previews
        for message in notified.messages[-1:]
    )
    titles = (clues.title, match.chat.title) if match.chat else (clues.title,)
    titled = [each for each in clues.notified if each.chat.title in titles]
    if notified not in titled and (match.chat or titled):
        return False
    is_alone = expected.just_opened and not expected.namesake_previews and titled == [notified]
    texts = {each.text for each in worded.values()}
    if titled == [notified] and not match.chat:
        # A reply by the link that was never confirmed is not among its messages, but is as good a proof.
        for bubble in pages.bubbles[min(worded, default=0) :]:
            texts.update(clues.link_replies_in(bubble))
    # The link gives only the time of the last post, so earlier messages may be older than it says.
    if any(timed) and len(texts) > 1:
        return not has_twin
    # One text proves too little if a namesake may have said it too, and has written more since.
    is_list_unseen = expected.may_wait and not expected.just_opened and notified in titled
    is_still_notified = any(each.tag == notified.key for each in clues.notifications)
    if not match.chat and (is_list_unseen or (is_still_notified and expected.namesake_previews)):
        return False
    # Its row showed the message, which was edited or deleted as the chat opened.
    was_shown = expected.just_opened and any(
        is_changed(pages.bubbles[index]) and abbreviates(expected.preview, message.text)
        for index, message in found.changed.items()
    )
    return not (has_twin or found.missing) and all(timed) and (bool(timed) or is_alone or was_shown)
