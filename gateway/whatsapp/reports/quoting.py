"""Showing the owner other people's words. They come after a bar and are never bold, as our own lines are."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate

from agent.language import Language, Phrase
from gateway.notices import Bold, Code, Notice, Span
from gateway.text.marks import clean
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.records import Message
from gateway.whatsapp.reports.wording import KINDS, MARKS

Line = Sequence[Span]

BAR = "│ "
SOMEONE = Phrase("Someone", "Alguien", "Alguém")

_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f]")
_TITLE_LENGTH = 60
_MORE = Phrase("+{count} more", "+{count} más", "Mais {count}")
_ALL_OF_IT = Phrase("In full: ", "Completo: ", "Completo: ")
_LOST_BADGE = Phrase(
    "This chat came up on the phone, so it no longer shows as unread. It is set to never, so I am not "
    "passing on its new messages: {count}",
    "Este chat se abrió en el teléfono y ya no figura como no leído. Está en modo never, así que no te paso "
    "sus mensajes nuevos: {count}",
    "Esta conversa abriu no celular e não aparece mais como não lida. Ela está no modo never, então não "
    "repasso as mensagens novas: {count}",
)
_MAYBE_LOST_BADGE = Phrase(
    "This chat may have come up on the phone, which marks its messages as read. Have a look at it.",
    "Puede que este chat se abriera en el teléfono, lo que marca sus mensajes como leídos. Revísalo.",
    "Esta conversa pode ter aberto no celular, o que marca as mensagens como lidas. Dê uma olhada nela.",
)
_LEFT_TYPED = Phrase(
    "You took the phone as I was typing this, and it has not been sent. "
    "If it is in another chat's box, delete it there: ",
    "Tomaste el teléfono mientras yo escribía esto, y no se ha enviado. "
    "Si quedó escrito en otro chat, bórralo de allí: ",
    "Você pegou o celular enquanto eu digitava isto, e nada foi enviado. "
    "Se o texto ficou em outra conversa, apague-o de lá: ",
)


def one_line(text: str, length: int | None = None) -> str:
    flat = " ".join(_CONTROLS.sub("", clean(text)).split())
    return flat if length is None or len(flat) <= length else f"{flat[:length].rstrip()}…"


def heading(icon: str, title: str) -> Bold:
    return Bold(f"{icon} {one_line(title, _TITLE_LENGTH)}")


def words_of(message: Message | Glimpse, language: Language) -> str:
    """The message as the owner should read it. An attachment is named, and never guessed at."""
    parts = [f"{message.sender}:"] if message.sender else []
    if isinstance(message, Glimpse):
        return " ".join([*parts, message.text]).strip()
    parts += [f"[{MARKS[mark](language)}]" for mark in message.marks]
    if message.kind != "text":
        kind = KINDS.get(message.kind, KINDS["unknown"])(language)
        if message.detail and message.kind in ("poll", "location"):
            # Options and addresses come last, where cutting a long line loses least.
            return " ".join(filter(None, [*parts, f"[{kind}]", message.words, f"({message.detail})"]))
        parts.append(f"[{kind}, {message.detail}]" if message.detail else f"[{kind}]")
    return " ".join([*parts, message.words]).strip()


def in_full(text: str) -> list[Line]:
    return [[BAR + _CONTROLS.sub("", line)] for line in clean(text).splitlines()]


def excerpt(
    messages: Sequence[Message | Glimpse], language: Language, chat: str, *, most: int, length: int
) -> list[Line]:
    """The last messages, a line each. If anything is cut, the command that shows it all follows."""
    texts = [one_line(words_of(message, language)) for message in messages[-most:]]
    return _quoted(texts, len(messages) - len(texts), length, language, chat)


def from_the_first(messages: Sequence[Message], language: Language, chat: str, *, room: int) -> list[Line]:
    """Whole messages, up to this many characters in all. Past that, the command that shows the rest."""
    texts = [one_line(words_of(message, language)) for message in messages]
    fitting = max(1, sum(total <= room for total in accumulate(map(len, texts))))
    return _quoted(texts[:fitting], len(texts[fitting:]), room, language, chat)


def _quoted(texts: list[str], hidden: int, length: int, language: Language, chat: str) -> list[Line]:
    lines: list[Line] = [[BAR + one_line(text, length)] for text in texts]
    if hidden or any(len(text) > length for text in texts):
        label = f"{_MORE(language, count=hidden)}: " if hidden else _ALL_OF_IT(language)
        lines.append([label, Code(f"/chat {one_line(chat)}")])
    return lines


def spans_of(*paragraphs: Iterable[Line]) -> tuple[Span, ...]:
    spans: list[Span] = []
    for paragraph in paragraphs:
        for index, line in enumerate(paragraph):
            spans += ["\n" if index else "\n\n", *line]
    return tuple(spans[1:])


def lost_badge_notice(title: str, count: int | None, language: Language) -> Notice:
    line = _LOST_BADGE(language, count=count) if count else _MAYBE_LOST_BADGE(language)
    return Notice(spans_of([[heading("🙈", title)], [line]]))


def left_typed_notice(title: str, text: str, language: Language) -> Notice:
    return Notice(spans_of([[heading("✍️", title)], [Bold(_LEFT_TYPED(language)), one_line(text, 200)]]))


def code_notice(title: str, messages: Sequence[tuple[str, Sequence[str]]], language: Language) -> Notice:
    """One-time codes, each ready to copy, under the whole message that brought it."""
    lines: list[Line] = [[heading("🔑", title or SOMEONE(language))]]
    for text, codes in messages:
        lines += [*in_full(text), *([Code(code)] for code in dict.fromkeys(codes))]
    return Notice(spans_of(lines))
