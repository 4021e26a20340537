"""What the sender is told when a message or a press does not lead to an answer."""

from agent.language import Phrase

QUEUED = Phrase(
    "Queued: it is next after what I am doing. /stop ends both.",
    "En cola: va después de lo que estoy haciendo. /stop detiene ambos.",
    "Na fila: vem depois do que estou fazendo. /stop interrompe os dois.",
)
SKIPPED = Phrase("Not started: “{what}”", "Sin empezar: «{what}»", "Não iniciado: “{what}”")
INTERRUPTED = Phrase(
    "⚠️ A restart interrupted “{what}”. Part of it may be done, so I have not run it again.",
    "⚠️ Un reinicio interrumpió «{what}». Puede estar hecho en parte, así que no lo repetí.",
    "⚠️ Um reinício interrompeu “{what}”. Parte pode ter sido feita, então não repeti.",
)
WHICH_ONE = Phrase(
    "Which message is that for? Press its button, or swipe it to reply.",
    "¿Para qué mensaje es? Pulsa su botón o deslízalo para responder.",
    "Para qual mensagem é isso? Toque no botão dela ou deslize-a para responder.",
)
NO_SUCH_COMMAND = Phrase(
    "There is no /{name}. /help lists the commands.",
    "No existe /{name}. /help muestra los comandos.",
    "Não existe /{name}. /help mostra os comandos.",
)
DEAD_BUTTON = Phrase(
    "This button no longer does anything.", "Este botón ya no hace nada.", "Este botão não faz mais nada."
)
CHANGED = Phrase(
    "That message has changed, so this press did nothing. Look at it again.",
    "Ese mensaje cambió y esta pulsación no hizo nada. Míralo de nuevo.",
    "Essa mensagem mudou e este toque não fez nada. Veja de novo.",
)
UNAVAILABLE = Phrase(
    "I cannot answer that right now.",
    "Ahora no puedo responder a eso.",
    "Não consigo responder a isso agora.",
)
TOO_MANY = Phrase(
    "That is too many messages, so I am skipping some. Write again in a few minutes.",
    "Son demasiados mensajes y me salto algunos. Vuelve a escribir en unos minutos.",
    "São mensagens demais e vou pular algumas. Escreva de novo em alguns minutos.",
)
FAULT = Phrase(
    "⚠️ That failed inside Deskhand ({kind}). See: deskhand daemon logs",
    "⚠️ Falló dentro de Deskhand ({kind}). Mira: deskhand daemon logs",
    "⚠️ Falhou dentro do Deskhand ({kind}). Veja: deskhand daemon logs",
)
