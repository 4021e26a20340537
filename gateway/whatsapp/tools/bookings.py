"""The owner's tools for appointments. None takes or shows a calendar, since its address is a secret."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agent.language import Text, translate
from agent.system.errors import DeskhandError
from agent.tool import Effect, Intent, Output, tool
from agent.turn import Context
from gateway.booking.diary import Diary
from gateway.booking.hours import hours_text
from gateway.booking.service import Bookings
from gateway.booking.setup import MAX_NAME_CHARACTERS, Setup
from gateway.booking.times import parse_start
from gateway.booking.wording import confirmation, summary, when
from gateway.whatsapp.business.bookings import OwnersChanges
from gateway.whatsapp.settings import SettingsFile
from gateway.whatsapp.tools.approved import ApprovedChanges, change

_PARTS: dict[Text, Callable[[Setup], object]] = {
    Text("Hours"): lambda setup: hours_text(setup.hours),
    Text("Closed days"): lambda setup: _runs_of_days(setup),
    Text("Services"): lambda setup: ", ".join(f"{name} ({n} min)" for name, n in setup.services.items()),
    Text("Least notice, in minutes"): lambda setup: str(setup.notice_minutes),
    Text("Days ahead"): lambda setup: setup.days_ahead,
    Text("Reminders to customers"): lambda setup: "✅" if setup.reminders else "❌",
}


class Service(BaseModel):
    name: str
    minutes: int


@dataclass(frozen=True)
class BookingTools:
    bookings: Bookings
    customers: OwnersChanges
    config: SettingsFile
    approved: ApprovedChanges
    wake: Callable[[str], None]

    async def _to_set_up(
        self,
        context: Context,
        hours: str,
        services: Sequence[Service],
        close: Sequence[str],
        reopen: Sequence[str],
        notice_minutes: int | None,
        days_ahead: int | None,
        reminders: bool | None,
        phone: str | None,
    ) -> Intent:
        def changed(setup: Setup) -> Setup:
            setup = setup.with_hours(hours) if hours else setup
            for each in services:
                setup = (
                    setup.with_service(each.name, each.minutes)
                    if each.minutes
                    else setup.without_service(each.name)
                )
            for days, is_closed in ((close, True), (reopen, False)):
                for first, _, last in (text.partition("..") for text in days):
                    setup = setup.with_closed(first.strip(), last.strip(), is_closed)
            setup = setup if notice_minutes is None else setup.with_notice(notice_minutes)
            setup = setup if days_ahead is None else setup.with_days_ahead(days_ahead)
            return setup if reminders is None else setup.with_reminders(reminders)

        diary, language = await self.bookings.diary(phone), self.config.language
        before = await diary.setup()
        after = changed(before)
        if after == before:
            return Intent(effect=Effect.READ, subject=Output(f"It is: {json.dumps(before.shown())}"))

        async def apply() -> str | None:
            if not (outside := await diary.change_setup(changed)):
                return None
            # Without the customers' names, since the model reads this line too.
            times = "; ".join(f"#{each.id} {when(each.start, language)}" for each in outside)
            return translate(language, "Now outside the hours, and still booked: {bookings}", bookings=times)

        lines = [
            f"{title(language)}: {part(before) or '–'} → {part(after) or '–'}"
            for title, part in _PARTS.items()
            if part(before) != part(after)
        ]
        return change(self._heading(translate(language, "Change what can be booked"), diary), lines, apply)

    @tool(Effect.CHANGE_DESK, _to_set_up)
    async def booking_setup(
        self,
        context: Context,
        hours: str = "",
        services: tuple[Service, ...] = (),
        close: tuple[str, ...] = (),
        reopen: tuple[str, ...] = (),
        notice_minutes: int | None = None,
        days_ahead: int | None = None,
        reminders: bool | None = None,
        phone: str | None = None,
    ) -> Output:
        """Change what can be booked. With no arguments, show it.

        Args:
            hours: The whole week, such as "mon-fri 09:00-13:00 15:00-19:00, sat 09:00-13:00".
            services: To add or change. 0 minutes removes one.
            close: Each is YYYY-MM-DD, or FIRST..LAST.
            reminders: To customers, the day before.
            phone: Only if the owner has several.
        """
        return await self.approved.carry_out(context)

    async def _to_change(
        self,
        context: Context,
        action: str,
        id: int | None,
        start: str,
        service: str,
        name: str,
        anyway: bool,
        tell: bool,
        phone: str | None,
    ) -> Intent:
        diary, language = await self.bookings.diary(phone), self.config.language
        if action == "add":
            service, _ = (await diary.setup()).service(service)

            async def add() -> None:
                await diary.owner_add(service, start, name, anyway=anyway)

            line = ", ".join(filter(None, [service, name, self._time(start, anyway)]))
            return change(self._heading(translate(language, "Add a booking"), diary), [line], add)
        if not (booking := next((each for each in await diary.owner_list() if each.id == id), None)):
            raise DeskhandError("No coming booking has that id. desk_list shows them.")
        lines, after = [summary(booking, language)], replace(booking, state="cancelled")
        if action == "move" and booking.state == "held":
            raise DeskhandError(
                "That is only a request, and the customer has been promised nothing. Accept it with "
                "whatsapp_card and then move it, or suggest the other time with whatsapp_draft's text."
            )
        if action == "move":
            lines.append(f"→ {self._time(start, anyway)}")
            after = replace(booking, start=self._moment(start), version=booking.version + 1)
        # Someone whose request is only held has not been told of a booking.
        reach = await self.customers.reach(booking) if tell and booking.state == "confirmed" else None
        text = confirmation(after, reach[1]) if reach else ""
        lines += [translate(language, "The customer is told:"), text] if reach else []

        async def apply() -> str | None:
            async with self.customers.store.transaction():
                if booking.version not in [e.version for e in await diary.owner_list() if e.id == id]:
                    raise DeskhandError(translate(language, "That booking has changed meanwhile."))
                changed = await (
                    diary.owner_move(booking.id, start, anyway)
                    if action == "move"
                    else diary.owner_cancel(booking.id)
                )
                is_told = bool(text) and await self.customers.tell_contact(changed, text)
            if is_told:
                self.wake(diary.phone)
                return translate(language, "I am telling the customer.")
            return translate(language, "The customer has not been told.") if booking.customer else None

        title = Text("Move a booking") if action == "move" else Text("Cancel a booking")
        return change(self._heading(title(language), diary), lines, apply)

    @tool(Effect.CHANGE_DESK, _to_change)
    async def booking_change(
        self,
        context: Context,
        action: Literal["add", "move", "cancel"],
        id: int | None = None,
        start: str = "",
        service: str = "",
        name: Annotated[str, Field(max_length=MAX_NAME_CHARACTERS)] = "",
        anyway: bool = False,
        tell: bool = True,
        phone: str | None = None,
    ) -> Output:
        """Add, move or cancel a booking.

        Args:
            id: To move or cancel.
            start: The owner's local YYYY-MM-DDTHH:MM.
            name: Who a new booking is for.
            anyway: Only if the owner wants it outside the hours, or over a calendar's event.
            tell: False only if the owner does not want the customer told.
            phone: Only if the owner has several.
        """
        return await self.approved.carry_out(context)

    def _moment(self, start: str) -> datetime:
        zone = self.config().user.zone
        return datetime.fromtimestamp(parse_start(start, zone)[0], zone)

    def _time(self, start: str, anyway: bool) -> str:
        language = self.config.language
        time = when(self._moment(start), language)
        return translate(language, "{time}, even if closed or busy", time=time) if anyway else time

    def _heading(self, title: str, diary: Diary) -> str:
        return f"{title} · {diary.phone}" if len(self.config().phones) > 1 else title


def _runs_of_days(setup: Setup) -> str:
    days = sorted(setup.closed)
    numbers = {day.toordinal() for day in days}
    firsts = [day for day in days if day.toordinal() - 1 not in numbers]
    lasts = [day for day in days if day.toordinal() + 1 not in numbers]
    return ", ".join(str(a) if a == b else f"{a}..{b}" for a, b in zip(firsts, lasts, strict=True))
