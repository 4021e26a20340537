"""Calendars over HTTP: an iCalendar address, and the few calls of CalDAV (RFC 4791) that bookings need."""

import asyncio
import base64
import re
from dataclasses import dataclass
from datetime import UTC
from xml.etree import ElementTree

import aiohttp
from yarl import URL

from agent.language import Sentence
from agent.system.clock import DAY
from agent.system.errors import DeskhandError
from agent.web.download import open_session, read_body
from gateway.booking.calendars.problems import CalendarProblem
from gateway.booking.calendars.reading import MAX_BYTES, too_large
from gateway.booking.calendars.store import CalendarSource
from gateway.booking.times import Interval, local

TIMEOUT_SECONDS = 30

_NAMES = {"d": "DAV:", "c": "urn:ietf:params:xml:ns:caldav"}
_XMLNS = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in _NAMES.items())
_XML = {"Content-Type": "application/xml; charset=utf-8"}
_PROPFIND = f"""<d:propfind {_XMLNS}><d:prop><d:resourcetype/><d:displayname/><d:current-user-principal/>
<c:calendar-home-set/><c:supported-calendar-component-set/></d:prop></d:propfind>"""
_REPORT = f"""<c:calendar-query {_XMLNS}><d:prop><c:calendar-data/></d:prop><c:filter>
<c:comp-filter name="VCALENDAR"><c:comp-filter name="VEVENT"><c:time-range start="{{}}" end="{{}}"/>
</c:comp-filter></c:comp-filter></c:filter></c:calendar-query>"""
_EMPTY = b"BEGIN:VCALENDAR\r\nEND:VCALENDAR\r\n"


@dataclass(frozen=True)
class HttpResponse:
    status: int
    body: bytes
    etag: str
    url: URL

    def expect(self, *statuses: int) -> "HttpResponse":
        if self.status in statuses:
            return self
        raise (
            CalendarProblem("login") if self.status in (401, 403) else CalendarProblem("status", self.status)
        )


async def _call(
    method: str, url: URL, login: str, headers: dict[str, str], body: bytes | None = None
) -> HttpResponse:
    if login:  # aiohttp drops this header when a redirect leads to another origin.
        headers = headers | {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}
    # A write that is redirected to a sign-in page must not look as if it had worked.
    follows = method not in ("PUT", "DELETE")
    try:
        async with (
            open_session({}, timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session,
            session.request(method, url, headers=headers, data=body, allow_redirects=follows) as response,
        ):
            content = await read_body(response, MAX_BYTES)
            return HttpResponse(response.status, content, response.headers.get("ETag", ""), response.url)
    # aiohttp's errors quote the address, so none is passed on.
    except DeskhandError:
        raise too_large() from None
    except aiohttp.ClientSSLError:
        raise CalendarProblem("certificate") from None
    except (aiohttp.ClientError, OSError, ValueError):
        raise CalendarProblem("unreachable") from None


def _responses(answer: HttpResponse) -> list[ElementTree.Element]:
    try:
        root = ElementTree.fromstring(answer.expect(207).body)
    except (ElementTree.ParseError, LookupError, ValueError):
        raise CalendarProblem("not_calendar") from None
    if root.tag != "{DAV:}multistatus":
        raise CalendarProblem("not_calendar")
    return root.findall("d:response", _NAMES)


def _url(source: CalendarSource) -> URL:
    return URL(source.address, encoded=True)


async def download(source: CalendarSource, window: Interval) -> bytes:
    if source.kind == "feed":
        return (await _call("GET", _url(source), source.login, {})).expect(200).body
    # The server places all-day events in a zone of its own choice.
    times = (f"{local(moment, UTC):%Y%m%dT%H%M%SZ}" for moment in (window[0] - DAY, window[1] + DAY))
    query = _REPORT.format(*times).encode()
    answer = await _call("REPORT", _url(source), source.login, _XML | {"Depth": "1"}, query)
    events = []
    for response in await asyncio.to_thread(_responses, answer):
        if text := response.findtext(".//c:calendar-data", "", _NAMES).strip():
            events.append(text.encode())
        # Some servers list the collection itself. Anything else without data is an event that we cannot see.
        elif " 507" in response.findtext("d:status", "", _NAMES) or not _href(response).endswith("/"):
            raise CalendarProblem("cut")
    return b"\r\n".join(events) or _EMPTY


async def get_event(source: CalendarSource, uid: str) -> HttpResponse | None:
    answer = await _call("GET", _url(source) / f"{uid}.ics", source.login, {})
    return None if answer.status in (404, 410) else answer.expect(200)


async def put_event(source: CalendarSource, uid: str, text: bytes, known: HttpResponse | None) -> bool:
    """Write the event only if the server still has the `known` version. Return whether it was written."""
    headers = {"Content-Type": "text/calendar; charset=utf-8"}
    headers |= _unchanged(known) if known else {"If-None-Match": "*"}
    answer = await _call("PUT", _url(source) / f"{uid}.ics", source.login, headers, text)
    return answer.expect(200, 201, 204, 412).status != 412


async def delete_event(source: CalendarSource, uid: str, known: HttpResponse) -> bool:
    answer = await _call("DELETE", _url(source) / f"{uid}.ics", source.login, _unchanged(known))
    return answer.expect(200, 202, 204, 404, 412).status != 412


def _unchanged(known: HttpResponse) -> dict[str, str]:
    # A proxy that compresses marks the tag as weak, and a weak tag never matches.
    return {"If-Match": known.etag.removeprefix("W/")} if known.etag else {}


async def locate(address: str, login: str, is_caldav: bool, name: str) -> CalendarSource:
    """With a login, CalDAV is tried first. `name` chooses among an account's calendars."""
    try:
        address = re.sub(r"(?i)^webcals?://", "https://", address)
        url = URL(address, encoded=bool(re.fullmatch(r"[!-~]+", address))).with_fragment(None)
        if url.scheme not in ("http", "https") or not url.host or not url.port:
            raise CalendarProblem("address")
    except ValueError:
        raise CalendarProblem("address") from None
    if url.user:
        login, url = login or f"{url.user}:{url.password or ''}", url.with_user(None)
    if is_caldav or (login and not url.path.endswith(".ics")):
        answer = await _propfind(url, login, depth=0)
        if answer.status != 207 and url.path == "/":
            answer = await _propfind(url.with_path("/.well-known/caldav"), login, depth=0)
        if is_caldav or answer.status == 207:
            return CalendarSource("caldav", str(await _discover(answer, login, name)), login)
    return CalendarSource("feed", str(url), login)


async def _propfind(url: URL, login: str, depth: int) -> HttpResponse:
    return await _call("PROPFIND", url, login, _XML | {"Depth": str(depth)}, _PROPFIND.encode())


def _href(response: ElementTree.Element, inside: str = ".") -> str:
    return response.findtext(f"{inside}/d:href", "", _NAMES).strip()


def _link(answer: HttpResponse, href: str) -> URL:
    try:
        url = answer.url.join(URL(href))
    except ValueError:
        raise CalendarProblem("address") from None
    if url.scheme not in ("https", answer.url.scheme):  # The password would be sent unencrypted.
        raise CalendarProblem("address")
    return url


def _calendars(answer: HttpResponse) -> list[tuple[str, URL]]:
    found = []
    for response in _responses(answer):
        holds = [each.get("name") for each in response.findall(".//c:comp", _NAMES)] or ["VEVENT"]
        if response.find(".//d:resourcetype/c:calendar", _NAMES) is not None and "VEVENT" in holds:
            found.append((response.findtext(".//d:displayname", "", _NAMES), _link(answer, _href(response))))
    return found


async def _discover(answer: HttpResponse, login: str, name: str) -> URL:
    """Start at the server's address. Find the user, then their calendars, and choose one."""
    if found := _calendars(answer):
        return found[0][1]
    for step, depth in ((".//d:current-user-principal", 0), (".//c:calendar-home-set", 1)):
        href = next(filter(None, (_href(response, step) for response in _responses(answer))), "")
        answer = await _propfind(_link(answer, href), login, depth)
    found = _calendars(answer)
    chosen = [url for title, url in found if not name or title.casefold() == name.casefold()]
    if len(chosen) == 1:
        return chosen[0]
    if not found:
        raise DeskhandError(Sentence("That CalDAV account has no calendar"))
    titles = ", ".join(repr(title) for title, _ in found)
    raise DeskhandError(
        Sentence("Choose one of the account's calendars with --name: {titles}", titles=titles)
    )
