"""Controlling WhatsApp: looking at the screen, waiting for it, scrolling, and going back to the chat list.

A "look" is one dump of the screen, and a "page" is the part of a list or chat that one look shows.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import TypeVar

from gateway.phone.dump import Bounds, Names, UnreadableDump, dotted, emoji_of, short_id
from gateway.phone.failure import FailureCode, PhoneFailure
from gateway.phone.session import Point, ScreenSession
from gateway.whatsapp.android.look_timing import LookTiming
from gateway.whatsapp.android.pages import has_moved
from gateway.whatsapp.android.screens.ids import DEFAULT_IDS, Ids
from gateway.whatsapp.android.screens.model import (
    Blocker,
    ChatList,
    ChatScreen,
    Dialog,
    Lock,
    Other,
    Screen,
    Search,
    TextNode,
)
from gateway.whatsapp.android.screens.read import dotted_nodes, read_screen, shows_banner
from gateway.whatsapp.comparing import comparable
from gateway.whatsapp.model import OpenFailure

S = TypeVar("S", bound=Screen)
Listing = TypeVar("Listing", ChatList, Search)

# The pause before each look, in seconds. A wait ends at the first look that shows what it waits for.
LONG_WAIT = (0, 0, 0, 0, 0.05, 0.05, 0.1, 0.1, 0.1, 0.2, 0.2, 0.4, 0.8, 1.0, 2.0, 3.0)
BRIEF = LONG_WAIT[:12]

_MAX_STEPS_TO_LIST = 6
_MAX_FLINGS = 200
_SCREENS_KEPT = 8
_DRAG_SHARE = 0.7
# A dialog that only shows progress goes by itself, and Back would cancel what it waits for.
_DIALOG_GRACE_SECONDS = 0.5
# A banner stays for about five seconds, and another may follow it.
_BANNER_PAUSES = (0.5,) * 40


class App:
    def __init__(self, session: ScreenSession, package: str, ids: Ids = DEFAULT_IDS) -> None:
        self.session = session
        self.package = package
        self.ids = ids
        self.renamed: str | None = None
        """A control that was on screen under an id that is not in the table."""
        self.unchecked_text: tuple[str, str] | None = None
        """A chat's title and the text that we typed for it, until we see that text in the right box."""
        self.screen: Screen | None = None
        """What the last look showed. None if it could not be read."""
        self.restarted = False
        """WhatsApp had to be restarted. The screen that it showed before may have covered an open chat."""
        self._has_seen_list = False
        self._has_closed_dialog = False
        self._xml = ""
        self.looked_at = 0.0
        """When the last look began."""
        # About half of a round's looks show a screen that it has just seen.
        self._read = lru_cache(_SCREENS_KEPT)(partial(read_screen, ids=ids, package=package))
        self._timing = LookTiming()

    @property
    def shows_text_field(self) -> bool:
        return 'class="android.widget.EditText"' in self._xml

    @property
    def open_failure(self) -> OpenFailure:
        """Why the chat that we just tried to open could not be read, according to the last look."""
        if isinstance(self.screen, ChatScreen):
            return OpenFailure.UNREADABLE
        if isinstance(self.screen, Dialog) or self._has_closed_dialog:
            return OpenFailure.DIALOG
        is_known = isinstance(self.screen, ChatList | Search)
        return OpenFailure.NO_RESPONSE if is_known else OpenFailure.UNKNOWN_SCREEN

    async def launch(self) -> Screen:
        """Bring WhatsApp to the front. It comes back where it was left, which may be inside a chat."""
        screen = await self._start(afresh=False)
        if isinstance(self.screen, Lock):
            raise PhoneFailure(FailureCode.LOCKED, "The phone is locked")
        # The phone's maker draws the app lock, so only the name of its activity identifies it.
        if not screen and "AppAuthenticationActivity" in await self.session.activity_in_front():
            raise PhoneFailure(FailureCode.BLOCKED, "WhatsApp is waiting for a person: app lock", "app_lock")
        # It may have been left on a photo, a sheet or its settings, where no button is known to be safe.
        if isinstance(screen, Dialog) or (self.screen and _unrecognised(self.screen)):
            screen, self.restarted = await self._start(afresh=True), True
        if isinstance(screen, Blocker) and screen.dismiss:
            await self._watch(partial(_has_moved_on, screen), LONG_WAIT)
            screen = self.screen
        if screen is None:
            raise _unreadable("WhatsApp did not open on a screen that can be read")
        return screen

    async def _start(self, *, afresh: bool) -> Screen | None:
        await self.session.start_app(self.package, afresh=afresh)
        for look, pause in enumerate(LONG_WAIT):
            await self._look(pause, checking_for_owner=False)
            # Waking, unlocking and launching are stamped as activity when they finish, not when asked for.
            self.session.claim_activity()
            may_be_closing = afresh and isinstance(self.screen, Dialog) and look < len(BRIEF) - 1
            if self.screen and not (_elsewhere(self.screen) or _unrecognised(self.screen) or may_be_closing):
                return self.screen
        return None

    async def watch_for(
        self, kind: type[S], condition: Callable[[S], object] = bool, pauses: Sequence[float] = LONG_WAIT
    ) -> S | None:
        """Look until a screen of this kind meets the condition. None if it never does."""
        if await self._watch(lambda screen: isinstance(screen, kind) and condition(screen), pauses):
            assert isinstance(self.screen, kind)
            return self.screen
        return None

    async def wait_for(self, kind: type[S], condition: Callable[[S], object] = bool) -> S:
        if screen := await self.watch_for(kind, condition):
            return screen
        raise _unreadable(f"WhatsApp did not show the expected {kind.__name__} screen")

    async def again(self, screen: S) -> S:
        """Look again at a screen that should still be showing. Only the owner can have left it."""

        def is_back(now: Screen) -> bool:
            return type(now) is type(screen) and _is_as_drawn(now, screen)

        await self._watch(is_back, LONG_WAIT, changing=False)
        now = self.screen
        if not isinstance(now, type(screen)):
            raise _unreadable("WhatsApp left the screen that it was on")
        if isinstance(now, ChatScreen) and isinstance(screen, ChatScreen):
            self._check_same_title(now, screen)
        return now

    async def watch_chat(
        self, page: ChatScreen, condition: Callable[[ChatScreen], object], pauses: Sequence[float] = BRIEF
    ) -> ChatScreen:
        """The open chat when it meets the condition, or as it is when the wait runs out."""
        await self.watch_for(ChatScreen, lambda now: _is_as_drawn(now, page) and condition(now), pauses)
        return await self.as_last_seen(page)

    async def as_last_seen(self, page: ChatScreen) -> ChatScreen:
        """The open chat from the last look. If that look showed something else, look again."""
        if not isinstance(self.screen, ChatScreen):
            return await self.again(page)
        self._check_same_title(self.screen, page)
        return self.screen

    async def with_emoji(self, screen: S) -> S:
        """The screen of the last look, with its emoji. A dump shows each emoji as dots.

        If the screen has moved since that look, some dots stay, and we look again.
        """
        if not dotted_nodes(screen):
            return screen
        xml = self._xml
        nodes = dotted_nodes(self._read(xml))
        for _ in range(2):
            true_texts = await self._true_texts(nodes)
            restored = read_screen(xml, self.ids, package=self.package, true_texts=true_texts)
            if all(node.text in true_texts[node.resource_id] for node in dotted_nodes(restored)):
                break
            # Only WhatsApp's texts are compared, since the status bar changes by itself.
            if (await self.again(screen)).texts != self._read(xml).texts:
                break
        assert isinstance(restored, type(screen))
        return restored

    async def _true_texts(self, nodes: Sequence[TextNode]) -> dict[str, list[str | None]]:
        """For each id, the texts by instance, with None for those that were not asked for."""
        texts: dict[str, list[str | None]] = {}
        for node in nodes:
            known = texts.setdefault(node.resource_id, [])
            known += [None] * (node.instance - len(known))
            known.append(await self.session.true_text(node.resource_id, node.instance))
        return texts

    async def check_title_emoji(self, page: ChatScreen, title: str) -> None:
        """Give way to the owner if the open chat's title has other emoji than this title."""
        if emoji_of(title):
            nodes = [node for node in page.texts if short_id(node.resource_id) in self.ids.title]
            shown = [await self.session.true_text(node.resource_id, node.instance) or "" for node in nodes]
            if emoji_of(title) not in map(emoji_of, shown):
                raise self.session.yield_to_owner()

    async def tap(self, bounds: Bounds) -> None:
        self._has_closed_dialog = False
        await self.session.tap(bounds.centre)

    async def tap_control(self, names: Names) -> bool:
        """Tap a control of the last look where it is now. False, with no tap, if it is gone or covered."""
        shown = self._shown_id(names)
        return shown is not None and await self.session.tap_id(shown)

    async def tap_send(self, typed: ChatScreen) -> None:
        """Tap Send only if the box still holds this page's text. The owner may have opened another chat."""
        if button := self._shown_id(self.ids.send_button):
            await self.session.tap_id_if(
                button, self._full_ids(self.ids.compose_box), dotted(typed.draft or "")
            )

    async def set_text(self, names: Names, text: str, *, as_on: Screen | None = None) -> bool:
        """Fill a box. False if it is gone, or no longer holds what it held on the screen `as_on`."""
        shown = (node.text for node in (as_on.texts if as_on else ()) if short_id(node.resource_id) in names)
        return await self.session.set_text(self._full_ids(names), text, if_shows=next(shown, ""))

    def _full_ids(self, names: Names) -> list[str]:
        return [f"{self.package}:id/{name}" for name in names]

    def _shown_id(self, names: Names) -> str | None:
        return next((each for each in self._full_ids(names) if f'resource-id="{each}"' in self._xml), None)

    async def scroll(self, page: Listing, *, down: bool, distance: int | None = None) -> Listing:
        """Show what lies below or above. The page comes back the same at the end of its list."""
        assert page.viewport
        await self.session.drag(*_drag_points(page.viewport.bounds, down=down, distance=distance))
        return await self.again(page)

    async def scroll_back(self, page: ChatScreen, distance: int) -> ChatScreen:
        """Show older messages. We never drag a chat the other way: past a group's end, that starts a call."""
        await self.session.drag(*_drag_points(page.viewport.bounds, down=False, distance=distance))
        return await self.again(page)

    async def to_top(self, page: ChatList) -> ChatList:
        viewport = page.viewport
        for step in range(_MAX_FLINGS):
            if not viewport or not viewport.scrollable or _shows_top(page):
                break
            before = page
            # A drag shows at once whether the list can move. A fling that moves nothing costs a long wait.
            if step == 0 and page.search_bar:
                page = await self.scroll(page, down=False)
            else:
                await self.session.fling(*_drag_points(viewport.bounds, down=False))
                moved = await self.watch_for(ChatList, partial(_rows_differ, before), BRIEF)
                page = moved or await self.again(page)
            if page.rows == before.rows:
                break
        return page

    async def to_latest(self, page: ChatScreen) -> ChatScreen:
        """Jump to the end of the open chat."""
        if not page.scroll_to_bottom:
            return page
        await self.tap_control(self.ids.scroll_to_bottom)
        return await self.watch_chat(page, lambda now: not now.scroll_to_bottom)

    async def fling_to_latest(self, page: ChatScreen) -> ChatScreen:
        """Go to the end of a chat that has no jump button. A fling never rests, so it starts no call."""
        for _ in range(_MAX_FLINGS):
            before = page
            await self.session.fling(*_drag_points(page.viewport.bounds, down=True))
            page = await self.watch_chat(page, partial(has_moved, before))
            if page.scroll_to_bottom or not has_moved(before, page):
                break
        return await self.to_latest(page)

    async def to_list(self) -> ChatList:
        """Go from wherever the last look was to the chat list."""
        may_restart = self._has_seen_list
        for _ in range(_MAX_STEPS_TO_LIST):
            left = self.screen
            if isinstance(left, ChatList):
                self._has_seen_list = True
                return left
            closed = (Blocker,) if isinstance(left, Blocker) else ()
            if await self._step_back(left) and await self._watch(
                partial(_has_moved_on, left), LONG_WAIT, closed=closed
            ):
                continue
            if not may_restart:
                break
            may_restart = False
            await self.session.check_for_owner()
            await self._start(afresh=True)
        if isinstance(self.screen, Dialog):
            raise _blocked(self.screen)
        raise _unreadable("WhatsApp did not return to its chat list")

    async def _step_back(self, screen: Screen | None) -> bool:
        """Take one step towards the chat list. False if no way back is known."""
        match screen:
            case Blocker() if screen.needs_human:
                raise _blocked(screen)
            case Blocker():
                await self.tap_control(self.ids.harmless_button)
            case Other(what="tab", chats_tab=tab) if tab:
                await self.tap(tab.bounds)
            # The arrow leaves in one tap, where the Back key would first close the keyboard.
            case ChatScreen(back=Bounds()):
                if not await self.tap_control(self.ids.back):
                    await self.again(screen)
                    await self.tap_control(self.ids.back)
            case Search(back=Bounds() as arrow):
                await self.tap(arrow)
            case ChatScreen() | Search() | Other(what="menu" | "picker"):
                await self.session.back()
            # Our own tap led here.
            case Other(what="unrecognised") if self._has_seen_list:
                await self.session.back()
            case _:
                return False
        return True

    async def _watch(
        self,
        wanted: Callable[[Screen], object],
        pauses: Sequence[float],
        *,
        changing: bool = True,
        closed: tuple[type[Screen], ...] = (),
    ) -> bool:
        """Look until the wanted screen shows.

        Each kind of prompt is closed once, and `closed` lists those.
        """
        looks_elsewhere = 0
        for look, pause in enumerate(pauses):
            if changing and not look:
                # An earlier look would only show the old screen.
                pause = max(self._timing.first_look - self.session.seconds_since_touch, 0)
            began = self.session.seconds_since_touch + pause
            await self._look(pause, checking_for_owner=True)
            if isinstance(self.screen, Dialog) and Dialog not in closed:
                await self._look(_DIALOG_GRACE_SECONDS, checking_for_owner=True)
            if (screen := self.screen) is None:
                continue
            is_wanted = wanted(screen)
            if changing:
                (self._timing.note_hit if is_wanted and is_drawn(screen) else self._timing.note_miss)(began)
            if is_wanted:
                return True
            if isinstance(screen, Blocker | Dialog) and type(screen) not in closed:
                await self._close(screen)
                return await self._watch(wanted, LONG_WAIT, closed=(*closed, type(screen)))
            # A dump taken between two screens can hold only the launcher or the status bar.
            looks_elsewhere = looks_elsewhere + 1 if _elsewhere(screen) else 0
            if looks_elsewhere == len(BRIEF):
                raise self.session.yield_to_owner()
            if closed and look >= len(BRIEF) - 1 and isinstance(screen, ChatList | Search):
                # The prompt came instead of the chat, so no other screen will follow.
                break
        if isinstance(self.screen, Blocker | Dialog):
            raise _blocked(self.screen)
        return False

    async def _close(self, prompt: Blocker | Dialog) -> None:
        if isinstance(prompt, Dialog):
            # It came up while we had the screen, and Back does not agree to anything.
            await self.session.back()
            self._has_closed_dialog = True
        elif prompt.needs_human:
            raise _blocked(prompt)
        else:
            await self.tap_control(self.ids.harmless_button)

    async def dump(self, *, checking_for_owner: bool) -> str:
        await self._look(0, checking_for_owner=checking_for_owner)
        return self._xml

    async def _look(self, pause: float, *, checking_for_owner: bool) -> None:
        """Look, and wait until any notification banner has gone. A banner hides the screen and takes taps."""
        await self._look_once(pause, checking_for_owner=checking_for_owner)
        pauses = iter(_BANNER_PAUSES)
        while self.screen and not _elsewhere(self.screen) and shows_banner(self._xml, self.ids):
            if (wait := next(pauses, None)) is None:
                raise PhoneFailure(FailureCode.BLOCKED, "A notification stays on top of WhatsApp")
            if not checking_for_owner:
                self.session.claim_activity()
                checking_for_owner = True
            await self._look_once(wait, checking_for_owner=True)

    async def _look_once(self, pause: float, *, checking_for_owner: bool) -> None:
        due_at = self.session.clock.steady() + pause
        if pause:
            await self.session.clock.sleep(pause)
        self.screen, self.looked_at = None, self.session.clock.now()
        self._xml = await self.session.dump(checking_for_owner=checking_for_owner)
        self._timing.note_duration(self.session.clock.steady() - due_at)
        try:
            self.screen = self._read(self._xml)
        except UnreadableDump:
            return

    def _check_same_title(self, now: ChatScreen, before: ChatScreen) -> None:
        if comparable(now.title) != comparable(before.title):
            raise self.session.yield_to_owner()


def is_drawn(screen: Screen) -> bool:
    """Whether the screen is complete. A chat's frame is drawn before its messages."""
    return not isinstance(screen, ChatScreen) or bool(screen.messages or screen.system_notices)


def _is_as_drawn(now: Screen, before: Screen) -> bool:
    """A page that is still blank must not be used, because it would join any other page."""
    return is_drawn(now) or not is_drawn(before)


def can_scroll(page: ChatList | Search) -> bool:
    return bool(page.viewport and page.viewport.scrollable)


def drag_distance(view: Bounds) -> int:
    return int(view.height * _DRAG_SHARE)


def distance_to_top(view: Bounds, item: Bounds) -> int:
    """The drag that lifts this item to the head of its list, if that is longer than the usual one."""
    usual = drag_distance(view)
    return max(usual, min(item.top - view.top, view.centre[1] + usual // 2))


def _drag_points(view: Bounds, *, down: bool, distance: int | None = None) -> tuple[Point, Point]:
    """The start and end of a drag.

    A long drag ends outside the list, because one that starts near the bottom of the screen would be a system
    gesture.
    """
    (x, middle), usual, way = view.centre, drag_distance(view), 1 if down else -1
    start = middle + min(distance or usual, usual) // 2 * way
    return (x, start), (x, start - (distance or usual) * way)


def _shows_top(page: ChatList) -> bool:
    """Whether the list is at its top.

    Only newer versions show this: their search bar scrolls with the list.
    """
    in_list = page.search_bar and page.viewport and page.search_bar.top >= page.viewport.bounds.top
    return bool(in_list) and not any(row.clipped_top for row in page.rows)


def _rows_differ(before: ChatList, now: ChatList) -> bool:
    return before.rows != now.rows


def _elsewhere(screen: Screen) -> bool:
    return isinstance(screen, Lock) or (isinstance(screen, Other) and screen.what in ("foreign", "shade"))


def _unrecognised(screen: Screen) -> bool:
    return isinstance(screen, Other) and screen.what == "unrecognised"


def _has_moved_on(left: Screen | None, screen: Screen) -> bool:
    """Whether we have reached another screen. A prompt does not count: the wait goes on, and closes it."""
    if isinstance(screen, Dialog):
        return False
    is_another = type(screen) is not type(left) or (isinstance(left, Other) and _unrecognised(left))
    return is_another and not _elsewhere(screen) and not _unrecognised(screen)


def _unreadable(detail: str) -> PhoneFailure:
    return PhoneFailure(FailureCode.UNREADABLE, detail)


def _blocked(screen: Blocker | Dialog) -> PhoneFailure:
    reason = screen.reason if isinstance(screen, Blocker) else "a_dialog"
    return PhoneFailure(
        FailureCode.BLOCKED, f"WhatsApp is waiting for a person: {reason.replace('_', ' ')}", reason
    )
