"""What a Bot API `Message` holds, as text and files. It reads the JSON, so a new field does no harm."""

import json
import mimetypes
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from gateway.telegram.incoming import Upload

Json = dict[str, Any]

_DESCRIBED = {
    "venue", "location", "contact", "poll", "checklist", "dice", "game", "invoice", "giveaway",
    "giveaway_winners", "users_shared", "chat_shared", "web_app_data",
}  # fmt: skip
"""The model is given these fields as JSON."""
# An animation comes with a copy named document, and a live photo with its photo. The first found is used.
_FILES = (
    "photo",
    "voice",
    "voice_note",
    "video_note",
    "document",
    "audio",
    "video",
    "animation",
    "live_photo",
)
_WITHHELD = {"story", "paid_media", "passport_data"}
"""Telegram does not let a bot open these."""
_ENVELOPE = {
    "message_id", "message_thread_id", "date", "edit_date", "chat", "from", "sender_chat", "sender_tag",
    "forward_origin", "forward_date", "forward_from", "forward_from_chat", "forward_from_message_id",
    "forward_sender_name", "forward_signature", "via_bot", "reply_to_message", "external_reply", "quote",
    "reply_to_story", "is_topic_message", "is_from_offline", "has_protected_content", "media_group_id",
    "effect_id", "paid_star_count", "reply_markup",
}  # fmt: skip
_NOT_SHOWN = {"id", "persistent_id", "thumbnail", "is_bot", "language_code", *_FILES}
_LINK_TARGETS = ("url", "email_address", "phone_number")


def words_of(message: Json) -> str:
    """What was typed, with the addresses that links hide."""
    if "rich_message" in message:
        return _rich(message["rich_message"]).strip() or str(message.get("text", ""))
    if "caption" in message:
        return _marked(message["caption"], message.get("caption_entities", ()))
    return _marked(message.get("text", ""), message.get("entities", ()))


def shared_in(message: Json) -> str:
    """A line for each thing that is neither typed words nor a file."""
    # A venue comes with a copy of its location.
    kinds = sorted(message.keys() & _DESCRIBED - ({"location"} if "venue" in message else set()))
    lines = [f"[{_spaced(kind)}] {json.dumps(_trimmed(message[kind]), ensure_ascii=False)}" for kind in kinds]
    if "live_period" in message.get("location", ()):
        lines.append("[A live location. Only this first position is known.]")
    if "sticker" in message:
        lines.append(f"[sticker] {message['sticker'].get('emoji', '')}".strip())
    preview = message.get("link_preview_options", {}).get("url", "")
    if preview.split("://")[-1].rstrip("/").lower() not in words_of(message).lower():
        lines.append(f"[link preview] {preview}")
    rows = message.get("reply_markup", {}).get("inline_keyboard", ())
    lines += (f"[button] {each['text']} ({each['url']})" for row in rows for each in row if "url" in each)
    return "\n".join(lines)


def uploads_in(message: Json) -> list[Upload]:
    """The message's own file, then those inside its rich text or its poll."""
    holders = [message, *_objects([message.get("rich_message"), message.get("poll")])]
    return list(dict.fromkeys(upload for holder in holders if (upload := _upload(holder))))


def withheld_in(message: Json) -> str:
    return ", ".join(sorted(map(_spaced, message.keys() & _WITHHELD)))


def kind_of(message: Json) -> str:
    """A name for a message that has nothing to read, such as "pinned message"."""
    return ", ".join(_spaced(field) for field in message if field not in _ENVELOPE)[:100] or "empty"


def author_of(origin: Json) -> str:
    """Who first sent a forwarded or quoted message, and when. `origin` is a `MessageOrigin`."""
    who = origin.get("sender_user") or origin.get("sender_chat") or origin.get("chat") or {}
    names = [who.get(field) for field in ("title", "first_name", "last_name")]
    names += [who.get("username") and f"@{who['username']}", origin.get("sender_user_name")]
    names.append(origin.get("author_signature") and f"({origin['author_signature']})")
    return (
        f"{' '.join(filter(None, names))}, {datetime.fromtimestamp(origin['date'], UTC):%Y-%m-%d %H:%M} UTC"
    )


def _spaced(field: str) -> str:
    return field.replace("_", " ")


def _marked(text: str, entities: Any) -> str:
    """Write out the styles that change the meaning. Offsets count UTF-16 units."""
    marks: list[tuple[int, str]] = []
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if entity["type"] == "text_link":
            marks.append((end, f" ({entity['url']})"))
        elif entity["type"] == "strikethrough":
            marks += [(start, "~~"), (end, "~~")]
    units = text.encode("utf-16-le", "replace")
    for place, mark in sorted(marks, reverse=True):
        units = units[: 2 * place] + mark.encode("utf-16-le", "replace") + units[2 * place :]
    return units.decode("utf-16-le", "replace")


def _trimmed(value: Any) -> Any:
    """Without ids and files, and with each text's hidden links written out."""
    if isinstance(value, list):
        return list(map(_trimmed, value))
    if not isinstance(value, dict):
        return value
    return {
        field: _marked(each, value.get(f"{field}_entities", ())) if isinstance(each, str) else _trimmed(each)
        for field, each in value.items()
        if field not in _NOT_SHOWN and not field.endswith(("_entities", "file_id", "file_unique_id"))
    }


def _rich(node: Any) -> str:
    """Any part of a `RichMessage`. Types share their fields' names, so one that is new keeps its words."""
    if not isinstance(node, dict):
        return "".join(map(_rich, node)) if isinstance(node, list) else str(node or "")
    text = _rich(node.get("text") or node.get("expression") or node.get("alternative_text"))
    text += "".join(f" ({node[field]})" for field in _LINK_TARGETS if node.get(field, text) != text)
    match node.get("type"):
        case "heading":
            text = f"{'#' * node.get('size', 1)} {text}"
        case "pre":
            text = f"```{node.get('language', '')}\n{text}\n```"
        case "strikethrough":
            text = f"~~{text}~~"
        case "superscript":
            text = f"^({text})"
        case "divider":
            text = "---"
    inner = [each for field in ("blocks", "items", "buttons") for each in node.get(field, ())]
    lines = [
        _rich(node.get("summary")),
        text,
        _rich(node.get("button")),
        *map(_rich, inner),
        *(" | ".join(map(_rich, row)) for row in node.get("cells", ())),
        shared_in({"location": node["location"]}) if "location" in node else "",
        _rich(node.get("caption")),
        _rich(node.get("credit")),
    ]
    box = ("[x]" if node.get("is_checked") else "[ ]") if node.get("has_checkbox") else ""
    return " ".join(filter(None, [node.get("label"), box, "\n".join(filter(None, lines))]))


def _objects(value: Any) -> Iterator[Json]:
    if isinstance(value, dict):
        yield value
        value = [each for field, each in value.items() if field not in _FILES]
    if isinstance(value, list):
        for each in value:
            yield from _objects(each)


def _upload(holder: Json) -> Upload | None:
    kind = next((field for field in _FILES if holder.get(field)), None)
    if kind is None:
        return None
    file = holder[kind]
    if kind == "photo":
        return Upload(kind="photo", id=file[-1]["file_id"], name="photo.jpg", media_type="image/jpeg")
    if kind == "video_note":
        return Upload(kind="voice", id=file["file_id"], name="note.mp4", media_type="video/mp4")
    if kind in ("voice", "voice_note"):
        return Upload(kind="voice", id=file["file_id"], name="voice.ogg", media_type="audio/ogg")
    if kind == "live_photo" and file.get("photo"):
        return _upload(file)
    media_type = file.get("mime_type") or "application/octet-stream"
    name = file.get("file_name") or f"file{mimetypes.guess_extension(media_type) or ''}"
    return Upload(kind="document", id=file["file_id"], name=name, media_type=media_type)
