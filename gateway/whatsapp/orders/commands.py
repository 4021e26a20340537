"""The owner's WhatsApp commands. Telegram and the command line run the same ones."""

from collections.abc import Callable

from agent.language import Phrase
from agent.system.home import Home
from gateway.notices import Command
from gateway.whatsapp.books.books import Books
from gateway.whatsapp.orders.looking import Looking
from gateway.whatsapp.orders.steering import Steering


def commands(books: Books, home: Home, wake: Callable[[str], None]) -> list[Command]:
    looking, steering = Looking(books, wake), Steering(books, home, wake)
    return [
        Command(
            "pending",
            Phrase("Who is waiting for you", "Quién te espera", "Quem espera por você"),
            looking.pending,
        ),
        Command(
            "chat",
            Phrase(
                "Read a chat's messages", "Leer los mensajes de un chat", "Ler as mensagens de uma conversa"
            ),
            looking.chat,
        ),
        Command(
            "mode",
            Phrase("Show or set how chats are handled", "Ver o cambiar el modo", "Ver ou mudar o modo"),
            steering.mode,
        ),
        Command(
            "note",
            Phrase("A chat's note for the assistant", "La nota de un chat", "A nota de uma conversa"),
            steering.note,
        ),
        Command(
            "facts",
            Phrase(
                "What contacts may be told",
                "Lo que se puede decir a los contactos",
                "O que pode ser dito aos contatos",
            ),
            steering.facts,
        ),
        Command(
            "backlog",
            Phrase("Old unread chats", "Chats antiguos sin leer", "Conversas antigas não lidas"),
            looking.backlog,
        ),
        Command(
            "pause",
            Phrase(
                "Stop answering on WhatsApp",
                "Dejar de responder en WhatsApp",
                "Parar de responder no WhatsApp",
            ),
            steering.pause,
        ),
        Command(
            "resume",
            Phrase(
                "Answer on WhatsApp again", "Volver a responder en WhatsApp", "Voltar a responder no WhatsApp"
            ),
            steering.resume,
        ),
    ]
