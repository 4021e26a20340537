"""Cards as notices with buttons, and the owner's presses and replies on them."""

from collections.abc import Callable
from dataclasses import replace

from agent.language import Language, Phrase
from agent.system.home import Home
from gateway.notices import Bold, Button, Code, Notice, Notices, Press, Reply, Topic
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.cards import Card, CardState
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.deciding.facts import add_fact
from gateway.whatsapp.deciding.policy import Rule
from gateway.whatsapp.records import SendState
from gateway.whatsapp.reports.digest import CHAT_TOPIC
from gateway.whatsapp.reports.quoting import Line, excerpt, heading, one_line, spans_of
from gateway.whatsapp.reports.wording import RULES, fate_of

CARD_TOPIC = "whatsapp-card"

_BUTTONS = {
    "send": Phrase("Send", "Enviar", "Enviar"),
    "edit": Phrase("Edit", "Editar", "Editar"),
    "skip": Phrase("Skip", "Omitir", "Ignorar"),
    "claim": Phrase("I'll handle it", "Me encargo yo", "Deixa comigo"),
    "publish": Phrase("Add to public facts", "Añadir a los datos públicos", "Incluir nos dados públicos"),
}
_STATES = {
    CardState.CLAIMED: Phrase(
        "🙋 You are handling it.", "🙋 Te encargas tú.", "🙋 Você está cuidando disso."
    ),
    CardState.SKIPPED: Phrase("➖ Skipped.", "➖ Omitido.", "➖ Ignorado."),
    CardState.ANSWERED: Phrase(
        "✔️ You already answered in the chat, so this card is closed.",
        "✔️ Ya respondiste en el chat, así que cierro esta tarjeta.",
        "✔️ Você já respondeu na conversa, então fechei este cartão.",
    ),
    CardState.REPLACED: Phrase(
        "⤵️ A newer card replaces this one.",
        "⤵️ Una tarjeta más reciente sustituye a esta.",
        "⤵️ Um cartão mais novo substitui este.",
    ),
}
_OUTDATED = Phrase(
    "They wrote again or changed a message, so this answer is withdrawn. Use Edit.",
    "Volvió a escribir o cambió un mensaje, así que esta respuesta se retira. Usa Editar.",
    "Uma mensagem chegou ou mudou, então esta resposta foi retirada. Use Editar.",
)
_WHY = Phrase("Why: ", "Motivo: ", "Motivo: ")
_WITHHELD = Phrase("No automatic reply: ", "Sin respuesta automática: ", "Sem resposta automática: ")
_PROPOSED = Phrase("Proposed answer:", "Respuesta propuesta:", "Resposta proposta:")
_YOURS = Phrase("Your answer:", "Tu respuesta:", "Sua resposta:")
_PUBLISHED = Phrase("Added to /facts.", "Añadido a /facts.", "Incluído em /facts.")
_HOW_TO_EDIT = Phrase(
    "Swipe to reply to this message with your answer. You will see it before it goes.",
    "Desliza para responder a este mensaje con tu respuesta. La verás antes de que salga.",
    "Deslize para responder a esta mensagem com a sua resposta. Você a verá antes do envio.",
)
_WHICH_CHAT = Phrase(
    "I cannot tell which chat that is for, so nothing was sent. Open one with /chat NAME and reply to it.",
    "No sé para qué chat es, así que no envié nada. Abre uno con /chat NOMBRE y responde ahí.",
    "Não sei para qual conversa é, então não enviei nada. Abra uma com /chat NOME e responda ali.",
)
_UNOPENED = Phrase(
    "I have not read that message in its chat, so nothing was sent. Answer on the phone, or try later.",
    "Aún no he leído este mensaje en su chat, así que no envié nada. Responde en el teléfono o prueba luego.",
    "Ainda não li esta mensagem na conversa, então não enviei nada. Responda no celular ou tente depois.",
)
_RESTRICTED = Phrase(
    "Not sent: the account seems restricted. /resume allows sending again.",
    "No enviado: la cuenta parece restringida. /resume vuelve a permitir envíos.",
    "Não enviado: a conta parece restrita. /resume libera os envios.",
)


class CardNotices:
    def __init__(self, books: Books, home: Home, notices: Notices, wake: Callable[[str], None]) -> None:
        self._books = books
        self._home = home
        self._notices = notices
        self._wake = wake

    def listen(self) -> None:
        self._notices.on_response(CARD_TOPIC, self._respond)
        self._notices.on_response(CHAT_TOPIC, self._respond)

    async def show_changes(self, phone: str, chat_id: int | None = None) -> None:
        """Post the phone's new cards and redraw those that changed: all of them, or one chat's."""
        books = self._books
        async with books.database.transaction():
            await books.cards.close_answered_by_order(phone)
            await books.cards.ask_again(phone)
            for card in await books.cards.changed(phone):
                if chat_id not in (None, card.chat_id):
                    continue
                is_shown = card.posted or card.state is not CardState.REPLACED
                if card.posted:
                    await self._notices.revise(_key(card), await self._notice(card))
                elif is_shown:
                    await self._notices.post(replace(await self._notice(card), key=_key(card)))
                await books.cards.mark_shown(card, posted=is_shown)

    async def press(self, card_id: int, action: str) -> str | None:
        """One of the card's buttons, on any surface. Returns a line for the owner."""
        async with self._books.database.transaction():
            card = await self._books.cards.get(card_id)
            answer = await self._press(card, action)
            await self._show_chat(card.chat_id)
        return answer

    async def propose(self, chat_id: int, text: str) -> Card:
        async with self._books.database.transaction():
            card = await self._books.cards.propose(chat_id, text)
            await self._show_chat(chat_id)
        return card

    async def _show_chat(self, chat_id: int) -> None:
        await self.show_changes((await self._books.ledger.chat(chat_id)).phone, chat_id)

    async def _respond(self, response: Press | Reply) -> str | None:
        topic = response.topic
        if not topic.id:
            return _WHICH_CHAT(self._books.language)
        if isinstance(response, Reply) and "@" in topic.id:
            return await self._reply_to_relay(topic.id, response.text)
        card = await self._books.cards.get(int(topic.id)) if topic.kind == CARD_TOPIC else None
        if isinstance(response, Reply):
            await self.propose(card.chat_id if card else int(topic.id), response.text)
        elif card:
            return await self.press(card.id, response.action)
        return None

    async def _reply_to_relay(self, mark: str, text: str) -> str | None:
        """A name alone may be a namesake's, so the relayed message has to have been read in its chat."""
        chats = await self._books.glimpses.chats_marked(mark)
        if len(chats) != 1:
            return (_WHICH_CHAT if chats else _UNOPENED)(self._books.language)
        await self.propose(chats.pop(), text)
        return None

    async def _press(self, card: Card, action: str) -> str | None:
        books = self._books
        chat = await books.ledger.chat(card.chat_id)
        match action:
            case "send" if card.is_waiting and await books.troubles.has(chat.phone, Subject.ACCOUNT):
                return _RESTRICTED(self._books.language)
            case "send":
                card = await books.cards.send(card.id)
                self._wake(chat.phone)
            case "skip":
                card = await books.cards.skip(card.id)
            case "claim":
                card = await books.cards.claim(card.id)
            case "edit":
                lines: list[Line] = [[heading("✏️", chat.title)], [_HOW_TO_EDIT(self._books.language)]]
                await self._notices.post(Notice(spans_of(lines), topic=Topic(CARD_TOPIC, str(card.id))))
                return None
            case "publish" if card.owners_words:
                add_fact(self._home, card.proposal)
                await books.cards.mark_published(card)
                return _PUBLISHED(self._books.language)
        return await self.status(card)

    async def _notice(self, card: Card) -> Notice:
        books, language = self._books, self._books.language
        chat = await books.ledger.chat(card.chat_id)
        title = f"{chat.title} · {chat.phone}" if len(books.config().phones) > 1 else chat.title
        icon = "💬" if not card.is_waiting else "🚨" if card.hold is Rule.WANTS_PERSON else "❓"
        messages = await books.decisions.written(chat.id, card.first_message, card.last_message)
        about: list[Line] = [
            [heading(icon, title)],
            *excerpt(messages, language, f"#{chat.id}", most=6, length=500),
        ]
        label = _YOURS if card.owners_words else _PROPOSED
        proposal: list[Line] = [[Bold(label(language))], [Code(card.proposal)]] if card.proposal else []
        status = await self.status(card)
        return Notice(
            spans_of(about, await self.reasons(card), proposal, [[Bold(status)]] if status else []),
            topic=Topic(CARD_TOPIC, str(card.id)),
            buttons=_buttons(card, language),
        )

    async def reasons(self, card: Card) -> list[Line]:
        language, lines = self._books.language, list[Line]()
        reasons = [
            one_line(card.reason),
            RULES[card.hold](language) if card.hold is Rule.WANTS_PERSON else "",
        ]
        if any(reasons):
            lines.append([Bold(_WHY(language)), "; ".join(filter(None, reasons))])
        if card.rule and card.rule is not Rule.NOT_SENT:
            lines.append([Bold(_WITHHELD(language)), RULES[card.rule](language)])
        if (
            card.holding_id
            and (send := await self._books.outbox.get(card.holding_id)).state is not SendState.SUPERSEDED
        ):
            lines.append([Bold(f"{fate_of(send, language)}: "), one_line(send.text, 200)])
        return lines

    async def status(self, card: Card) -> str | None:
        if card.state in _STATES:
            return _STATES[card.state](self._books.language)
        if card.is_waiting and card.outdated and card.proposal:
            return _OUTDATED(self._books.language)
        return (
            fate_of(await self._books.outbox.get(card.send_id), self._books.language)
            if card.send_id
            else None
        )


def actions_on(card: Card) -> list[str]:
    offered = {
        "send": card.can_be_sent,
        "edit": card.is_waiting,
        "skip": card.is_waiting,
        "claim": card.state is CardState.OPEN,
        "publish": card.state is CardState.APPROVED and card.owners_words and not card.published,
    }
    return [action for action, is_offered in offered.items() if is_offered]


def _buttons(card: Card, language: Language) -> tuple[tuple[Button, ...], ...]:
    rows = (
        tuple(Button(_BUTTONS[action](language), action) for action in row if action in actions_on(card))
        for row in (("send", "edit"), ("skip", "claim"), ("publish",))
    )
    return tuple(filter(None, rows))


def _key(card: Card) -> str:
    return f"{CARD_TOPIC}:{card.id}"
