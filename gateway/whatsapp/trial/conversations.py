"""The invented businesses of `whatsapp eval`, published in a scratch database, and their conversations.

Each message becomes one request. Its history holds the labelled answers, so one miss never causes another.
"""

import io
import tomllib
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from agent.config.features import WebSettings
from agent.config.settings import User
from agent.identity import Identity
from agent.language import Language
from agent.store.database import Database
from agent.system.clock import Clock
from gateway.booking.diary import Diary
from gateway.booking.openings import Openings
from gateway.booking.service import Bookings
from gateway.booking.setup import Setup
from gateway.shop.catalog import Catalog, Picked
from gateway.shop.records import Item
from gateway.shop.service import Shop
from gateway.whatsapp.deciding import choices
from gateway.whatsapp.deciding.choices import Shown
from gateway.whatsapp.deciding.thread_turn import Thread, ThreadMessage
from gateway.whatsapp.model import Author, QuotedItem
from gateway.whatsapp.store.orders import Order, OrderState
from gateway.whatsapp.trial.labels import KINDS, LabelledMessage, Step
from gateway.whatsapp.trial.rehearsal import outcome_of

_FOLDER = Path(__file__).with_name("businesses")


class _MondayMorning(Clock):
    """Fixed, because the labels name days."""

    def __init__(self, user: User) -> None:
        self.moment = datetime(2027, 1, 4, 10, tzinfo=user.zone)

    def now(self) -> float:
        return self.moment.timestamp()


@dataclass(frozen=True)
class _Settings:
    user: User
    web: WebSettings
    currency: str

    @property
    def whatsapp(self) -> "_Settings":
        return self


@asynccontextmanager
async def open_messages() -> AsyncIterator[list[LabelledMessage]]:
    """A long catalogue can be searched only while this is open."""
    async with AsyncExitStack() as stack:
        scratch, messages = Path(stack.enter_context(TemporaryDirectory())), []
        for path in sorted(_FOLDER.glob("*.toml")):
            database = await stack.enter_async_context(Database.open(scratch / f"{path.stem}.db"))
            business = await _open_business(path, database)
            for number, chat in enumerate(business.data["chats"], 1):
                messages += await business.messages_of(number, chat)
        yield messages


def sample_of(messages: Sequence[LabelledMessage], count: int | None) -> list[LabelledMessage]:
    """So many, spread evenly over kinds and businesses, and always the same."""
    names = sorted({each.business for each in messages})
    groups = [
        [m for m in messages if m.step.kind == kind and m.business == names[(at + shift) % len(names)]]
        for shift in range(len(names))
        for at, kind in enumerate(KINDS)
    ]
    drawn = [each.name for row in zip_longest(*groups) for each in row if each][:count]
    return [each for each in messages if each.name in drawn]


async def _open_business(path: Path, database: Database) -> "_Business":
    data = tomllib.loads(path.read_text(encoding="utf-8"))
    user = User(language=data["language"], timezone=data["timezone"])
    clock, settings = _MondayMorning(user), _Settings(user, WebSettings(), data["currency"])
    shop = Shop(database, clock, lambda: settings)
    bookings = Bookings(database, clock, lambda: user.zone, list)
    await shop.migrate()
    await bookings.migrate()
    prices = data.get("prices") or path.with_suffix(".csv").read_text(encoding="utf-8")
    for name, text in {"prices.csv": prices, **data.get("documents", {})}.items():
        await shop.confirm((await shop.prepare(name, text.encode())).id)
    diary = await bookings.diary()
    if "hours" in data:
        await diary.change_setup(lambda _: Setup(services=data["services"]).with_hours(data["hours"]))
        for service, start in data["taken"]:
            await diary.book(start, service, start)
    catalog = await shop.catalog()
    items = {each.name: each for each in catalog.items.values()}
    return _Business(path.stem, data, clock.moment, catalog, items, diary)


@dataclass(frozen=True)
class _Business:
    name: str
    data: dict[str, Any]
    now: datetime
    catalog: Catalog
    items: Mapping[str, Item]
    diary: Diary

    async def messages_of(self, number: int, chat: dict[str, Any]) -> list[LabelledMessage]:
        data, language = self.data, chat.get("language", self.data["language"])
        orders = [
            self._order(OrderState(each["state"]), each["items"], each["details"], language)
            for each in chat.get("orders", ())
        ]
        booked: list[Sequence[str]] = chat.get("booked", [])
        earlier: list[ThreadMessage] = []
        on_card: list[ThreadMessage] = []
        messages = []
        for turn, entry in enumerate(chat["steps"], 1):
            step = Step(**entry)
            new = _said_in(step)
            words = [each.transcript or each.text for each in (*earlier, *new)]
            ordered = [line.id for order in orders for line in order.lines]
            shown = replace(
                await Shown.of(self.catalog, words, data.get("order_details"), ordered),
                orders=orders,
                rows=chat.get("rows", ()) if chat.get("is_proved", True) else None,
                openings=await self._openings(booked),
                files=data["files"],
            )
            thread = Thread(
                new=new,
                earlier=earlier,
                now=self.now,
                identity=Identity(owner_name=data["owner"]),
                language=data["language"],
                facts=data["facts"],
                introduced=any(each.author is Author.DESKHAND for each in earlier),
                owner_was_asked=bool(on_card),
                on_card=on_card,
                shown=shown,
            )
            messages.append(LabelledMessage(self.name, number, turn, step, thread, self.items))
            # A transcript or a photo serves one turn, and never enters the history.
            stored = [replace(each, transcript="", photo=None) for each in new]
            answer = outcome_of(thread, labelled_choice(messages[-1], language)).draft
            earlier = [*earlier, *stored, *([ThreadMessage(answer, Author.DESKHAND)] if answer else [])]
            match step.actions[0]:
                case "order":
                    orders = [self._order(OrderState.OPEN, step.items, step.details, language)]
                    on_card = [*on_card, *stored]
                case "ask":
                    on_card = [*on_card, *stored]
                case "book" | "move":
                    booked = [(step.service or booked[0][0], step.slot)]
                case "cancel":
                    booked = []
        return messages

    def _order(self, state: OrderState, items: Mapping[str, int], details: str, language: Language) -> Order:
        rows = [(self.items[name], Decimal(count)) for name, count in items.items()]
        return Order(
            id=7,
            state=state,
            lines=tuple(QuotedItem(row.id, row.name, row.price, count) for row, count in rows if row.price),
            currency=self.catalog.currency,
            details=details,
            repeats_details=True,
            language=language,
        )

    async def _openings(self, booked: Sequence[Sequence[str]]) -> Openings | None:
        """The diary is left as it was, so that conversations do not depend on each other."""
        own = [await self.diary.book("contact", service, start) for service, start in booked]
        openings = await self.diary.openings("contact")
        for booking in own:
            await self.diary.cancel("contact", booking.id)
        return openings


def labelled_choice(message: LabelledMessage, language: str = "") -> choices.ThreadChoice:
    step, openings = message.step, message.thread.shown.openings
    rows = tuple(message.catalog[name] for name in step.items)
    wanted = tuple(choices.Wanted(row.id, step.items[row.name] or None) for row in rows)
    own = openings.own[0].id if openings and openings.own else 0
    by_action: dict[str, choices.ThreadChoice] = {
        "reply": choices.AnswerContact(step.answer, wanted, step.file),
        "order": choices.TakeOrder(wanted, step.details),
        "offer": choices.OfferTimes(step.service, (step.slot,)),
        "book": choices.Book(step.service, step.slot),
        "move": choices.MoveBooking(own, step.slot),
        "cancel": choices.CancelBooking(own),
        "ask": choices.AskOwner(""),
        "pass": choices.TellOwner("", False, step.answer),
        "tell": choices.TellOwner("", False),
        "leave": choices.Leave(""),
    }
    return replace(by_action[step.actions[0]], found=Picked(rows), language=language)


def _said_in(step: Step) -> list[ThreadMessage]:
    if step.voice:
        return [ThreadMessage("", kind="voice", transcript=step.voice)]
    texts = [step.text] if isinstance(step.text, str) else step.text
    if step.photo:
        return [ThreadMessage(texts[0], kind="image", photo=_photo_of(step.photo))]
    return list(map(ThreadMessage, texts))


def _photo_of(words: str) -> bytes:
    from PIL import Image, ImageDraw

    image, file = Image.new("RGB", (560, 280), "ivory"), io.BytesIO()
    ImageDraw.Draw(image).multiline_text((24, 24), words, "black", font_size=32, spacing=16)
    image.save(file, "JPEG")
    return file.getvalue()
