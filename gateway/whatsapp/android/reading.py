"""Reading an open chat, from its end back to its first new message."""

from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import pairwise

from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.whatsapp.android.adopting import misses_notified
from gateway.whatsapp.android.app import App, drag_distance
from gateway.whatsapp.android.matching import ChatMatch, Clues, cleared_from, identify_chat
from gateway.whatsapp.android.pages import (
    CONVINCING_RUN,
    JoinedPages,
    has_moved,
    short_step,
)
from gateway.whatsapp.android.screens.model import Bubble, ChatScreen
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.model import ChatKind

MAX_PAGES = 1000
# The most pages to read only to learn which chat this is, and whether it is a group.
_MAX_PAGES_OF_CONTEXT = 4
# The most pages to read to find the first new message, when no badge or divider shows it.
_MAX_PAGES_UNBADGED = 40
_MAX_STARTS = 4
# WhatsApp shows 3,072 more characters each time, and a message has at most 65,536.
_MAX_EXPANSIONS = 25
# A tap on "Read more" finds nothing while the chat is being drawn again.
_MAX_FAILED_TAPS = 2


class _PagesDoNotJoin(Exception):
    """The pages read so far cannot be trusted to join, so the reading starts again from the end."""


class ChatReader:
    def __init__(
        self,
        app: App,
        page: ChatScreen,
        clues: Clues,
        take_photos: Callable[[JoinedPages, int], Awaitable[None]],
    ) -> None:
        self._app = app
        self._clues = clues
        self._expected = clues.expected
        self._candidates = clues.candidates
        self._take_photos = take_photos
        self._has_divider = False
        self._drags = 0
        """The drags that have been made since the chat's end."""
        self._whole_drags_left = MAX_PAGES
        self._has_stalled = self._keeps_failing = False
        self._pages_turned = 0.0
        """A short step counts for its share of a page."""
        self._at_start = not page.viewport.scrollable
        self._failed_taps: Counter[str | None] = Counter()
        self._saw_whole_end = True
        self.pages = JoinedPages(page)

    async def run(self) -> ChatMatch:
        if not self._shows_end():
            await self._start_at_end()
        starts = passes = 0
        has_recounted = False
        while starts < _MAX_STARTS:
            try:
                await self._complete_page()
                await self._read_back()
                if self._may_be_miscounted() and not has_recounted:
                    has_recounted = True
                    raise _PagesDoNotJoin
                if not self._cut_below() or passes == _MAX_EXPANSIONS:
                    return self._match()
                passes += 1
            except _PagesDoNotJoin:
                starts += 1
                self._keeps_failing = starts >= _MAX_STARTS // 2
                self.pages.page = await self._app.again(self.pages.page)
            await self._start_at_end()
        raise PhoneFailure(FailureCode.UNREADABLE, "Two pages of a chat could not be joined")

    async def _start_at_end(self) -> None:
        app, page = self._app, self.pages.page
        self._has_divider |= self.pages.divider is not None
        if not page.scroll_to_bottom and not self._shows_end():
            # WhatsApp shows the button only at some distance from the end.
            page = await app.scroll_back(page, drag_distance(page.viewport.bounds))
            page = page if page.scroll_to_bottom else await app.fling_to_latest(page)
        page = await app.to_latest(page)
        if page.scroll_to_bottom:
            raise PhoneFailure(FailureCode.UNREADABLE, "A chat did not scroll to its end")
        self.pages, self._at_start, self._drags = JoinedPages(page), not page.viewport.scrollable, 0
        self._saw_whole_end = not any(bubble.clipped_bottom for bubble in page.messages[-1:])

    def _match(self) -> ChatMatch:
        return identify_chat(self.pages, self._clues, at_start=self._at_start)

    async def _read_back(self) -> None:
        began = needed_until = self._pages_turned
        while not self._at_start and (pages := self._pages_turned - began) < MAX_PAGES:
            may_search = pages < _MAX_PAGES_UNBADGED
            searches = (
                self._misses_unbadged,
                self._misses_answered,
                self._misses_notified,
                self._misses_cleared,
                self._misses_old_record,
            )
            is_needed = self._misses_unread() or (may_search and any(misses() for misses in searches))
            has_spare = self._pages_turned - needed_until < _MAX_PAGES_OF_CONTEXT
            if not is_needed and not (has_spare and self._wants_context()):
                return
            self._at_start = not await self._turn_page()
            if is_needed:
                needed_until = self._pages_turned

    def _misses_unread(self) -> bool:
        pages = self.pages
        too_few = _incoming(pages.bubbles) < self._expected.unread
        return pages.divider is None and (self._has_divider or too_few)

    def _may_be_miscounted(self) -> bool:
        """Whether the divider's count differs. If a bubble grows, those that are alike join wrongly."""
        pages = self.pages
        unread = [] if pages.divider is None else pages.bubbles[pages.divider :]
        has_repeats = any(one.text and one.text == other.text for one, other in pairwise(unread))
        return has_repeats and pages.unread_count not in (None, _incoming(unread))

    def _misses_unbadged(self) -> bool:
        match = self._match()
        if not self._expected.unbadged:
            may_be_above = self.pages.divider is None or bool(self._expected.unwatched_times)
            return match.fresh_from == 0 and may_be_above
        if match.fresh_from == 0 or (self._candidates and match.stored_until is None):
            return True
        return self._may_end_earlier()

    def _misses_answered(self) -> bool:
        """A send is waiting, and some of the messages that it answers are still out of sight."""
        if not any(each.answered for each in self._candidates):
            return False
        match = self._match()
        answered = next((each.answered for each in self._candidates if each.chat == match.chat), 0)
        return bool(answered and match.stored_until) and not self.pages.reaches(
            answered, match.stored_until or 0
        )

    def _misses_notified(self) -> bool:
        return bool(self._clues.notified) and misses_notified(self.pages, self._clues, self._match())

    def _misses_cleared(self) -> bool:
        """Whether a message whose badge a reply by the link has cleared may be further up."""
        if not self._clues.link_replies or self._match().stored_until is not None:
            return False
        return not cleared_from(self.pages, self._clues, None)

    def _misses_old_record(self) -> bool:
        """Whether it may be a renamed chat, with today's messages between here and its stored ones."""
        pages = self.pages
        # A group may have hundreds a day, and it is never on the waiting list.
        may_be_renamed = self._expected.has_new_title and not (self._candidates or pages.group)
        return may_be_renamed and not any(bubble.day for bubble in pages.bubbles)

    def _may_end_earlier(self) -> bool:
        chat = self._match().chat
        records = [each.last_messages for each in self._candidates if chat in (None, each.chat)]
        return any(map(self.pages.fits_loosely, records))

    def _surely_stored(self) -> int:
        """How many bubbles are certainly stored, whatever earlier pages may show."""
        is_open = self._misses_unread() or (self.pages.divider is None and self._may_end_earlier())
        return 0 if is_open else self._match().stored_until or 0

    def _wants_context(self) -> bool:
        match, pages = self._match(), self.pages
        bubbles, has_news = pages.bubbles, match.fresh_from < len(pages.bubbles)
        if match.kind is ChatKind.UNKNOWN and has_news:
            return True
        if match.stored_until is not None:
            # A message or two may be the same in a namesake's chat.
            return bool(self._expected.namesake_previews) and match.stored_until < CONVINCING_RUN
        may_have_record = self._candidates or self._expected.has_new_title
        if may_have_record or (has_news and match.fresh_from == 0 and bubbles[0].clipped_top):
            return True
        # Unread messages lie below the owner's last one, so a divider cannot be above it.
        divider_may_be_above = pages.divider is None or self._expected.interrupted
        return divider_may_be_above and _incoming(bubbles) == len(bubbles)

    def _shows_end(self) -> bool:
        pages, page = self.pages, self.pages.page
        if not page.viewport.scrollable:
            return True
        unread = _incoming(pages.bubbles[pages.divider or 0 :])
        below = pages.offset + len(page.messages) < len(pages.bubbles)
        if below or page.scroll_to_bottom or unread < (pages.unread_count or 0):
            return False
        return bool(page.messages) and not page.messages[-1].clipped_bottom

    def _cut_below(self) -> bool:
        """Whether to read the end again: an expanded text or a new message may be partly out of sight."""
        bubbles = self.pages.bubbles
        ends_cut = self._saw_whole_end and any(bubble.clipped_bottom for bubble in bubbles[-1:])
        return ends_cut or any(map(self._is_cut, bubbles[self._first_new() :]))

    def _is_cut(self, bubble: Bubble) -> bool:
        is_worth_a_tap = self._failed_taps[bubble.text] < _MAX_FAILED_TAPS
        return bubble.read_more is not None and bubble.direction == "in" and is_worth_a_tap

    def _first_new(self) -> int:
        if (self.pages.divider is None and not self._surely_stored()) or self._misses_cleared():
            return 0
        return self._match().fresh_from

    async def _turn_page(self) -> bool:
        before = self.pages.page
        step = short_step(before) if self._whole_drags_left <= 0 else None
        whole = drag_distance(before.viewport.bounds)
        if self._keeps_failing:
            # A whole drag may end each time where bubbles that look alike hide its length.
            step = short_step(before) or whole // 2
        page = await self._app.scroll_back(before, step or whole)
        self._pages_turned += step / whole if step else 1
        self._follow(page, step or whole)
        if has_moved(before, page):
            self._whole_drags_left -= 1
            self._drags += 1
        if self.pages.doubtful and not step:
            # On the next reading, the drags before this one are certain to go their whole length.
            self._whole_drags_left = self._drags - 1
            raise _PagesDoNotJoin
        # A bubble taller than the screen looks the same all the way through.
        inside_one = any(each.clipped_top and each.clipped_bottom and not each.time for each in page.messages)
        moved = inside_one or has_moved(before, page)
        if not moved and _goes_on_above(page) and not self._has_stalled:
            # The look was stale, or the drag put identical bubbles exactly where others had been.
            self._has_stalled, self._whole_drags_left = True, 0
            raise _PagesDoNotJoin
        await self._complete_page()
        return moved

    async def _complete_page(self) -> None:
        """Get the whole and true text of the page's new bubbles."""
        await self._restore_emoji()
        if any(bubble.kind == "image" for bubble in self.pages.page.messages):
            await self._take_photos(self.pages, self._first_new())
        for _ in range(_MAX_EXPANSIONS):
            page, skipped = self.pages.page, max(self._first_new() - self.pages.offset, 0)
            cut = next(filter(self._is_cut, _new_or_edited(page, skipped)), None)
            if cut is None or cut.read_more_label is None:
                return
            above = page.messages[: page.messages.index(cut)]
            instance = sum(bubble.read_more_label == cut.read_more_label for bubble in above)
            await self._app.session.tap_described(cut.read_more_label, instance)
            after = await self._app.watch_chat(page, partial(has_moved, page))
            if not has_moved(page, after):
                self._failed_taps[cut.text] += 1
            self._follow(after)
            await self._restore_emoji()

    async def _restore_emoji(self) -> None:
        page = self.pages.page
        on_record = max(self._surely_stored() - self.pages.offset, 0)
        ours = comparable(self._expected.just_sent or "")
        unknown = [
            each
            for each in _new_or_edited(page, on_record)
            if not ours or comparable(each.text or "") != ours
        ]
        if any(_has_dots(bubble) for bubble in unknown):
            restored = await self._app.with_emoji(page)
            if isinstance(self._app.screen, ChatScreen) and has_moved(page, self._app.screen):
                raise _PagesDoNotJoin
            self._follow(restored)

    def _follow(self, page: ChatScreen, dragged: int = 0) -> None:
        if not self.pages.follow(page, dragged):
            raise _PagesDoNotJoin


def _goes_on_above(page: ChatScreen) -> bool:
    return not page.system_notices and any(bubble.clipped_top for bubble in page.messages)


def _new_or_edited(page: ChatScreen, on_record: int) -> list[Bubble]:
    return [bubble for index, bubble in enumerate(page.messages) if index >= on_record or bubble.edited]


def _incoming(bubbles: Sequence[Bubble]) -> int:
    return sum(bubble.direction == "in" for bubble in bubbles)


def _has_dots(bubble: Bubble) -> bool:
    sender = bubble.sender if bubble.names_sender else None
    texts = (bubble.text, sender, bubble.filename, bubble.quoted and bubble.quoted.text, *bubble.details)
    return any(".." in (text or "") for text in texts)
