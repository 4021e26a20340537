"""The owner's orders that change how chats are handled: modes, notes, the pause and the public facts."""

from collections.abc import Callable
from dataclasses import replace

from agent.errors import DeskhandError
from agent.home import Home
from agent.language import Phrase
from gateway.notices import Bold, Code, Notice
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.books.troubles import Subject
from gateway.whatsapp.deciding.facts import add_fact, read_facts, write_facts
from gateway.whatsapp.deciding.policy import Mode
from gateway.whatsapp.reports.quoting import Line, one_line, spans_of

MAX_NOTE_LENGTH = 1000

_DEFAULT = "default"
_MODES = {
    Mode.AUTO: Phrase("I answer by myself", "respondo por mi cuenta", "respondo por conta própria"),
    Mode.DRAFT: Phrase(
        "nothing goes without your press", "nada sale sin que pulses", "nada sai sem o seu toque"
    ),
    Mode.WATCH: Phrase(
        "I open nothing and relay notifications",
        "no abro nada y reenvío avisos",
        "não abro nada e repasso avisos",
    ),
    Mode.NEVER: Phrase(
        "never opened or reported", "nunca se abre ni se informa", "nunca é aberta nem relatada"
    ),
}
_ALL_CHATS = Phrase("All chats", "Todos los chats", "Todas as conversas")
_MODE_USAGE = Phrase(
    "The modes are auto, draft and watch. After a chat's name, also never and default.",
    "Los modos son auto, draft y watch. Tras el nombre de un chat, también never y default.",
    "Os modos são auto, draft e watch. Após o nome de uma conversa, também never e default.",
)
_PAUSED = Phrase(
    "⏸ Paused: I open no chat and only relay notifications, until /resume.",
    "⏸ En pausa: no abro chats y solo reenvío avisos, hasta /resume.",
    "⏸ Em pausa: não abro conversas e só repasso avisos, até /resume.",
)
_RESUMED = Phrase("▶️ Resumed.", "▶️ Reanudado.", "▶️ Retomado.")
_SEVERAL = Phrase(
    "Several chats match. Which one? {names}",
    "Coinciden varios chats. ¿Cuál? {names}",
    "Várias conversas coincidem. Qual? {names}",
)
_UNSEEN = Phrase(
    "I have not seen a chat of that name yet. This applies to one with exactly that name.",
    "Aún no he visto un chat con ese nombre. Se aplicará al que se llame exactamente así.",
    "Ainda não vi uma conversa com esse nome. Vale para a que tiver exatamente esse nome.",
)
_NO_NOTES = Phrase(
    "No note. To set one: /note NAME: TEXT",
    "Sin nota. Para poner una: /note NOMBRE: TEXTO",
    "Sem nota. Para criar uma: /note NOME: TEXTO",
)
_LONG_NOTE = Phrase(
    "A note may have at most {most} characters.",
    "Una nota admite {most} caracteres como máximo.",
    "Uma nota aceita no máximo {most} caracteres.",
)
_FACTS = Phrase(
    "What I may tell anyone:", "Lo que puedo decir a cualquiera:", "O que posso dizer a qualquer pessoa:"
)
_NO_FACTS = Phrase("Nothing yet.", "Nada todavía.", "Nada ainda.")
_FACTS_USAGE = Phrase(
    "To change it: /facts add TEXT, /facts remove NUMBER or /facts set TEXT",
    "Para cambiarlo: /facts add TEXTO, /facts remove NÚMERO o /facts set TEXTO",
    "Para mudar: /facts add TEXTO, /facts remove NÚMERO ou /facts set TEXTO",
)


async def title_meant(books: Books, typed: str) -> str | None:
    titles = await books.rules.titles_like(typed)
    if len(titles) > 1:
        names = ", ".join(one_line(title, 40) for title in titles[:10])
        raise DeskhandError(_SEVERAL(books.language, names=names))
    return next(iter(titles), None)


async def apply_change(books: Books, wake: Callable[[str], None]) -> None:
    """Stop what the change forbids, and have a round do what it allows."""
    await books.desks.wake_all()
    for phone in books.config().phones:
        await books.withdraw_sends(phone)
        wake(phone)


class Steering:
    """Each order takes what was typed after its name."""

    def __init__(self, books: Books, home: Home, wake: Callable[[str], None]) -> None:
        self._books = books
        self._home = home
        self._wake = wake

    async def mode(self, typed: str) -> Notice:
        books, unseen = self._books, False
        if typed.strip():
            *name, word = typed.split()
            chat, word = " ".join(name).rstrip(":"), word.lower()
            if word not in ([*Mode, _DEFAULT] if chat else [Mode.AUTO, Mode.DRAFT, Mode.WATCH]):
                raise DeskhandError(self._say(_MODE_USAGE))
            if chat:
                title = await title_meant(books, chat)
                rule, unseen = await books.rules.of(title or chat), title is None
                await books.rules.put(replace(rule, mode=None if word == _DEFAULT else Mode(word)))
            else:
                books.config.update({"whatsapp.mode": word})
            await apply_change(books, self._wake)
        settings = books.config().whatsapp
        modes = [(self._say(_ALL_CHATS), Mode(settings.mode))]
        modes += [(rule.title, rule.mode) for rule in await books.rules.all() if rule.mode]
        lines: list[Line] = [
            [Bold(f"{one_line(title)}: "), f"{mode} ({self._say(_MODES[mode])})"] for title, mode in modes
        ]
        remarks = {_PAUSED: settings.paused, _UNSEEN: unseen, _MODE_USAGE: not typed.strip()}
        return Notice(
            spans_of(lines, [[self._say(remark)] for remark, applies in remarks.items() if applies])
        )

    async def note(self, typed: str) -> Notice:
        """`NAME: TEXT` sets a chat's note, `NAME:` removes it, and `NAME` shows it."""
        books = self._books
        chat, is_setting, text = (part.strip() for part in typed.partition(":"))
        if len(text) > MAX_NOTE_LENGTH:
            raise DeskhandError(self._say(_LONG_NOTE, most=MAX_NOTE_LENGTH))
        rules, unseen = await books.rules.all(), False
        if chat:
            title = await title_meant(books, chat)
            rules, unseen = [await books.rules.of(title or chat)], title is None and bool(text)
            if is_setting:
                rules = [replace(rules[0], note=text)]
                await books.rules.put(rules[0])
        lines: list[Line] = [[Bold(f"{one_line(rule.title)}: "), rule.note] for rule in rules if rule.note]
        return Notice(spans_of(lines or [[self._say(_NO_NOTES)]], [[self._say(_UNSEEN)]] if unseen else []))

    async def pause(self, _typed: str) -> Notice:
        self._books.config.update({"whatsapp.paused": True})
        await apply_change(self._books, self._wake)
        return Notice((self._say(_PAUSED),))

    async def resume(self, _typed: str) -> Notice:
        self._books.config.update({"whatsapp.paused": None})
        for phone in self._books.config().phones:
            await self._books.troubles.end(phone, Subject.ACCOUNT)
        await apply_change(self._books, self._wake)
        return Notice((self._say(_RESUMED),))

    async def facts(self, typed: str) -> Notice:
        verb, text = [*typed.strip().split(maxsplit=1), "", ""][:2]
        match verb.lower():
            case "add" if text:
                add_fact(self._home, text)
            case "set" if text:
                write_facts(self._home, text)
            case "remove" if text in (lines := self._numbered_facts()):
                write_facts(self._home, "\n".join(line for number, line in lines.items() if number != text))
            case "":
                pass
            case _:
                raise DeskhandError(self._say(_FACTS_USAGE))
        shown: list[Line] = [
            [Code(number), f" {line}"] for number, line in self._numbered_facts().items() if line.strip()
        ]
        return Notice(
            spans_of(
                [[Bold(self._say(_FACTS))], *(shown or [[self._say(_NO_FACTS)]])], [[self._say(_FACTS_USAGE)]]
            )
        )

    def _numbered_facts(self) -> dict[str, str]:
        return {str(number): line for number, line in enumerate(read_facts(self._home).splitlines(), 1)}

    def _say(self, phrase: Phrase, **values: object) -> str:
        return phrase(self._books.language, **values)
