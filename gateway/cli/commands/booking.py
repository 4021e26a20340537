"""Bookings. These commands work on the home's database, which a running daemon follows."""

import json
from collections.abc import Awaitable, Callable, Iterable
from datetime import date
from typing import TYPE_CHECKING, TypeVar

import click

from agent.system.errors import DeskhandError
from gateway.booking.times import parse_day
from gateway.cli.local import open_settings, with_database, with_store
from gateway.client.terminal import printable, read_secret, remark

if TYPE_CHECKING:
    from agent.store.database import Database
    from gateway.booking.diary import Diary
    from gateway.booking.records import Booking
    from gateway.booking.service import Bookings
    from gateway.booking.setup import Setup
    from gateway.whatsapp.store.store import WhatsAppStore

Result = TypeVar("Result")

_phone = click.option("--phone", help="Which phone's bookings, if there are several.")
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
_anyway = click.option("--anyway", is_flag=True, help="Also outside the hours, or over a calendar's event.")
_tell = click.option(
    "--tell/--no-tell", default=True, help="Whether to tell a customer who booked in a chat."
)


@click.group("booking")
def command() -> None:
    """Set up appointments, and see and change them."""


def _with_diary(phone: str | None, work: Callable[["Bookings", "Diary"], Awaitable[Result]]) -> Result:
    from agent.system.clock import Clock
    from gateway.booking.service import Bookings

    settings = open_settings()

    async def run(database: "Database") -> Result:
        bookings = Bookings(database, Clock(), lambda: settings().user.zone, lambda: settings().phones)
        await bookings.migrate()
        return await work(bookings, await bookings.diary(phone))

    return with_database(run)


def _with_calendars(phone: str | None, work: Callable[["Diary"], Awaitable[Result]]) -> Result:
    """Read the calendars before the work, and copy its changes out afterwards."""

    async def run(bookings: "Bookings", diary: "Diary") -> Result:
        await bookings.calendars.sync(diary, force=True)
        result = await work(diary)
        await bookings.calendars.sync(diary)
        for each in await diary.calendars.all():
            if each.problem or each.write_problem:
                remark(f"Calendar {each.id}: {each.status}", "yellow")
        return result

    return _with_diary(phone, run)


def _echo(lines: Iterable[str], otherwise: str = "") -> None:
    click.echo(printable("\n".join(lines) or otherwise))


def _line(booking: "Booking") -> str:
    from gateway.booking.wording import summary

    return summary(booking, "en") + (" (held)" if booking.state == "held" else "")


def _describe(setup: "Setup") -> dict[str, str]:
    shown = setup.shown()
    services = ", ".join(f"{name} ({minutes} min)" for name, minutes in setup.services.items())
    return {
        "Hours": str(shown["hours"]) or "none",
        "Closed": ", ".join(map(str, sorted(setup.closed))) or "none",
        "Services": services or "none",
        "Least notice": f"{setup.notice_minutes} minutes",
        "Ahead": f"{setup.days_ahead} days",
        "Reminders": "on" if setup.reminders else "off",
    }


def _change(phone: str | None, title: str, change: Callable[["Setup"], "Setup"] | None) -> None:
    """Make the change, if there is one, and show that part of the set-up as it was understood."""

    async def work(bookings: "Bookings", diary: "Diary") -> None:
        left_out = await diary.change_setup(change) if change else []
        _echo([f"{title}: {_describe(await diary.setup())[title]}"])
        for booking in left_out:
            remark(f"Now outside the hours, and still booked: {_line(booking)}", "yellow")

    _with_diary(phone, work)


@command.command()
@_phone
@_json
def show(phone: str | None, as_json: bool) -> None:
    """Show the hours, services and limits."""
    setup = _with_diary(phone, lambda _, diary: diary.setup())
    if as_json:
        click.echo(json.dumps(setup.shown()))
        return
    _echo(f"{title}: {text}" for title, text in _describe(setup).items())
    if not setup.is_ready:
        remark("Nothing can be booked until there are hours and a service.")


@command.command()
@click.argument("text", nargs=-1)
@_phone
def hours(text: tuple[str, ...], phone: str | None) -> None:
    """Show or set the week's hours, such as "mon-fri 09:00-13:00 15:00-19:00, sat 9am-1pm"."""
    _change(phone, "Hours", (lambda setup: setup.with_hours(" ".join(text))) if text else None)


@command.command()
@click.argument("first")
@click.argument("last", required=False)
@_phone
def close(first: str, last: str | None, phone: str | None) -> None:
    """Close on a day (YYYY-MM-DD), or from FIRST to LAST, both included."""
    _change(phone, "Closed", lambda setup: setup.with_closed(first, last))


@command.command()
@click.argument("first")
@click.argument("last", required=False)
@_phone
def reopen(first: str, last: str | None, phone: str | None) -> None:
    """Open again on days that were closed."""
    _change(phone, "Closed", lambda setup: setup.with_closed(first, last, is_closed=False))


@command.command()
@click.argument("minutes", type=int)
@_phone
def notice(minutes: int, phone: str | None) -> None:
    """Set the least notice that a customer must give, in MINUTES."""
    _change(phone, "Least notice", lambda setup: setup.with_notice(minutes))


@command.command()
@click.argument("days", type=int)
@_phone
def ahead(days: int, phone: str | None) -> None:
    """Set how many DAYS ahead a customer may book."""
    _change(phone, "Ahead", lambda setup: setup.with_days_ahead(days))


@command.command()
@click.argument("switch", type=click.Choice(["on", "off"]))
@_phone
def reminders(switch: str, phone: str | None) -> None:
    """Turn the reminder of the day before on or off."""
    _change(phone, "Reminders", lambda setup: setup.with_reminders(switch == "on"))


@command.group()
def service() -> None:
    """What can be booked, and how long it takes."""


@service.command("add")
@click.argument("name")
@click.option("--minutes", type=int, required=True, help="How long it takes.")
@_phone
def add_service(name: str, minutes: int, phone: str | None) -> None:
    """Add a service, or change its length."""
    _change(phone, "Services", lambda setup: setup.with_service(name, minutes))


@service.command("remove")
@click.argument("name")
@_phone
def remove_service(name: str, phone: str | None) -> None:
    """Remove a service. Its bookings stand."""
    _change(phone, "Services", lambda setup: setup.without_service(name))


@service.command("list")
@_phone
def list_services(phone: str | None) -> None:
    """List the services."""
    _change(phone, "Services", None)


@command.group()
def calendar() -> None:
    """The calendars whose events block time."""


@calendar.command("add")
@click.argument("where", metavar="FILE_OR_URL")
@click.option("--user", default="", help="The user name. The password is asked for, or read from a pipe.")
@click.option("--caldav", is_flag=True, help="It is CalDAV. With a user name this is found out.")
@click.option("--name", default="", help="Which of a CalDAV account's calendars.")
@_phone
def add_calendar(where: str, user: str, caldav: bool, name: str, phone: str | None) -> None:
    """Add an iCalendar file or address, or a CalDAV calendar. Give - to type a secret address unseen."""
    where = read_secret("Address") if where == "-" else where
    login = f"{user}:{read_secret('Password')}" if user else ""
    added = _with_diary(
        phone, lambda bookings, diary: bookings.calendars.add(diary, where, login, caldav, name)
    )
    _echo([f"Added calendar {added.id} ({added.source.kind}, {added.source.label})."])


@calendar.command("list")
@_phone
def list_calendars(phone: str | None) -> None:
    """List the calendars, without their addresses."""
    found = _with_diary(phone, lambda _, diary: diary.calendars.all())
    lines = (f"{each.id}  {each.source.kind}  {each.source.label}  {each.status}" for each in found)
    _echo(lines, "No calendars.")


@calendar.command("remove")
@click.argument("number", type=int)
@_phone
def remove_calendar(number: int, phone: str | None) -> None:
    """Stop using a calendar. Nothing in it is changed."""
    _with_diary(phone, lambda _, diary: diary.calendars.remove(number))
    click.echo(f"Removed calendar {number}.")


def _day(text: str | None) -> date | None:
    return parse_day(text) if text else None


@command.command()
@click.option("--from", "first", required=True, metavar="DATE", help="The first day, as YYYY-MM-DD.")
@click.option("--to", "until", required=True, metavar="DATE", help="The day after the last.")
@_phone
@_json
def busy(first: str, until: str, phone: str | None, as_json: bool) -> None:
    """Read the calendars, and list the time that their events and the bookings take."""
    days = parse_day(first), parse_day(until)
    found = _with_diary(phone, lambda bookings, diary: bookings.calendars.busy(diary, *days))
    lines = ("{start}  {end}  {source}".format_map(each) for each in found)
    _echo([json.dumps(found)] if as_json else lines, "Nothing is busy.")


@command.command()
@click.argument("service")
@click.option("--on", "day", metavar="DATE", help="Only this day.")
@_phone
@_json
def slots(service: str, day: str | None, phone: str | None, as_json: bool) -> None:
    """List the starts that a customer could book."""
    found = _with_calendars(phone, lambda diary: diary.slots(service, _day(day)))
    lines = (f"{start:%Y-%m-%dT%H:%M}" for start in found)
    _echo([json.dumps([start.isoformat() for start in found])] if as_json else lines, "No free slots.")


@command.command("list")
@click.option("--from", "first", metavar="DATE", help="The first day. Without it, from now.")
@click.option("--to", "until", metavar="DATE", help="The day after the last.")
@_phone
@_json
def list_bookings(first: str | None, until: str | None, phone: str | None, as_json: bool) -> None:
    """List the bookings and holds."""
    found = _with_diary(phone, lambda _, diary: diary.owner_list(_day(first), _day(until)))
    _echo([json.dumps([each.shown() for each in found])] if as_json else map(_line, found), "No bookings.")


def _edit(
    phone: str | None, done: str, work: Callable[["Diary"], Awaitable["Booking"]], tell: bool = False
) -> None:
    from gateway.booking.records import BookingRefused, RefusalReason

    try:
        booking = _with_calendars(phone, work)
    except BookingRefused as refusal:
        if refusal.reason in (RefusalReason.PAST, RefusalReason.CLOSED, RefusalReason.BUSY):
            raise DeskhandError(f"{refusal}. To take it all the same, add --anyway") from None
        raise
    _echo([f"{done}: {_line(booking)}"])
    if booking.customer:
        text = tell and with_store(lambda store: _tell_customer(store, booking))
        remark(printable(f"Queued for the customer: {text}") if text else "The customer has not been told.")


async def _tell_customer(store: "WhatsAppStore", booking: "Booking") -> str:
    from gateway.whatsapp.business.bookings import OwnersChanges

    async with store.transaction():
        await store.counters.wake_all()
        return await OwnersChanges(store, open_settings()).tell_of(booking)


@command.command()
@click.argument("service")
@click.argument("start")
@click.option("--name", default="", help="Who it is for.")
@_anyway
@_phone
def add(service: str, start: str, name: str, anyway: bool, phone: str | None) -> None:
    """Book a SERVICE at START, which is your local YYYY-MM-DDTHH:MM."""
    _edit(phone, "Booked", lambda diary: diary.owner_add(service, start, name, anyway=anyway))


@command.command()
@click.argument("number", type=int)
@click.argument("start")
@_anyway
@_tell
@_phone
def move(number: int, start: str, anyway: bool, tell: bool, phone: str | None) -> None:
    """Move a booking to START."""
    _edit(phone, "Moved", lambda diary: diary.owner_move(number, start, anyway), tell)


@command.command()
@click.argument("number", type=int)
@_tell
@_phone
def cancel(number: int, tell: bool, phone: str | None) -> None:
    """Cancel a booking or a hold."""
    _edit(phone, "Cancelled", lambda diary: diary.owner_cancel(number), tell)
