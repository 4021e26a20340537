"""Why an approval is asked for, in words for the owner. Every place that shows an approval uses these."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from agent.language import Language, Text
from agent.owner import Approval, Source
from agent.system.text import brief, exact

_NAME_CHARS = 80
_NAMING_ARGUMENTS = ("url", "chat", "query", "path", "server", "name", "id")


class Reason(StrEnum):
    CREDENTIALS = "credentials"
    OUTSIDE_TEXT = "outside_text"
    NOT_ALLOWED = "not_allowed"
    RISK = "risk"
    DANGEROUS = "dangerous"
    REACHES_CONTACTS = "reaches_contacts"
    GUESS = "guess"
    REPEAT = "repeat"


_REASONS: dict[str, Text] = {
    Reason.CREDENTIALS: Text("It touches a file that holds credentials."),
    Reason.OUTSIDE_TEXT: Text(
        "This conversation holds someone else's text: check that this is what you asked for."
    ),
    Reason.REACHES_CONTACTS: Text("I ask because it changes what your contacts get."),
    Reason.GUESS: Text("I ask because I am not sure that you mean this chat."),
    Reason.REPEAT: Text("The plan has already done something like this: check that it is not done twice."),
    Reason.NOT_ALLOWED: Text("This tool is not on your list of allowed tools."),
    Reason.RISK: Text("The model graded it as risky, or did not grade it."),
    Reason.DANGEROUS: Text(
        "I always ask before I run a program, write outside a project, use the phone or write in your name."
    ),
}
_SOURCES = {
    "page": Text("The text came from the page {name}"),
    "search": Text("The text came from a web search for “{name}”."),
    "chat": Text("The text came from the WhatsApp chat “{name}”."),
    "chats": Text("The text came from your WhatsApp chats."),
    "message": Text("The text came with the message “{name}”."),
    "tool": Text("The text came from the tool {name}."),
}
_KINDS = {"fetch": "page", "browser_open": "page", "search": "search", "whatsapp_read": "chat"}
_READ_CHATS = ("whatsapp_waiting", "whatsapp_chats", "whatsapp_search", "desk_list")


def why_asked(approval: Approval, language: Language) -> str:
    reason, source = _REASONS.get(approval.reason), approval.source
    sentences = [reason(language)] if reason else []
    if source:
        sentences.append(_SOURCES[source.kind](language, name=exact(source.name)))
    return " ".join(sentences)


def source_of_call(tool: str, arguments: Any) -> Source:
    given = arguments if isinstance(arguments, Mapping) else {}
    name = next((brief(str(given[key]), _NAME_CHARS) for key in _NAMING_ARGUMENTS if given.get(key)), "")
    if tool in _READ_CHATS:
        return Source("chats", "")
    if name and tool in _KINDS:
        return Source(_KINDS[tool], name)
    return Source("tool", f"{tool} ({name})" if name else tool)


def source_of_message(text: str) -> Source:
    """Lines in square brackets and the marks of quotation were added for the model, so they are left out."""
    lines = (line.removeprefix("> ") for line in text[:2000].splitlines() if line[:1] + line[-1:] != "[]")
    return Source("message", brief(" ".join(lines) or text, _NAME_CHARS))
