"""The console's routes for bookings. `?phone=` names the diary, and times are on the owner's clock."""

from collections.abc import Awaitable
from datetime import timedelta

from aiohttp import web

from agent.language import Text
from gateway.api.bodies import Body, body_of
from gateway.api.errors import ApiError
from gateway.booking.diary import Diary
from gateway.booking.records import Booking, BookingRefused, RefusalReason
from gateway.booking.setup import Setup
from gateway.booking.times import local, parse_day
from gateway.booking.wording import summary, when
from gateway.whatsapp.service import WhatsApp
from gateway.whatsapp.store.orders import chat_id_of

_REFUSALS = {
    RefusalReason.NOT_FOUND: Text("There is no such booking."),
    RefusalReason.PAST: Text("That time has passed."),
    RefusalReason.CLOSED: Text("That time is outside the opening hours."),
    RefusalReason.TAKEN: Text("That time is taken by another booking."),
    RefusalReason.BUSY: Text("That time is busy in the calendar."),
    RefusalReason.SKIPPED: Text("The clocks change at that time."),
    RefusalReason.REPEATED: Text("The clocks change at that time."),
}
_NEAREST = Text("The nearest are:")
_ID = r"{id:\d{1,18}}"


class _Service(Body):
    name: str
    minutes: int


class _SetupChange(Body):
    """Only what is given changes."""

    hours: str | None = None
    notice: int | None = None
    ahead: int | None = None
    reminders: bool | None = None
    close: tuple[str, str] | None = None
    reopen: tuple[str, str] | None = None
    service: _Service | None = None
    remove: str | None = None

    def applied_to(self, setup: Setup) -> Setup:
        if self.hours is not None:
            setup = setup.with_hours(self.hours)
        if self.notice is not None:
            setup = setup.with_notice(self.notice)
        if self.ahead is not None:
            setup = setup.with_days_ahead(self.ahead)
        if self.reminders is not None:
            setup = setup.with_reminders(self.reminders)
        if self.close:
            setup = setup.with_closed(*self.close)
        if self.reopen:
            setup = setup.with_closed(*self.reopen, is_closed=False)
        if self.service:
            setup = setup.with_service(self.service.name, self.service.minutes)
        return setup if self.remove is None else setup.without_service(self.remove)


class _Time(Body):
    start: str
    anyway: bool = False


class _NewBooking(_Time):
    service: str
    name: str = ""


class _Calendar(Body):
    address: str
    user: str = ""
    password: str = ""
    name: str = ""


class BookingRoutes:
    def __init__(self, whatsapp: WhatsApp) -> None:
        self._bookings = whatsapp.business.bookings
        self._chats = whatsapp.business.chat_bookings
        self._wake = whatsapp.wake
        self._config = whatsapp.config
        self._clock = whatsapp.clock

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/console/bookings", self._read),
            web.post("/console/bookings", self._add),
            web.patch("/console/bookings/setup", self._change_setup),
            web.patch(f"/console/bookings/{_ID}", self._move),
            web.delete(f"/console/bookings/{_ID}", self._cancel),
            web.post("/console/calendars", self._add_calendar),
            web.delete(f"/console/calendars/{_ID}", self._remove_calendar),
        ]

    async def _diary(self, request: web.Request) -> Diary:
        return await self._bookings.diary(request.query.get("phone") or next(iter(self._config().phones), ""))

    async def _read(self, request: web.Request) -> web.Response:
        """The set-up, and the bookings of `day`, or of today."""
        diary, settings = await self._diary(request), self._config()
        today = local(self._clock.now(), settings.user.zone).date()
        day = parse_day(request.query["day"]) if request.query.get("day") else today
        bookings = await diary.owner_list(day, day + timedelta(days=1))
        later = await diary.owner_list(day + timedelta(days=1))
        return web.json_response(
            {
                "phones": list(settings.phones),
                "today": str(today),
                "day": str(day),
                "next_day": str(later[0].start.date()) if later else None,
                "bookings": [each.shown() | {"chat": chat_id_of(each.customer)} for each in bookings],
                "setup": (await diary.setup()).shown(),
                "calendars": [
                    {"id": each.id, "label": each.source.label, "status": each.status}
                    for each in await diary.calendars.all()
                ],
            }
        )

    async def _change_setup(self, request: web.Request) -> web.Response:
        change, language = await body_of(request, _SetupChange), self._config().user.language
        outside = await (await self._diary(request)).change_setup(change.applied_to)
        return web.json_response({"outside_hours": [summary(each, language) for each in outside]})

    async def _add(self, request: web.Request) -> web.Response:
        new, diary = await body_of(request, _NewBooking), await self._diary(request)
        return await self._done(diary.owner_add(new.service, new.start, new.name, anyway=new.anyway))

    async def _move(self, request: web.Request) -> web.Response:
        to, diary = await body_of(request, _Time), await self._diary(request)
        change = diary.owner_move(int(request.match_info["id"]), to.start, to.anyway)
        return await self._done(change, tell=request.query.get("tell") == "true")

    async def _cancel(self, request: web.Request) -> web.Response:
        change = (await self._diary(request)).owner_cancel(int(request.match_info["id"]))
        return await self._done(change, tell=request.query.get("tell") == "true")

    async def _done(self, change: Awaitable[Booking], tell: bool = False) -> web.Response:
        language = self._config().user.language
        try:
            async with self._chats.store.transaction():
                booking = await change
                told = tell and await self._chats.tell_of(booking)
        except BookingRefused as refused:
            words = _REFUSALS[refused.reason](language) if refused.reason in _REFUSALS else refused.reason
            others = "; ".join(when(start, language) for start in refused.nearest)
            raise ApiError(409, f"{words} {_NEAREST(language)} {others}" if others else words) from None
        if told:
            self._wake(booking.phone)
        return web.json_response(booking.shown() | {"told": bool(told)})

    async def _add_calendar(self, request: web.Request) -> web.Response:
        new, diary = await body_of(request, _Calendar), await self._diary(request)
        login = f"{new.user}:{new.password}" if new.user else ""
        added = await self._bookings.calendars.add(diary, new.address, login, name=new.name)
        return web.json_response({"id": added.id})

    async def _remove_calendar(self, request: web.Request) -> web.Response:
        await (await self._diary(request)).calendars.remove(int(request.match_info["id"]))
        return web.json_response({})
