"""Deleting old notices that still wait for Telegram, and old saved texts."""

import json
from contextlib import suppress

from agent.language import Language, Text
from agent.store.database import Database
from agent.system.home import Home
from gateway.owner.notices import Notice, Notices
from gateway.privacy.copies import has_table

_KEY = "expired-notices:"
_EXPIRED = Text(
    "⚠️ Some notices could not reach you for longer than whatsapp.keep_days, so I deleted them. "
    "Look at your WhatsApp chats: some may have messages that you have not seen."
)

_EXPIRE = """
UPDATE telegram_notices SET body = NULL, has_buttons = 0, delivered_at = coalesce(delivered_at, queued_at)
WHERE body IS NOT NULL AND outside AND queued_at < ?
AND coalesce(topic_kind || ':' || topic_id, '') NOT IN (SELECT value FROM json_each(?))"""


async def expire_notices(database: Database, now: float, cutoff: float, kept_topics: list[str]) -> int:
    """Delete the words of old notices that never reached Telegram. Keys stay, so none is posted again."""
    if not await has_table(database, "telegram_notices"):
        return 0
    await database.run(
        "UPDATE telegram_notices SET queued_at = ? WHERE body IS NOT NULL AND queued_at IS NULL", [now]
    )
    return await database.run(_EXPIRE, [cutoff, json.dumps(kept_topics)])


async def tell_of_expiry(database: Database, notices: Notices, language: Language, now: float) -> None:
    """Tell the owner only once, however long Telegram is unreachable."""
    waiting = "SELECT 1 FROM telegram_notices WHERE body IS NOT NULL AND key GLOB ?"
    if not await database.one(waiting, [f"{_KEY}*"]):
        await notices.post(Notice((_EXPIRED(language),), f"{_KEY}{now}", outside_text=False))


def expire_saved_texts(home: Home, cutoff: float) -> None:
    """Delete the saved texts that quote other people."""
    for path in home.outside_results.glob("*.txt"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < cutoff:
                path.unlink()
