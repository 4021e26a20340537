"""Telling the owner of a new title that stays closed, because it may be a closed chat renamed."""

from dataclasses import replace

from agent.language import Phrase
from gateway.notices import Code, Notice, Notices
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.reports.quoting import Line, heading, one_line, spans_of

_WHY = Phrase(
    "This name is new, and “{old}” ({mode}) is no longer in the chat list. It may be that chat renamed, "
    "so I keep it closed.",
    "Este nombre es nuevo y «{old}» ({mode}) ya no está en la lista de chats. Puede ser ese chat con otro "
    "nombre, así que no lo abro.",
    "Este nome é novo e “{old}” ({mode}) não está mais na lista de conversas. Pode ser essa conversa com "
    "outro nome, então não a abro.",
)
_SAME = Phrase("If it is the same chat: ", "Si es el mismo chat: ", "Se for a mesma conversa: ")
_OTHER = Phrase("If it is another: ", "Si es otro: ", "Se for outra: ")


async def report_held_titles(books: Books, notices: Notices, phone: str) -> None:
    identities, language = books.identities, books.language
    told: set[str] = set()
    for held in await identities.possible_titles(phone):
        if held.state != "held":
            continue
        async with books.database.transaction():
            if held.title not in told:
                told.add(held.title)
                missing = await books.rules.of_chat(await books.ledger.chat(held.chat_id))
                titled = await identities.titled(phone, held.title)
                chat = titled[0] if titled else await identities.add_unopened(phone, held.title)
                lines: list[Line] = [
                    [heading("🙈", held.title)],
                    [_WHY(language, old=one_line(missing.title, 60), mode=missing.mode)],
                    [_SAME(language), Code(f"/mode #{chat.id} {missing.mode}")],
                    [_OTHER(language), Code(f"/mode #{chat.id} default")],
                ]
                await notices.post(Notice(spans_of(lines)))
            await identities.put_possible(replace(held, state="told"))
