"""The digest as the owner reads it: trouble first, then the chats that need them, then the rest."""

from collections.abc import Sequence

from agent.language import Language, Phrase
from gateway.notices import Bold, Notice, Span, Topic
from gateway.phone.dump import emoji_of
from gateway.whatsapp.books.decisions import Action, Decision
from gateway.whatsapp.books.glimpses import Glimpse, mark_of
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.deciding.policy import Rule
from gateway.whatsapp.records import Message
from gateway.whatsapp.reports.news import MOST_CHARACTERS, ChatNews, News
from gateway.whatsapp.reports.outages import news_of
from gateway.whatsapp.reports.quoting import (
    BAR,
    SOMEONE,
    Line,
    excerpt,
    from_the_first,
    heading,
    one_line,
    spans_of,
    words_of,
)
from gateway.whatsapp.reports.wording import RULES, fate_of

CHAT_TOPIC = "whatsapp-chat"
"""Its id is a chat's, the `mark_of` a message that was only relayed, or empty if there is no one chat."""

_SCREENFUL = 1200
# How many of a chat's messages are shown, and how much of each. A digest that fits a screen is not cut.
# What needs the owner is shown from its first message on, whatever the size of the digest.
_WHOLE, _SHORT, _GROUP = (100, _SCREENFUL), (3, 200), (1, 120)
_MOST_NAMES, _MOST_WAITING_NAMES = 10, 100
_TO_FOLLOW = Phrase(
    "🔔 More messages will follow, from: ",
    "🔔 Seguirán más mensajes, de: ",
    "🔔 Virão mais mensagens, de: ",
)
_NOT_ANSWERED = Phrase("✋ No reply", "✋ Sin respuesta", "✋ Sem resposta")
_FOR_YOU = Phrase("📌 For you", "📌 Para ti", "📌 Para você")
_LEFT = Phrase("➖ Left alone", "➖ No hacía falta responder", "➖ Não precisava de resposta")
_UNOPENED = Phrase(" (not opened)", " (sin abrir)", " (não aberta)")
_MISSED = Phrase(
    "⚠️ I could not find this in the chat list. Have a look at the phone.",
    "⚠️ No encontré esto en la lista de chats. Mira el teléfono.",
    "⚠️ Não encontrei isto na lista de conversas. Confira o celular.",
)
_CARDED = Phrase(
    "❓ Waiting for your decision: ",
    "❓ Esperan tu decisión: ",
    "❓ Aguardam sua decisão: ",
)
_OVERDUE = Phrase(
    "⏰ Still waiting for you (/pending): ",
    "⏰ Siguen esperándote (/pending): ",
    "⏰ Ainda esperam por você (/pending): ",
)
_BACKLOG = Phrase(
    "🗂 Older unread chats, left closed: {count}. /backlog lists and opens them.",
    "🗂 Chats antiguos sin leer, que dejé cerrados: {count}. /backlog los muestra y los abre.",
    "🗂 Conversas antigas não lidas, que deixei fechadas: {count}. /backlog as lista e abre.",
)


def digest(news: News, language: Language, phone_label: str) -> Notice:
    spans = _spans(news, language, phone_label, brief=False)
    if sum(len(span if isinstance(span, str) else span.text) for span in spans) > _SCREENFUL:
        spans = _spans(news, language, phone_label, brief=True)
    # Every digest has a topic, so that a reply meant for a contact is never taken as an order.
    topic = Topic(CHAT_TOPIC, _sole_chat(news))
    picture = next((each.picture for each in news.outages if each.picture and not each.ended), None)
    return Notice(spans, topic=topic, file=picture)


def shown_whole(messages: Sequence[Message], notice: Notice, language: Language) -> list[Message]:
    return [each for each in messages if BAR + one_line(words_of(each, language)) in notice.spans]


def _sole_chat(news: News) -> str:
    read = {chat.chat_id for chat in news.chats} | {chat.id for chat in (*news.carded, *news.overdue)}
    relayed = _by_chat([*news.postponed, *news.relayed])
    if len(read) + len(relayed) != 1 or news.backlog:
        return ""
    if read:
        return str(read.pop() or "")
    last = relayed[0][-1]
    return mark_of(news.phone, last) if last.title else ""


def _by_chat(glimpses: list[Glimpse]) -> list[list[Glimpse]]:
    chats: dict[tuple[str, str], list[Glimpse]] = {}
    for glimpse in glimpses:
        chats.setdefault((name_of(glimpse.title), emoji_of(glimpse.title)), []).append(glimpse)
    return list(chats.values())


def _spans(news: News, language: Language, phone_label: str, *, brief: bool) -> tuple[Span, ...]:
    chats = sorted(news.chats, key=lambda chat: (not chat.is_urgent, not chat.needs_owner))
    top: list[Line] = [[heading("📱", phone_label)]] if phone_label else []
    top += [[Bold(news_of(outage, language))] for outage in news.outages]
    for label, waiting in ((_CARDED, news.carded), (_OVERDUE, news.overdue)):
        top += (
            [[Bold(label(language)), _names([chat.title for chat in waiting], _MOST_WAITING_NAMES)]]
            if waiting
            else []
        )
    backlog: list[Line] = [
        [Bold(_BACKLOG(language, count=len(news.backlog)))],
        [_names([chat.title for chat in news.backlog], _MOST_NAMES)],
    ]
    return spans_of(
        top,
        *(_chat(chat, language, brief) for chat in chats),
        *_relayed(news, language),
        backlog if news.backlog else [],
    )


def _chat(news: ChatNews, language: Language, brief: bool) -> list[Line]:
    is_group = any(decision.rule is Rule.GROUP for decision in news.decisions)
    icon = "🚨" if news.is_urgent else "👥" if is_group else "💬"
    most, length = _GROUP if is_group else _SHORT if brief and not news.needs_owner else _WHOLE
    lines: list[Line] = [[heading(icon, news.title)]]
    if news.needs_owner and not is_group:
        lines += from_the_first(news.messages, language, f"#{news.chat_id}", room=MOST_CHARACTERS)
    else:
        lines += excerpt(news.messages, language, f"#{news.chat_id}", most=most, length=length)
    lines += [[Bold(f"{fate_of(send, language)}: "), one_line(send.text, length)] for send in news.sends]
    outcomes = (outcome_of(decision, language) for decision in news.decisions)
    return [*lines, *dict.fromkeys(outcome for outcome in outcomes if outcome)]


def outcome_of(decision: Decision, language: Language) -> tuple[Bold, str] | None:
    if decision.action in (Action.TELL, Action.LEAVE):
        label, remark = _FOR_YOU if decision.action is Action.TELL else _LEFT, one_line(decision.remark)
    elif decision.rule and decision.rule is not Rule.GROUP:
        label, remark = _NOT_ANSWERED, RULES[decision.rule](language)
    else:
        return None
    return Bold(label(language)), f": {remark}" if remark else "."


def _relayed(news: News, language: Language) -> list[list[Line]]:
    paragraphs: list[list[Line]] = []
    for seen in _by_chat(news.relayed):
        lines: list[Line] = [[BAR + one_line(words_of(each, language))] for each in seen]
        why: list[Line] = [[Bold(_MISSED(language))]] if any(each.missed for each in seen) else []
        paragraphs.append(
            [[heading("🔔", seen[0].title or SOMEONE(language)), _UNOPENED(language)], *lines, *why]
        )
    if titles := [seen[0].title or SOMEONE(language) for seen in _by_chat(news.postponed)]:
        paragraphs.append([[Bold(_TO_FOLLOW(language)), _names(titles, _MOST_WAITING_NAMES)]])
    return paragraphs


def _names(titles: Sequence[str], most: int) -> str:
    names = ", ".join(one_line(title, 30) for title in titles[:most])
    return f"{names}, …" if len(titles) > most else names
