"""Fills a home with a year of an owner's past, written straight into the tables."""

import json
import time
from dataclasses import dataclass

from agent.routines.store import KEPT_RUNS
from agent.spend.ledger import ModelCall, record, utc
from agent.store.database import Database
from agent.store.search import index_new_messages
from agent.system.clock import DAY
from benchmarks.rig.desk import PHONE
from benchmarks.rig.prose import Prose
from gateway.booking.setup import Setup
from gateway.whatsapp.store.orders import customer_key

YEAR = 365 * DAY
LONG_CONVERSATION = "long"


@dataclass(frozen=True)
class Past:
    chats: int
    threads: int
    """Each is three messages from a contact, a decision, and a reply that was sent."""
    waiting: int
    turns: int
    """With the assistant: half in one long conversation, and the rest in many of five turns."""
    routines: int
    tasks: int
    notes: int
    calls: int
    items: int
    """Rows of the published price list."""
    orders: int
    """One in fifty is still to be made."""
    bookings: int
    """Over the past year and the next month."""


async def fill(home, past):
    """The daemon has to have run once, to make the tables."""
    prose = Prose()
    home.memory.write_text("".join(f"- {prose.sentence(12)}\n" for _ in range(past.notes)))
    for at in _over_the_year(past.calls):
        record(
            home,
            ModelCall(at=utc(at), model="groq:llama", channel="whatsapp", input_tokens=700, cost_usd=1e-4),
        )
    async with Database.open(home.database) as database, database.transaction():
        for tables in (
            _whatsapp(past, prose),
            _business(past, prose),
            _conversations(past, prose),
            _work(past, prose),
        ):
            for table, rows in tables.items():
                names = list(rows[0])
                await database.run_many(
                    f"REPLACE INTO {table} ({', '.join(names)}) VALUES (:{', :'.join(names)})", rows
                )
        # A trigger does this when a send is marked as sent, and these were written as sent already.
        await database.run(
            """REPLACE INTO answered_chats
               SELECT chat_id, max(by_person), max(by_assistant) FROM answers GROUP BY chat_id"""
        )
        await index_new_messages(database)


def _over_the_year(count):
    now = time.time()
    return [now - 60 - YEAR * left / count for left in reversed(range(count))]


def _whatsapp(past, prose):
    messages, sends, decisions, cards = [], [], [], []
    for number, at in enumerate(_over_the_year(past.threads), 1):
        chat, first = {"chat_id": number % past.chats + 1}, len(messages) + 1
        for author in ("contact", "contact", "contact", "deskhand"):
            said = {"author": author, "kind": "text", "text": prose.sentence(10), "seen_at": at}
            messages.append(chat | said | {"id": len(messages) + 1, "fresh": author == "contact"})
        times = dict.fromkeys(("queued_at", "expires_at", "changed_at"), at)
        sent = {"id": number, "key": f"past-{number}", "phone": PHONE, "message_id": len(messages)}
        sends.append(
            chat
            | sent
            | times
            | {"text": said["text"], "ordered_by": "assistant", "state": "sent", "step": "done"}
        )
        stretch = chat | {"first_message": first, "last_message": first + 2}
        decided = {
            "action": "reply",
            "remark": "",
            "urgent": 0,
            "send_id": number,
            "decided_at": at,
            "reported_at": at,
        }
        decisions.append(stretch | decided)
        if number > past.threads - past.waiting:
            asked = {"reason": "A price", "proposal": "Yes", "owners_words": 0, "raised_at": at}
            cards.append(stretch | asked | {"posted": 1, "reminded": 1, "changed": 0})
    chats = [
        {
            "id": n,
            "phone": PHONE,
            "title": f"Contact {n}",
            "kind": "direct",
            "read_only": 0,
            "decided_through": len(messages),
        }
        for n in range(1, past.chats + 1)
    ]
    return {"chats": chats, "chat_messages": messages, "sends": sends, "decisions": decisions, "cards": cards}


def price_list(past):
    prose = Prose()
    rows = (f"{prose.sentence(3)} {number},{number % 90 + 1}.50" for number in range(past.items))
    return "\n".join(["Name,Price", *rows])


def _business(past, prose):
    line = {"id": "1", "name": "Rye bread", "price": "4.50", "quantity": "2"}
    orders = [
        {
            "chat_id": number % past.chats + 1,
            "state": "accepted" if number >= past.orders * 0.98 else "ready",
            "lines": json.dumps([line] * 3),
            "currency": "EUR",
            "details": prose.sentence(6),
            "repeats_details": 0,
            "language": "en",
            "changed_at": at,
            "accepted_at": at,
        }
        for number, at in enumerate(_over_the_year(past.orders))
    ]
    setup = Setup().with_hours("mon-sun 8-20").with_service("Cut", 15)
    bookings = [
        {
            "uid": f"past-{number}",
            "phone": PHONE,
            "customer": customer_key(number % past.chats + 1),
            "name": f"Customer {number}",
            "service": "Cut",
            "start": (start := int(at + 30 * DAY) // 900 * 900),
            "end": start + 900,
            "state": "confirmed",
            "changed_at": at,
        }
        | dict.fromkeys(("contact_told", "owner_told", "reminded"), 1)
        for number, at in enumerate(_over_the_year(past.bookings))
    ]
    setups = [{"phone": PHONE, "setup": setup.to_json()}]
    return {"orders": orders, "booking_setups": setups, "bookings": bookings}


def _conversations(past, prose):
    conversations, messages = {}, []
    for turn, at in enumerate(_over_the_year(past.turns)):
        name = LONG_CONVERSATION if turn % 2 else f"past-{turn // 10}"
        conversations[name] = {
            "id": name,
            "channel": "cli",
            "project": 0,
            "title": name,
            "created_at": at,
            "updated_at": at,
        }
        held = name != LONG_CONVERSATION or turn > past.turns - 100
        for role, words in (("user", 15), ("assistant", 35)):
            said = {"role": role, "text": prose.sentence(words)}
            place = {"conversation": name, "turn": turn, "in_context": held, "outside": 0, "at": at}
            messages.append(said | place | {"body": json.dumps(said)})
    return {"conversations": list(conversations.values()), "messages": messages}


def _work(past, prose):
    made, routines, runs = {"project": 0, "outside": 0, "created_at": time.time()}, [], []
    for n in range(1, past.routines + 1):
        named = {"id": n, "name": f"routine {n}", "spelling": f"routine {n}", "prompt": prose.sentence(20)}
        timed = {
            "schedule": "0 9 * * *",
            "timezone": "UTC",
            "reckoned_in": "UTC",
            "next_at": time.time() + 86_400,
        }
        routines.append(made | named | timed | {"kind": "super_agent"})
        ran = {"routine": n, "conversation": "", "state": "ok", "result": prose.sentence(30)}
        runs += [ran | {"started_at": at} for at in _over_the_year(KEPT_RUNS)]
    tasks = [made | {"title": prose.sentence(5), "details": prose.sentence(20)} for _ in range(past.tasks)]
    return {"routines": routines, "routine_runs": runs, "tasks": tasks}
