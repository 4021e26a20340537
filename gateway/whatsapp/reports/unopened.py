"""Telling the owner of a chat that could not be opened or read."""

from agent.language import Language, Phrase
from gateway.notices import Notice
from gateway.whatsapp.records import Hindrance
from gateway.whatsapp.reports.quoting import heading, spans_of

_CAUSES = {
    Hindrance.NO_RESPONSE: Phrase(
        "I cannot open this chat: nothing happens when I tap it.",
        "No puedo abrir este chat: no pasa nada cuando lo toco.",
        "Não consigo abrir esta conversa: nada acontece quando toco nela.",
    ),
    Hindrance.DIALOG: Phrase(
        "I cannot open this chat: WhatsApp shows a dialog in its place.",
        "No puedo abrir este chat: WhatsApp muestra un cuadro de diálogo en su lugar.",
        "Não consigo abrir esta conversa: o WhatsApp mostra uma caixa de diálogo no lugar dela.",
    ),
    Hindrance.UNKNOWN_SCREEN: Phrase(
        "I cannot open this chat: it leads to a screen that I do not know.",
        "No puedo abrir este chat: lleva a una pantalla que no conozco.",
        "Não consigo abrir esta conversa: ela leva a uma tela que não conheço.",
    ),
    Hindrance.UNREADABLE: Phrase(
        "I opened this chat, but could not read its messages.",
        "Abrí este chat, pero no pude leer sus mensajes.",
        "Abri esta conversa, mas não consegui ler as mensagens.",
    ),
}
_STILL_UNREAD = Phrase(
    "It still shows as unread. Have a look at it on the phone.",
    "Sigue como no leído. Revísalo en el teléfono.",
    "Ela continua como não lida. Dê uma olhada nela no celular.",
)
_MAY_BE_MARKED_READ = Phrase(
    "It may have new messages that no longer show as unread. Have a look at it on the phone.",
    "Puede tener mensajes nuevos que ya no figuran como no leídos. Revísalo en el teléfono.",
    "Ela pode ter mensagens novas que não aparecem mais como não lidas. Dê uma olhada nela no celular.",
)


def unopened_notice(title: str, cause: Hindrance, language: Language, *, has_badge: bool) -> Notice:
    advice = _STILL_UNREAD if has_badge else _MAY_BE_MARKED_READ
    return Notice(spans_of([[heading("🚪", title)], [_CAUSES[cause](language)], [advice(language)]]))
