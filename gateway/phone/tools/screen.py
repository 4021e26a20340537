"""The tools that control the screen. Each returns the screen that it led to."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.phone.device import PACKAGES_COMMAND
from gateway.phone.dump import Bounds
from gateway.phone.failure import PhoneFailure
from gateway.phone.session import Point, ScreenSession
from gateway.phone.tools import limits
from gateway.phone.tools.limits import ScreenNotAllowed
from gateway.phone.tools.outline import Outline, OutlineItem
from gateway.phone.tools.session import Session

SessionOf = Callable[[str | None], Awaitable[Session]]
Way = Literal["up", "down", "left", "right"]

_STALE = "Not done: the screen is no longer the one that was shown."
_NO_CONTROL = "Not done: there is no control {number} on the latest screen. Look again with phone_screen."
_STROKES: dict[Way, Point] = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
_STROKE_SHARE = 0.3


@dataclass(frozen=True)
class _ApprovedTarget:
    """What was approved: a screen, and perhaps one of its controls."""

    screen: Outline
    item: OutlineItem | None = None


class ScreenTools:
    def __init__(self, session_of: SessionOf, wake_rounds: Callable[[], None]) -> None:
        self._session_of = session_of
        self._wake_rounds = wake_rounds

    async def _intend_look(self, context: Context, phone: str | None) -> Intent:
        return Intent(f"Read the screen of {phone or 'the phone'}")

    @tool(Effect.WORK_PHONE, _intend_look)
    async def phone_screen(self, context: Context, phone: str | None = None) -> Output:
        """What the phone shows, with a number on each control."""
        session = await self._session_of(phone)
        async with session.step() as screen_session:
            return await self._result(session, await self._resume(session, screen_session))

    async def _intend_open(self, context: Context, app: str, phone: str | None) -> Intent:
        limits.check_words(app)
        package = await _package_of(await self._session_of(phone), app)
        return Intent(f"Open {package} on {phone or 'the phone'}", subject=package)

    @tool(Effect.WORK_PHONE, _intend_open)
    async def phone_open(
        self,
        context: Context,
        app: Annotated[str, Field(pattern=r"\w", max_length=200)],
        phone: str | None = None,
    ) -> Output:
        """Open an app.

        Args:
            app: Its package, or a part of that, such as chrome.
        """
        session = await self._session_of(phone)
        async with session.step() as screen_session:
            return await self._result(session, await _launch(session, screen_session, context.intent.subject))

    async def _intend_tap(self, context: Context, number: int, phone: str | None) -> Intent:
        screen, item = await self._control(phone, number)
        return Intent(f"Tap “{item.label}” in {screen.app}", subject=_ApprovedTarget(screen, item))

    @tool(Effect.WORK_PHONE, _intend_tap)
    async def phone_tap(self, context: Context, number: int, phone: str | None = None) -> Output:
        """Tap a control of the latest screen."""

        async def tap(
            session: Session, screen_session: ScreenSession, screen: Outline, item: OutlineItem | None
        ) -> None:
            await screen_session.tap(_point_of(item))

        return await self._act(phone, context.intent.subject, tap)

    async def _intend_type(self, context: Context, number: int, text: str, phone: str | None) -> Intent:
        screen, item = await self._control(phone, number)
        if item.kind not in ("field", "password"):
            raise DeskhandError(f"Not done: {number} is not a field.")
        limits.check_words(text)
        return Intent(
            f"Type into “{item.label}” in {screen.app}:\n{text}", subject=_ApprovedTarget(screen, item)
        )

    @tool(Effect.WORK_PHONE, _intend_type)
    async def phone_type(
        self,
        context: Context,
        number: int,
        text: Annotated[str, Field(max_length=10_000)],
        phone: str | None = None,
    ) -> Output:
        """Replace a field's text."""

        async def fill(
            session: Session, screen_session: ScreenSession, screen: Outline, item: OutlineItem | None
        ) -> None:
            assert item
            await screen_session.tap(_point_of(item))
            # A search box often opens a screen of its own, with another field.
            screen = await session.look(screen_session, unlike=None if screen.focus else screen)
            if limits.why_not_allowed(screen) or not screen.focus or screen.focus[0] != item.package:
                raise DeskhandError("Tapped, but nothing was typed: no field of that app took the focus.")
            await screen_session.fill_focused(text)

        return await self._act(phone, context.intent.subject, fill)

    async def _intend_swipe(
        self, context: Context, way: Way, number: int | None, phone: str | None
    ) -> Intent:
        if number is None:
            screen = await self._latest(phone)
            return Intent(f"Swipe {way} in {screen.app}", subject=_ApprovedTarget(screen))
        screen, item = await self._control(phone, number)
        return Intent(f"Swipe {way} on “{item.label}” in {screen.app}", subject=_ApprovedTarget(screen, item))

    @tool(Effect.WORK_PHONE, _intend_swipe)
    async def phone_swipe(
        self, context: Context, way: Way, number: int | None = None, phone: str | None = None
    ) -> Output:
        """Swipe the screen, or one control. Up shows what lies below."""

        async def swipe(
            session: Session, screen_session: ScreenSession, screen: Outline, item: OutlineItem | None
        ) -> None:
            lists = [
                each.bounds for each in screen.controls if each.kind == "list" and each.package == screen.app
            ]
            largest = max(lists, key=lambda area: area.width * area.height, default=screen.bounds)
            await screen_session.drag(*_stroke(item.bounds if item else largest, way))

        return await self._act(phone, context.intent.subject, swipe)

    async def _intend_key(self, context: Context, key: str, phone: str | None) -> Intent:
        """Leaving a screen is always safe. Enter acts on whatever is there."""
        if key != "enter":
            return Intent(f"Press {key} on the phone")
        screen = await self._latest(phone)
        field = next((item for item in screen.controls if (item.package, item.id) == screen.focus), None)
        if field is None:
            raise DeskhandError("Not done: enter works only in a field that has just been typed into.")
        limits.check_control(screen, field)
        return Intent(
            f"Press enter in “{field.label}” in {screen.app}", subject=_ApprovedTarget(screen, field)
        )

    @tool(Effect.WORK_PHONE, _intend_key)
    async def phone_key(
        self, context: Context, key: Literal["back", "home", "enter"], phone: str | None = None
    ) -> Output:
        """Press a key."""

        async def press(
            session: Session, screen_session: ScreenSession, screen: Outline, item: OutlineItem | None
        ) -> None:
            await screen_session.press(key)

        return await self._act(phone, context.intent.subject, press)

    async def _latest(self, phone: str | None) -> Outline:
        if screen := (await self._session_of(phone)).shown:
            return screen
        raise DeskhandError("Not done: look at the screen first, with phone_screen.")

    async def _control(self, phone: str | None, number: int) -> tuple[Outline, OutlineItem]:
        session = await self._session_of(phone)
        screen, place = session.shown, number - session.first_number
        if not screen or not 0 <= place < len(screen.controls):
            raise DeskhandError(_NO_CONTROL.format(number=number))
        limits.check_control(screen, screen.controls[place])
        return screen, screen.controls[place]

    async def _act(
        self,
        phone: str | None,
        aim: _ApprovedTarget | None,
        action: Callable[[Session, ScreenSession, Outline, OutlineItem | None], Awaitable[None]],
    ) -> Output:
        """Read the screen again, and act only if it still shows the approved target."""
        session = await self._session_of(phone)
        async with session.step() as screen_session:
            screen = await self._resume(session, screen_session)
            why_barred = limits.why_not_allowed(screen)
            item = next((each for each in screen.controls if aim and each == aim.item), None)
            moved = aim and (why_barred or not screen.is_like(aim.screen) or item != aim.item)
            if moved or why_barred is ScreenNotAllowed.WHATSAPP:
                return await self._result(session, screen, _STALE)
            try:
                await action(session, screen_session, screen, item)
            except PhoneFailure as failure:
                raise PhoneFailure(failure.trouble, f"{failure}. The action may have taken effect.") from None
            except DeskhandError as error:
                return await self._result(session, await session.look(screen_session), str(error))
            return await self._result(session, await session.look(screen_session, unlike=screen))

    async def _resume(self, session: Session, screen_session: ScreenSession) -> Outline:
        """The screen, back in the app that was left when the phone was last given back."""
        screen, left = await session.look(screen_session), session.app_to_return_to
        if not left or left == screen.app or limits.why_not_allowed(screen):
            return screen
        can_return = await session.device.launcher_activity(left)
        return await _launch(session, screen_session, left) if can_return else screen

    async def _result(self, session: Session, screen: Outline, problem: str = "") -> Output:
        why_barred = limits.why_not_allowed(screen)
        if why_barred is ScreenNotAllowed.WHATSAPP:
            # WhatsApp comes back where it was left, so a round stores any chat that has lost its badge.
            self._wake_rounds()
            await session.leave()
        text = why_barred or session.show(screen)
        return Output(
            f"{problem}\n{text}".strip(), is_error=bool(problem or why_barred), outside_text=not why_barred
        )


async def _package_of(session: Session, app: str) -> str:
    installed = re.findall(r"^package:([\w.]+)", await session.device.read(PACKAGES_COMMAND), re.MULTILINE)
    installed = [package for package in installed if not limits.is_whatsapp(package)]
    wanted = "".join(app.lower().split())
    fitting = [each for each in installed if each.lower() == wanted] or [
        each for each in installed if wanted in each.lower()
    ]
    launchable = [package for package in fitting[:20] if await session.device.launcher_activity(package)]
    if len(launchable) > 1:
        raise DeskhandError(f"Several apps fit: {', '.join(launchable)}")
    if not launchable:
        raise DeskhandError(f"No app's package has {wanted!r} in it. Press home and look for its icon.")
    return str(launchable[0])


async def _launch(session: Session, screen_session: ScreenSession, package: str) -> Outline:
    before = await session.look(screen_session)
    await screen_session.start_app(package)
    return await session.look(
        screen_session, unlike=None if before.app == package else before, launching=True
    )


def _point_of(item: OutlineItem | None) -> Point:
    if item is None or item.point is None:
        raise DeskhandError("Not done: that is a list, or something covers it. Swipe first.")
    return item.point


def _stroke(area: Bounds, way: Way) -> tuple[Point, Point]:
    """Through the middle and well clear of the edges, where a swipe is the system's."""
    (x, y), (across, down) = area.centre, _STROKES[way]
    dx, dy = int(area.width * _STROKE_SHARE * across), int(area.height * _STROKE_SHARE * down)
    return (x - dx, y - dy), (x + dx, y + dy)
