"""The Bot API methods that the stand-in knows. Any other is a 404, as it is at Telegram."""

import json
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from gateway.simulator.telegram import limits
from gateway.simulator.telegram.chat import BOT, BotChat, BotFile, BotMessage, BotState
from gateway.simulator.telegram.limits import BotApiRefusal, Json, bad_request

Form = Mapping[str, Any]


class BotApiMethods:
    def __init__(self, traffic: BotState, chats: Mapping[int, BotChat]) -> None:
        self.menus: dict[int | None, list[str]] = {}
        """The commands on offer in each chat. None is everyone's menu."""
        self._traffic = traffic
        self._chats = chats
        self.by_name: dict[str, Callable[[Form], object]] = {
            "getMe": lambda form: BOT,
            "sendMessage": partial(self._send, None),
            "sendPhoto": partial(self._send, "photo"),
            "sendDocument": partial(self._send, "document"),
            "editMessageText": partial(self._edit, False),
            "editMessageCaption": partial(self._edit, True),
            "deleteMessage": self._delete,
            "sendChatAction": self._act,
            "answerCallbackQuery": self._answer_press,
            "setMyCommands": self._set_menu,
            "getFile": self._locate_file,
        }

    def _chat(self, chat_id: str | int) -> BotChat:
        chat = self._chats.get(int(chat_id))
        if chat is None:
            raise bad_request("chat not found")
        if chat.blocked:
            raise BotApiRefusal(403, "Forbidden: bot was blocked by the user")
        return chat

    def _send(self, kind: str | None, form: Form) -> Json:
        chat, file = self._chat(form["chat_id"]), None
        if kind:
            file = BotFile(kind, form[kind].filename, form[kind].file.read())
            limits.check_upload(kind, file.content)
        content = _content(form, caption=bool(kind))
        chat.allowance.spend()
        quiet = form.get("disable_notification") == "true"
        return chat.as_json(chat.add(from_bot=True, file=file, quiet=quiet, **content))

    def _edit(self, caption: bool, form: Form) -> Json:
        chat = self._chat(form["chat_id"])
        message = _own_message(chat, form, "edit")
        if caption != bool(message.file):
            raise bad_request(f"there is no {'caption' if caption else 'text'} in the message to edit")
        content = _content(form, caption=caption)
        if all(getattr(message, name) == value for name, value in content.items()):
            raise bad_request(
                "message is not modified: specified new message content and reply markup are exactly "
                "the same as a current content and reply markup of the message"
            )
        chat.allowance.spend()
        vars(message).update(content, edits=message.edits + 1)
        return chat.as_json(message)

    def _delete(self, form: Form) -> bool:
        chat = self._chat(form["chat_id"])
        message = _own_message(chat, form, "delete")
        if self._traffic.clock.now() - message.date > limits.DELETE_SECONDS:
            raise bad_request("message can't be deleted for everyone")
        chat.messages.remove(message)
        return True

    def _act(self, form: Form) -> bool:
        self._chat(form["chat_id"]).typing += form["action"] == "typing"
        return True

    def _answer_press(self, form: Form) -> bool:
        toast = form.get("text", "")
        if limits.units(toast) > limits.TOAST_UNITS:
            raise bad_request("MESSAGE_TOO_LONG")
        pressed = self._traffic.presses.pop(form["callback_query_id"], None)
        if not pressed or self._traffic.clock.now() - pressed.date > limits.PRESS_SECONDS:
            raise bad_request("query is too old and response timeout expired or query ID is invalid")
        pressed.toast = toast
        return True

    def _set_menu(self, form: Form) -> bool:
        commands = json.loads(form["commands"])
        for command in commands:
            if not re.fullmatch(r"[a-z0-9_]{1,32}", command["command"]):
                raise bad_request("BOT_COMMAND_INVALID")
            if not 0 < len(command["description"]) <= 256:
                raise bad_request("BOT_COMMAND_DESCRIPTION_INVALID")
        chat_id = json.loads(form.get("scope", "{}")).get("chat_id")
        self.menus[chat_id and self._chat(chat_id).id] = [command["command"] for command in commands]
        return True

    def _locate_file(self, form: Form) -> Json:
        file = self._traffic.files.get(form["file_id"])
        if file is None:
            raise bad_request("invalid file_id")
        if len(file.content) > limits.DOWNLOAD_BYTES:
            raise bad_request("file is too big")
        return {"file_id": file.id, "file_unique_id": file.id[:12], "file_path": f"{file.kind}/{file.id}"}


def _own_message(chat: BotChat, form: Form, verb: str) -> BotMessage:
    for message in chat.received:
        if message.id == int(form["message_id"]):
            return message
    raise bad_request(f"message to {verb} not found")


def _content(form: Form, *, caption: bool) -> Json:
    if "parse_mode" in form:
        raise bad_request("this stand-in takes entities, not parse_mode")
    text, entities = limits.checked_text(
        form.get("caption" if caption else "text", ""),
        json.loads(form.get("caption_entities" if caption else "entities", "[]")),
        caption=caption,
    )
    return {
        "text": text,
        "entities": entities,
        "keyboard": limits.checked_keyboard(json.loads(form.get("reply_markup", "{}"))),
        "previews": not caption and not json.loads(form.get("link_preview_options", "{}")).get("is_disabled"),
    }
