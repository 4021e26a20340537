"""The digest as the owner reads it: trouble first, then the chats that need them, then the rest."""

from collections.abc import Sequence

from agent.language import Language, Phrase
from gateway.notices import Bold, Notice, Topic
from gateway.whatsapp.books.backlog import OldChat
from gateway.whatsapp.books.decisions import Action, Decision
from gateway.whatsapp.books.glimpses import Glimpse
from gateway.whatsapp.books.names import name_of
from gateway.whatsapp.policy import Rule
from gateway.whatsapp.records import Chat
from gateway.whatsapp.reports.news import ChatNews, News
from gateway.whatsapp.reports.quoting import SOMEONE, Line, excerpt, heading, one_line, spans_of
from gateway.whatsapp.reports.wording import RULES, fate_of, news_of

CHAT_TOPIC = "whatsapp-chat"

_MOST_NAMES = 10
_NOT_ANSWERED = Phrase("✋ No reply", "✋ Sin respuesta", "✋ Sem resposta")
_FOR_YOU = Phrase("📌 For you", "📌 Para ti", "📌 Para você")
_LEFT = Phrase("➖ Left alone", "➖ No hacía falta responder", "➖ Não precisava de resposta")
_UNOPENED = Phrase(" (not opened)", " (sin abrir)", " (não aberta)")
_CARDED = Phrase(
    "❓ Waiting for you, on a card: ",
    "❓ Te esperan, en una tarjeta: ",
    "❓ Esperam por você, em um cartão: ",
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
    chats = sorted(news.chats, key=lambda chat: (not chat.is_urgent, not chat.needs_owner))
    top: list[Line] = [[heading("📱", phone_label)]] if phone_label else []
    top += [[Bold(news_of(outage, language))] for outage in news.outages]
    for label, waiting in ((_CARDED, news.carded), (_OVERDUE, news.overdue)):
        top += [[Bold(label(language)), _names(waiting)]] if waiting else []
    backlog: list[Line] = [[Bold(_BACKLOG(language, count=len(news.backlog)))], [_names(news.backlog)]]
    spans = spans_of(
        top,
        *(_chat(chat, language) for chat in chats),
        *_relayed(news.relayed, language),
        backlog if news.backlog else [],
    )
    about = {chat.chat_id for chat in chats} | {chat.id for chat in (*news.carded, *news.overdue)}
    is_one_chat = len(about) == 1 and None not in about and not (news.relayed or news.backlog)
    # Every digest has a topic, so that a reply meant for a contact is never taken as an order.
    return Notice(spans, topic=Topic(CHAT_TOPIC, str(about.pop()) if is_one_chat else ""))


def _chat(news: ChatNews, language: Language) -> list[Line]:
    is_group = any(decision.rule is Rule.GROUP for decision in news.decisions)
    icon = "🚨" if news.is_urgent else "👥" if is_group else "💬"
    most, length = (10, 1000) if news.needs_owner else (1, 120) if is_group else (3, 200)
    lines: list[Line] = [[heading(icon, news.title)]]
    lines += excerpt(news.messages, language, f"#{news.chat_id}", most=most, length=length)
    lines += [[Bold(f"{fate_of(send, language)}: "), one_line(send.text, length)] for send in news.sends]
    outcomes = (_outcome(decision, language) for decision in news.decisions)
    return [*lines, *dict.fromkeys(outcome for outcome in outcomes if outcome)]


def _outcome(decision: Decision, language: Language) -> tuple[Bold, str] | None:
    if decision.action in (Action.TELL, Action.LEAVE):
        label, remark = _FOR_YOU if decision.action is Action.TELL else _LEFT, one_line(decision.remark)
    elif decision.rule and decision.rule is not Rule.GROUP:
        label, remark = _NOT_ANSWERED, RULES[decision.rule](language)
    else:
        return None
    return Bold(label(language)), f": {remark}" if remark else "."


def _relayed(glimpses: list[Glimpse], language: Language) -> list[list[Line]]:
    chats: dict[str, list[Glimpse]] = {}
    for glimpse in glimpses:
        chats.setdefault(name_of(glimpse.title), []).append(glimpse)
    return [
        [
            [heading("🔔", seen[0].title or SOMEONE(language)), _UNOPENED(language)],
            *excerpt(seen, language, seen[0].title or "?", most=3 if seen[0].sender else 50, length=1000),
        ]
        for seen in chats.values()
    ]


def _names(chats: Sequence[Chat | OldChat]) -> str:
    names = ", ".join(one_line(chat.title, 30) for chat in chats[:_MOST_NAMES])
    return f"{names}, …" if len(chats) > _MOST_NAMES else names
