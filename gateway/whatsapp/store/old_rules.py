"""Moving the rules of 0.1.0, which were filed under a folded name, to their chats."""

from collections import Counter
from dataclasses import replace

from agent.store.database import Database
from gateway.whatsapp.comparing import is_called, may_be_titled
from gateway.whatsapp.model import Chat, ChatRule, Mode
from gateway.whatsapp.store.chats import Chats
from gateway.whatsapp.store.identities import Identities
from gateway.whatsapp.store.rules import ChatRules


async def has_old_rules(database: Database) -> bool:
    return bool(await database.one("SELECT 1 FROM old_chat_rules"))


async def move_old_rules(chats: Chats, overall: Mode) -> None:
    database, rules = chats.database, ChatRules(chats.database)
    async with database.transaction():
        for row in await database.all("SELECT * FROM old_chat_rules WHERE mode IS NOT NULL OR note != ''"):
            rule = ChatRule(row["title"], row["mode"] and Mode(row["mode"]), row["note"])
            found = await _chats_meant(chats, rule.title)
            if len(found) > 1:
                # As in 0.1.0, `auto` does not free a namesake from drafts.
                mode = Mode.DRAFT if rule.mode is Mode.AUTO and overall is not Mode.AUTO else rule.mode
                rule = replace(rule, mode=mode, note="", unused_note=rule.note)
            for chat in found:
                await rules.give_to(chat, rule)
            if not found:
                await rules.put(rule)
        await database.run("DELETE FROM old_chat_rules")


async def _chats_meant(chats: Chats, title: str) -> list[Chat]:
    """Those with this very title or, if none has it, with the same name. A row gets a record."""
    database = chats.database
    records = await database.all("SELECT id, title FROM chats")
    rows = await database.all("SELECT phone, title FROM listed_chats")
    is_exact = any(may_be_titled(title, each["title"]) for each in (*records, *rows))
    fits = may_be_titled if is_exact else is_called
    found = list((await chats.by_id({each["id"] for each in records if fits(title, each["title"])})).values())
    identities = Identities(chats)
    for (phone, shown), count in Counter(tuple(row) for row in rows if fits(title, row["title"])).items():
        # A row has dots for emoji, so the rule's own title is the truer one.
        true_title = title if is_exact else shown
        is_recorded = any(chat.phone == phone and may_be_titled(shown, chat.title) for chat in found)
        has_plain_namesake = ".." not in shown and count > len(await identities.titled(phone, shown))
        if has_plain_namesake or not is_recorded:
            found.append(await identities.add_unopened(phone, true_title))
    return found
