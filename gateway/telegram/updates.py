"""Turns the JSON of a Bot API `Update` into an `Incoming`. One that cannot be read affects no other."""

import json
import logging
from functools import partial

from agent.system.text import storable
from gateway.telegram.content import Json, author_of, kind_of, shared_in, uploads_in, withheld_in, words_of
from gateway.telegram.incoming import Incoming, QuotedMessage

log = logging.getLogger(__name__)

KINDS = ("message", "edited_message", "callback_query")
"""The other kinds of update come from groups, channels, payments and modes that the bot does not use."""

_WRONG_SHAPE = (AttributeError, LookupError, TypeError, ValueError, OverflowError, OSError, RecursionError)


def incoming_of(bot: int, update: Json) -> Incoming | None:
    """None unless it is something that a person did in their own chat with the bot."""
    kind, user = next((kind for kind in KINDS if kind in update), None), None
    try:
        user = _private_sender(update[kind], is_press=kind == "callback_query") if kind else None
        if user is None:
            return None
        return _incoming(bot, user, json.loads(storable(json.dumps(update, ensure_ascii=False))))
    except _WRONG_SHAPE as error:
        log.warning("Telegram update %s could not be read (%s)", update["update_id"], type(error).__name__)
        if user is None:
            return None
        # A forward stays one, so that it does not cut its batch in two.
        forwarded = _is_borrowed(update.get("message", {}))
        return Incoming(bot=bot, id=update["update_id"], user=user, unreadable="damaged", forwarded=forwarded)


def _private_sender(body: Json, *, is_press: bool) -> int | None:
    chat = (body["message"] if is_press else body)["chat"]["id"]
    # A private chat has its user's id. The ids of groups are negative.
    sender = body["from"]["id"] if is_press or "from" in body else chat
    return int(chat) if chat == sender and chat > 0 else None


def _incoming(bot: int, user: int, update: Json) -> Incoming | None:
    make = partial(Incoming, bot=bot, id=update["update_id"], user=user)
    if press := update.get("callback_query"):
        return make(press=press["id"], button=press.get("data"))
    if edited := update.get("edited_message"):
        # A live location that moves, and a checklist or another bot's message that changes, are edits too.
        return (
            make(edited=True)
            if (words_of(edited) or uploads_in(edited)) and not _is_borrowed(edited)
            else None
        )
    message = update["message"]
    text, shared, uploads = words_of(message), shared_in(message), uploads_in(message)
    sender = message.get("from", {}) if text.startswith("/start ") else {}
    return make(
        name=" ".join(filter(None, [sender.get("first_name"), sender.get("last_name")])),
        username=sender.get("username") or "",
        date=message.get("date", 0),
        text=text,
        shared=shared,
        unreadable=withheld_in(message) or ("" if text or shared or uploads else kind_of(message)),
        forwarded=_is_borrowed(message),
        author=_author(message),
        quote=_quote(message, user),
        upload=uploads[0] if uploads else None,
        more_uploads=tuple(uploads[1:]),
        album=message.get("media_group_id"),
    )


def _is_borrowed(message: Json) -> bool:
    return "forward_origin" in message or "via_bot" in message


def _author(message: Json) -> str:
    if origin := message.get("forward_origin"):
        return author_of(origin)
    return f"@{message['via_bot'].get('username', '')}" if "via_bot" in message else ""


def _quote(message: Json, user: int) -> QuotedMessage | None:
    quote = message.get("quote", {})
    excerpt = words_of(quote)
    if "reply_to_story" in message:
        return QuotedMessage(message=None, text="[a story, which a bot cannot open]")
    if elsewhere := message.get("external_reply"):
        lines = [f"From {author_of(elsewhere['origin'])}:", excerpt or _summary(elsewhere)]
        return QuotedMessage(message=None, text="\n".join(lines), uploads=tuple(uploads_in(elsewhere)))
    earlier = message.get("reply_to_message")
    # In a topic, every message is marked as a reply to the notice that opened the topic.
    if not earlier or "forum_topic_created" in earlier:
        return QuotedMessage(message=None, text=excerpt) if excerpt else None
    lines = [f"From {_author(earlier)}:"] if _is_borrowed(earlier) else []
    lines.append(excerpt or _summary(earlier))
    lines += (f"[about this entry] {entry}" for entry in _entries_answered(message, earlier))
    rows = earlier.get("reply_markup", {}).get("inline_keyboard")
    is_from_user = earlier.get("from", {}).get("id") == user
    return QuotedMessage(
        message=earlier["message_id"],
        text="\n".join(lines),
        own=is_from_user and not _is_borrowed(earlier),
        button=rows[0][0].get("callback_data") if rows else None,
        uploads=tuple(uploads_in(earlier)) if is_from_user else (),
    )


def _summary(message: Json) -> str:
    return "\n".join(filter(None, [words_of(message), shared_in(message), withheld_in(message)]))


def _entries_answered(message: Json, earlier: Json) -> list[str]:
    """A reply can point at one task of a checklist, or one option of a poll."""
    task, option = message.get("reply_to_checklist_task_id"), message.get("reply_to_poll_option_id")
    tasks, options = earlier.get("checklist", {}).get("tasks", ()), earlier.get("poll", {}).get("options", ())
    return [each["text"] for each in tasks if each["id"] == task] + [
        each["text"] for each in options if option and each.get("persistent_id") == option
    ]
