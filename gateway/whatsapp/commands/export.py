"""The stored messages, orders and bookings, for the owner to read or to take elsewhere."""

import csv
import json
import re
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from datetime import datetime, tzinfo
from typing import Any, TextIO

from agent.system.clock import Clock
from gateway.booking.service import Bookings
from gateway.shop.customers import Customers
from gateway.whatsapp.store.history import EXPORT_COLUMNS, History
from gateway.whatsapp.store.orders import customer_key
from gateway.whatsapp.store.store import WhatsAppStore

_ORDER_COLUMNS = (
    "id",
    "state",
    "accepted_at",
    "chat",
    "item",
    "quantity",
    "price",
    "total",
    "currency",
    "details",
)
# A spreadsheet that expects another separator ignores our quotes, and starts a cell after each of these.
_CELL_START = re.compile(r"""((?:^|[,;|\t\r\n])[\s"]*)([-=+@＝＋－＠]?)""")
# Few spreadsheets split at spaces. So after a space, only a real formula is escaped, not a dash or a number.
_FORMULA_AFTER_SPACE = re.compile(r"""( "*)(?==\S|[-+@][^\s(|]*[(|])""")
# Both need a sign that begins a word. Few cells have one, and this is much faster to look for.
_LEADING_SIGN = re.compile(r"""[-=+@＝＋－＠](?<![^,;|\s"].)""")


async def records(history: History, chat_id: int | None, zone: tzinfo) -> AsyncIterator[dict[str, str]]:
    async for record in history.export(chat_id):
        record["at"] = _time(record["at"], zone)
        yield record


async def all_records(
    store: WhatsAppStore, chat_id: int | None, zone: tzinfo
) -> AsyncIterator[dict[str, str]]:
    """The messages, and then in the same columns all else that is kept of each chat."""
    async for record in records(store.history, chat_id, zone):
        yield record
    clock = Clock()
    bookings, customers = Bookings(store.database, clock, lambda: zone), Customers(store.database, clock)
    dictated = await store.dictated.all()
    for chat in filter(None, [await store.chats.find(chat_id)]) if chat_id else await store.chats.all():
        kept = [
            (
                "order",
                each.changed_at,
                f"#{each.id} {each.state}",
                f"{each.bill.written('en')}\n{each.details}",
            )
            for each in await store.orders.of_chat(chat.id)
        ]
        kept += [
            ("booking", each.start.timestamp(), f"#{each.id} {each.state}", each.service)
            for each in await bookings.history(customer_key(chat.id))
        ]
        kept += [
            ("scheduled", each.due_at, "", each.text)
            for each in dictated
            if each.chat_id == chat.id and each.due_at and not each.send_id
        ]
        if card := await store.cards.waiting_in(chat.id):
            kept += [("draft", card.raised_at, "", text) for text in (card.proposal, card.other) if text]
        if note := (await store.rules.of_chat(chat)).note:
            kept.append(("note", clock.now(), "", note))
        if proof := await store.contacts.proof_of(chat.id):
            rows = await customers.rows_for(proof.jid, proof.tag, most=-1)
            kept += [("customer_row", clock.now(), "", json.dumps(row, ensure_ascii=False)) for row in rows]
        about = {"phone": chat.phone, "chat_id": str(chat.id), "chat": chat.title, "author": "deskhand"}
        for kind, at, detail, text in kept:
            told = {"at": _time(at, zone), "kind": kind, "detail": detail, "text": text.strip()}
            yield dict.fromkeys(EXPORT_COLUMNS, "") | about | told


async def accepted_orders(store: WhatsAppStore, zone: tzinfo) -> list[dict[str, Any]]:
    """With the prices that they had when they were accepted. Amounts are decimal strings."""
    orders = await store.orders.accepted()
    chats = await store.chats.by_id({order.chat_id for order in orders})
    return [
        {
            "id": order.id,
            "state": order.state,
            "accepted_at": _time(order.accepted_at or 0, zone),
            "chat_id": order.chat_id,
            "chat": chats[order.chat_id].title,
            "items": [
                {
                    "id": i.id,
                    "name": i.name,
                    "quantity": f"{i.quantity.normalize():f}",
                    "price": f"{i.price:f}",
                }
                for i in order.lines
            ],
            "total": f"{order.bill.total:f}",
            "currency": order.currency,
            "details": order.details,
        }
        for order in orders
    ]


def write_orders_csv(orders: Sequence[dict[str, Any]], file: TextIO) -> None:
    """A row for each item. An order's total is on its first row only, so that the column can be added up."""
    write = _csv_writer(file, _ORDER_COLUMNS)
    for order in orders:
        for at, item in enumerate(order["items"]):
            row = item | order | {"item": item["name"], "total": "" if at else order["total"]}
            write([str(row[column]) for column in _ORDER_COLUMNS])


def _time(moment: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(moment, zone).isoformat(timespec="seconds")


async def write_jsonl(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    async for record in messages:
        file.write(encode(record) + "\n")


async def write_csv(messages: AsyncIterator[dict[str, str]], file: TextIO) -> None:
    write = _csv_writer(file, EXPORT_COLUMNS)
    async for record in messages:
        write(record.values())


def _csv_writer(file: TextIO, columns: Sequence[str]) -> Callable[[Iterable[str]], object]:
    # Excel takes a file for UTF-8 only by its byte order mark.
    file.write("\ufeff")
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    return lambda cells: writer.writerow(map(_as_text, cells))


def _as_text(cell: str) -> str:
    """Put ' before whatever a spreadsheet could take for the start of a formula."""
    if not _LEADING_SIGN.search(cell):
        return cell
    cell = _CELL_START.sub(lambda found: f"{found[1]}'{found[2]}" if found[2] else found[0], cell)
    return _FORMULA_AFTER_SPACE.sub(r"\1'", cell)
