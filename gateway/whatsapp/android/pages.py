"""Joining the pages of a chat into one list of bubbles, and finding the stored messages in that list.

A page is what one look at the screen shows. Pages overlap, and the overlap says how they join:

    first page                 c d e
    after a drag back      a b c
    joined                 a b c d e

Bubbles have no ids, and many can have the same text and minute. If all five said "ok", the pages would fit in
several ways. Then we choose the way in which the bubbles moved as far as we dragged.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

from gateway.phone.dump import dotted, emoji_of
from gateway.whatsapp.android.screens.chat import is_whole
from gateway.whatsapp.android.screens.model import Bubble, ChatScreen
from gateway.whatsapp.comparing import comparable, fingerprint, is_fingerprint
from gateway.whatsapp.model import Author, ChatMessage

# A long text is shown cut short until "Read more" is tapped, so only its start can be compared.
_COMPARED_LENGTH = 200
# The end of such a text: "… Read more", in the phone's language.
_CUT_END = re.compile(r"(?:…|\.\.\.) ?[^\W\d][^\d.…]{2,24}$")
_LONGEST_CUT_END = 30
# WhatsApp draws *bold*, _italic_, ~struck~, `code`, lists and quotations without the marks that were typed.
_FORMATTING = re.compile(r"[*_~`]|^[-•>] ", re.MULTILINE)
# This many matching messages in a row identify a chat, even if the ones before them do not match.
CONVINCING_RUN = 3
_LAYOUT_NOISE = 8
# Android ignores the first few pixels of a drag.
_TOUCH_SLOP = 48


class JoinedPages:
    def __init__(self, page: ChatScreen) -> None:
        self.page = page
        self.bubbles: list[Bubble] = []
        self.offset = 0
        """The index of the current page's first bubble."""
        self.prepended = 0
        """How many bubbles have been added before those of the first page."""
        self.divider: int | None = None
        """The index of the first unread bubble."""
        self.unread_count: int | None = None
        self.group = False
        self.doubtful = False
        """The last drag may have stopped early at an end of the chat, and identical bubbles hide how far it
        went.
        """
        self._add_page(page)

    def follow(self, page: ChatScreen, dragged: int = 0) -> bool:
        """Add the page that shows after a drag (positive is towards older bubbles).

        False if it does not join.
        """
        before, after = self.page.messages, page.messages
        if not (before and after):
            self.offset += len(before) if dragged <= 0 else -len(after)
            self._add_page(page)
            return True
        moves = _possible_moves(before, after, dragged)
        if not moves:
            return False
        possible = [shift for shift, move in moves.items() if _within(move, dragged)] or list(moves)
        aim = 0 if not has_moved(self.page, page) else dragged
        shift = min(possible, key=lambda each: abs(moves[each] - aim))
        at_an_end = page.system_notices if dragged > 0 else not page.scroll_to_bottom
        from_end = aim > 0 and not self.page.scroll_to_bottom and not at_an_end
        if from_end and len(moves) > 1 and abs(moves[shift] - aim) > _TOUCH_SLOP:
            # At its end a chat scrolls with each new message. Among identical bubbles, that looks like a
            # drag.
            return False
        self.doubtful = bool(aim and at_an_end and len(possible) > 1)
        self.offset += shift
        self._add_page(page)
        return True

    def end_of(self, stored: Sequence[ChatMessage], *, before: int, certain: bool = False) -> int | None:
        """How many bubbles lead up to and include the last stored message, among the first `before`.

        For example, with bubbles a b c d and stored messages a b c, the answer is 3. With stored messages x c
        it is None, because only one of them matches. But one is enough if it is already `certain` whose chat
        this is.
        """
        runs = {
            end: run
            for end, run in self._runs(stored, before).items()
            if certain or run == min(end, len(stored)) or run >= CONVINCING_RUN
        }
        # A deleted or edited bubble fits any message of its minute, so the others count first.
        return max(runs, key=lambda end: (self._unchanged(stored, end, runs[end]), runs[end]), default=None)

    def rests_on_changes(self, stored: Sequence[ChatMessage], end: int) -> bool:
        """Whether the match depends on edited or deleted bubbles, which fit any message of their minute."""
        run = self._runs(stored, end).get(end, 0)
        unchanged = self._unchanged(stored, end, run)
        return unchanged < run and unchanged < CONVINCING_RUN - 1

    def reaches(self, count: int, end: int) -> bool:
        """Whether the words of this many bubbles before an index have been seen."""
        return end > count or (end == count and bool(self.bubbles[0].text or not self.bubbles[0].clipped_top))

    def _unchanged(self, stored: Sequence[ChatMessage], end: int, run: int) -> int:
        return sum(not is_revised(self.bubbles[end - back], stored[-back]) for back in range(1, run + 1))

    def begins_before(self, stored: Sequence[ChatMessage], end: int) -> bool:
        """Whether a short record lacks the bubble above it. That bubble would have been stored with it."""
        if not len(stored) < min(end, CONVINCING_RUN):
            return False
        above, *own = self.bubbles[end - len(stored) - 1 : end]
        is_small = sum(each.bounds.height for each in own) < self.page.viewport.bounds.height // 3
        return is_small and bool(above.text and above.time)

    def fits_loosely(self, stored: Sequence[ChatMessage]) -> bool:
        """Whether we need earlier bubbles: the record fits in two places, or by only a bubble or two."""
        runs = self._runs(stored, len(self.bubbles))
        if sum(run == end for end, run in runs.items()) > 1:
            return True
        # A changed bubble fits any message of its minute, and the true one may be further up.
        only_changed = runs and not any(self._unchanged(stored, end, run) for end, run in runs.items())
        if only_changed and not _differ(self.bubbles[0].time, stored[-1].time):
            return True
        return 0 < max(runs.values(), default=0) < min(len(stored), CONVINCING_RUN)

    def _runs(self, stored: Sequence[ChatMessage], before: int) -> dict[int, int]:
        """For each place where the record could end, how many bubbles in a row agree with it."""
        runs = {}
        for end in range(1, before + 1):
            run, overlap = 0, min(end, len(stored))
            while run < overlap and is_stored_as(self.bubbles[end - run - 1], stored[-run - 1]):
                run += 1
            if any(_shows_enough(bubble) for bubble in self.bubbles[end - run : end]):
                runs[end] = run
        return runs

    def _add_page(self, page: ChatScreen) -> None:
        self.page = page
        self.group |= page.group
        if self.offset < 0:
            self.bubbles[:0] = page.messages[: -self.offset]
            self.divider = None if self.divider is None else self.divider - self.offset
            self.prepended -= self.offset
            self.offset = 0
        for index, bubble in enumerate(page.messages, self.offset):
            if index < len(self.bubbles):
                self.bubbles[index] = _merged(self.bubbles[index], bubble)
            else:
                self.bubbles.append(bubble)
        if page.unread_divider:
            self.divider = self.offset + page.unread_divider.before_index
            self.unread_count = page.unread_divider.count


def has_moved(before: ChatScreen, after: ChatScreen) -> bool:
    return _layout(before) != _layout(after)


def shows_the_same(before: ChatScreen, now: ChatScreen) -> bool:
    """Whether the page has the bubbles that it had, less any that the keyboard has pushed out of sight."""
    hidden = len(before.messages) - len(now.messages)
    if hidden and not (now.viewport.scrollable and now.messages):
        return False
    return any(all(map(_is_unchanged, before.messages[start:], now.messages)) for start in range(hidden + 1))


def _is_unchanged(before: Bubble, now: Bubble) -> bool:
    # The label shows an edit that the text does not: a changed emoji, or words behind "Read more".
    is_newly_edited = now.edited and not before.edited and before.time is not None
    return _alike(before, now) and not is_newly_edited


def short_step(page: ChatScreen) -> int | None:
    """A drag so short that no bubble can be mistaken for the next. None if no two on the page are alike."""
    if not any(_alike(one, other) for one, other in combinations(page.messages, 2)):
        return None
    heights = [bubble.bounds.height for bubble in page.messages if is_whole(bubble)]
    return min([*heights, page.viewport.bounds.height // 2]) * 3 // 4


def same_words(one: str | None, other: str | None) -> bool:
    return one == other or _compared_start(one) == _compared_start(other)


@lru_cache(maxsize=256)
def _compared_start(text: str | None) -> str:
    return _plain(text)[:_COMPARED_LENGTH]


def _plain(text: str | None) -> str:
    return comparable(_FORMATTING.sub("", text or ""))


def _is_reworded(one: str | None, other: str | None) -> bool:
    """Whether two texts differ anywhere that both show. Either may be cut short, or have dots for emoji."""
    if not (one and other):
        return False
    short, long = sorted((_plain(one), _plain(other)), key=len)
    if short == long:
        return bool(emoji_of(one) and emoji_of(other)) and emoji_of(one) != emoji_of(other)
    is_cut = len(short) > _COMPARED_LENGTH and _CUT_END.search(short)
    return not (is_cut and long.startswith(short[:-_LONGEST_CUT_END]))


def is_changed(bubble: Bubble) -> bool:
    return bubble.edited or bubble.kind == "deleted"


def is_revised(bubble: Bubble, message: ChatMessage) -> bool:
    """Whether the bubble of a stored message has been edited or deleted since."""
    if bubble.kind == "deleted":
        return message.kind != "deleted"
    return bubble.edited and bubble.kind != "unknown" and _is_reworded(bubble.text, message.text)


def is_stored_as(bubble: Bubble, message: ChatMessage) -> bool:
    if (bubble.direction == "in") != (message.author is Author.CONTACT) or _differ(bubble.time, message.time):
        return False
    if bubble.kind == "deleted" or (bubble.edited and message.text and message.kind != "deleted"):
        return True
    if not is_whole(bubble):
        has_more_words = bool(bubble.text) and not message.text
        return not has_more_words and _may_be_part_of(bubble.text, bubble.kind, message.text, message.kind)
    return same_words(bubble.text, message.text) and (bool(message.text) or bubble.kind == message.kind)


def _shows_enough(bubble: Bubble) -> bool:
    """Whether a bubble shows enough to match.

    One that shows only its time fits any message of that minute.
    """
    return bool(bubble.text or (bubble.time and (is_whole(bubble) or bubble.kind != "unknown")))


def _layout(page: ChatScreen) -> list[object]:
    return [(bubble.bounds, comparable(bubble.text or ""), bubble.time) for bubble in page.messages]


def _within(move: int, dragged: int) -> bool:
    return min(dragged, 0) - _LAYOUT_NOISE <= move <= max(dragged, 0) + _LAYOUT_NOISE


def _possible_moves(before: Sequence[Bubble], after: Sequence[Bubble], dragged: int) -> dict[int, int]:
    """Each way that two pages can overlap, with how many pixels the bubbles moved down in that case.

    The key is the index in the old page of the new page's first bubble. From c d e to a b c, it is -2.
    """
    fits, convincing, has_changed = {}, {}, False
    for shift in range(1 - len(after), len(before)):
        pairs = list(zip(before[max(shift, 0) :], after[max(-shift, 0) :], strict=False))
        if not all(_alike(old, new) for old, new in pairs):
            has_changed |= _differ_by_a_change(pairs)
            continue
        edges = _edge_movements(pairs)
        # If they share only a bubble that is cut at opposite edges, nothing can be measured. We assume a
        # little less than a whole drag, so that a whole drag that was measured wins.
        fits[shift] = edges[0] if edges else _unmeasured(pairs[0], dragged)
        # Scrolling moves every edge alike. A keyboard, or a bubble that has grown, need not.
        rigid = not (dragged and edges) or max(edges) - min(edges) <= _LAYOUT_NOISE
        whole_drag = dragged and edges and abs(edges[0] - dragged) <= _TOUCH_SLOP
        if rigid and (whole_drag or any(_share_words(old, new) for old, new in pairs)):
            convincing[shift] = fits[shift]
    # If a change has spoiled the true overlap, a guess would join the pages with some bubbles twice.
    return convincing or ({} if has_changed else fits)


def _differ_by_a_change(pairs: Sequence[tuple[Bubble, Bubble]]) -> bool:
    """Whether these are the same bubbles, and some were edited or deleted between the two looks."""
    kept = [(old, new) for old, new in pairs if not is_changed(new)]
    return all(_alike(*pair) for pair in kept) and any(_share_words(*pair) for pair in kept)


def _share_words(one: Bubble, other: Bubble) -> bool:
    """For bubbles that are alike. Those of an unknown kind are, whichever of their lines are in sight."""
    if not (one.text and other.text) or "unknown" not in (one.kind, other.kind):
        return bool(one.text and other.text)
    lines = [
        {_plain(line) for line in (*(each.text or "").splitlines(), *each.details)} for each in (one, other)
    ]
    return not lines[0].isdisjoint(lines[1])


def _edge_movements(pairs: Sequence[tuple[Bubble, Bubble]]) -> list[int]:
    moves = []
    for old, new in pairs:
        if not (old.clipped_bottom or new.clipped_bottom):
            moves.append(new.bounds.bottom - old.bounds.bottom)
        if not (old.clipped_top or new.clipped_top):
            moves.append(new.bounds.top - old.bounds.top)
    return moves


def _unmeasured(pair: tuple[Bubble, Bubble], dragged: int) -> int:
    old, new = pair
    apart = new.bounds.centre[1] - old.bounds.centre[1]
    if apart * dragged <= 0:
        return apart
    # Each edge has moved at least as far as it seems to have.
    bounds = (dragged * 9 // 10, new.bounds.top - old.bounds.top, new.bounds.bottom - old.bounds.bottom)
    return max(bounds, key=abs)


def _may_be_part_of(text: str | None, kind: str, other_text: str | None, other_kind: str) -> bool:
    """Whether a clipped bubble may be this one.

    It can hide its words or its kind, but shows nothing false.
    """
    kinds = {kind, other_kind}
    # The text of an unknown kind is only those of its lines that are in sight.
    if text and other_text and ("unknown" not in kinds or kinds & {"text", "deleted"}):
        return same_words(text, other_text)
    return kind == other_kind or "unknown" in (kind, other_kind)


def _differ(one: str | None, other: str | None) -> bool:
    return bool(one and other) and not same_words(one, other)


def _alike(one: Bubble, other: Bubble) -> bool:
    if _differ(one.time, other.time) or ((one.edited or other.edited) and _is_reworded(one.text, other.text)):
        return False
    if not (is_whole(one) and is_whole(other)):
        if (one.text or other.text) and any(is_whole(each) and not each.text for each in (one, other)):
            return False
        # Only a clipped bubble can hide its kind.
        if one.kind != other.kind and any(is_whole(each) and each.kind == "unknown" for each in (one, other)):
            return False
        return _may_be_part_of(one.text, one.kind, other.text, other.kind)
    return (one.direction, one.kind) == (other.direction, other.kind) and same_words(one.text, other.text)


def _joined(old: Bubble, new: Bubble, lines_of: Callable[[Bubble], Sequence[str]]) -> tuple[str, ...]:
    """The lines of both sightings, from the top down. A later one may have emoji in place of dots."""
    upper, lower = (new, old) if old.clipped_top and not new.clipped_top else (old, new)
    true = {dotted(line): line for line in (*lines_of(old), *lines_of(new)) if emoji_of(line)}
    return tuple(dict.fromkeys(true.get(line, line) for line in (*lines_of(upper), *lines_of(lower))))


def _merged(old: Bubble, new: Bubble) -> Bubble:
    """Combine two looks at one bubble, and keep the most complete value of each field."""
    fuller, other = sorted(
        (new, old), key=lambda each: (not is_whole(each), each.kind == "unknown", each.time is None)
    )
    # Between texts of one length, the shorter in characters is the one with emoji for dots.
    known = [each for each in (new, old) if each.kind != "unknown" and each.text]
    worded = max(known or (new, old), key=lambda each: (len(dotted(each.text or "")), -len(each.text or "")))
    same_length = len(dotted(old.text or "")) == len(dotted(new.text or ""))
    # A text that has grown may still be cut short, with its button now out of sight.
    may_be_cut = same_length or _CUT_END.search(worded.text or "")
    text = worded.text
    if not (known or is_whole(old) or is_whole(new)):
        # The text of an unknown kind is only those of its lines that are in sight.
        text = "\n".join(_joined(old, new, lambda each: (each.text or "").splitlines())) or None
    return replace(
        fuller,
        text=text,
        read_more=(new.read_more or old.read_more) if may_be_cut else worded.read_more,
        sender=min(filter(None, (fuller.sender, other.sender)), key=len, default=None),
        names_sender=old.names_sender or new.names_sender,
        quoted=old.quoted if old.quoted and old.quoted.text else new.quoted or old.quoted,
        details=_joined(old, new, lambda each: each.details),
        forwarded=old.forwarded or new.forwarded,
        edited=old.edited or new.edited,
        day=fuller.day or other.day,
        duration=fuller.duration or other.duration,
        filename=fuller.filename or other.filename,
        delivery=new.delivery or old.delivery,
        clipped_top=old.clipped_top and new.clipped_top,
        clipped_bottom=old.clipped_bottom and new.clipped_bottom,
    )


def without_words(pages: JoinedPages, *, ours: Iterable[str]) -> JoinedPages:
    """The pages with fingerprints in place of words. Our own texts stay, because they confirm a send."""
    sent, hidden = list(ours), copy(pages)
    hidden.bubbles = [
        bubble
        if bubble.direction == "out" and bubble.text and any(same_words(bubble.text, text) for text in sent)
        else _hidden(bubble)
        for bubble in pages.bubbles
    ]
    return hidden


def with_words(messages: Sequence[ChatMessage], pages: JoinedPages) -> Sequence[ChatMessage]:
    """The stored messages with the words that are on screen for their fingerprints, only for comparing."""
    if not any(is_fingerprint(message.text) for message in messages):
        return messages
    words = {fingerprint(bubble.text): bubble.text for bubble in pages.bubbles if bubble.text}
    return [replace(message, text=words.get(message.text, message.text)) for message in messages]


def _hidden(bubble: Bubble) -> Bubble:
    text = bubble.text and fingerprint(bubble.text)
    return replace(bubble, text=text, sender=None, quoted=None, duration=None, filename=None, details=())
