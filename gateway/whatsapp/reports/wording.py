"""The owner's sentences for the record's codes: rules, sends and kinds of message."""

from agent.language import Language, Phrase
from gateway.whatsapp.deciding.policy import Rule
from gateway.whatsapp.records import Obstacle, Send, SendState

RULES = {
    Rule.UNINVITED: Phrase(
        "this chat came up on the phone without my choosing it",
        "este chat se abrió en el teléfono sin que yo lo eligiera",
        "esta conversa abriu no celular sem que eu a escolhesse",
    ),
    Rule.WATCHING: Phrase(
        "this chat is only watched", "este chat solo se observa", "esta conversa só é observada"
    ),
    Rule.GROUP: Phrase("it is a group", "es un grupo", "é um grupo"),
    Rule.OWNER_ANSWERED: Phrase("you answered it yourself", "ya respondiste tú", "você já respondeu"),
    Rule.OWNER_ACTIVE: Phrase(
        "you wrote here in the last 30 minutes",
        "escribiste aquí en los últimos 30 minutos",
        "você escreveu aqui nos últimos 30 minutos",
    ),
    Rule.MAYBE_GREETING: Phrase(
        "it looks as if you answered; if that was an automatic greeting or away message, add it to "
        "whatsapp.business_texts (deskhand setup phone)",
        "parece que respondiste tú; si fue un mensaje automático de bienvenida o ausencia, añádelo a "
        "whatsapp.business_texts (deskhand setup phone)",
        "parece que você respondeu; se foi uma mensagem automática de saudação ou ausência, inclua-a em "
        "whatsapp.business_texts (deskhand setup phone)",
    ),
    Rule.OWNER_HANDLING: Phrase(
        "you are handling this chat", "te encargas tú de este chat", "você está cuidando desta conversa"
    ),
    Rule.WANTS_PERSON: Phrase(
        "they asked for a person", "pidió hablar con una persona", "pediu para falar com uma pessoa"
    ),
    Rule.TOO_OLD: Phrase("it may be over a day old", "puede tener más de un día", "pode ter mais de um dia"),
    Rule.ATTACHMENT: Phrase(
        "voice notes, calls and attachments are left to you",
        "las notas de voz, llamadas y adjuntos quedan para ti",
        "áudios, chamadas e anexos ficam com você",
    ),
    Rule.NO_QUESTION: Phrase("it asks nothing", "no pregunta nada", "não pergunta nada"),
    Rule.TOO_MUCH: Phrase(
        "too much text to answer unseen",
        "demasiado texto para responder sin ti",
        "texto demais para responder sem você",
    ),
    Rule.NO_MODEL: Phrase(
        "no model was available", "no había ningún modelo disponible", "nenhum modelo estava disponível"
    ),
    Rule.NO_DECISION: Phrase(
        "the model made no clear decision",
        "el modelo no tomó una decisión clara",
        "o modelo não tomou uma decisão clara",
    ),
    Rule.READ_ONLY: Phrase(
        "the chat takes no replies", "el chat no admite respuestas", "a conversa não aceita respostas"
    ),
    Rule.RESTRICTED: Phrase(
        "the account seems restricted", "la cuenta parece restringida", "a conta parece restrita"
    ),
    Rule.NOT_DIRECT: Phrase("it may be a group", "podría ser un grupo", "pode ser um grupo"),
    Rule.DRAFT: Phrase("draft mode is on", "el modo borrador está activo", "o modo rascunho está ativo"),
    Rule.IN_A_ROW: Phrase(
        "after three automatic replies in a row, this chat waits for you",
        "tras tres respuestas automáticas seguidas, este chat te espera",
        "após três respostas automáticas seguidas, esta conversa espera por você",
    ),
    Rule.REPETITION: Phrase(
        "the chat keeps repeating itself, as with a bot, so it waits for you, for a day at most",
        "el chat se repite, como con un bot, así que te espera, un día como mucho",
        "a conversa está se repetindo, como com um robô, então espera por você, por até um dia",
    ),
    Rule.CHAT_CAP: Phrase(
        "this chat has had many automatic replies, so it waits for you, for a day at most",
        "este chat ya tuvo muchas respuestas automáticas, así que te espera, un día como mucho",
        "esta conversa já teve muitas respostas automáticas, então espera por você, por até um dia",
    ),
    Rule.NOTE: Phrase(
        "it seemed to repeat your private note on this chat",
        "parecía repetir tu nota privada sobre este chat",
        "parecia repetir sua nota particular sobre esta conversa",
    ),
    Rule.HOURLY_CAP: Phrase(
        "this hour's replies are used up",
        "se agotaron las respuestas de esta hora",
        "as respostas desta hora acabaram",
    ),
    Rule.NOT_SENT: Phrase("your answer did not go", "tu respuesta no salió", "sua resposta não saiu"),
    Rule.EMPTY: Phrase(
        "the model's text was empty", "el texto del modelo estaba vacío", "o texto do modelo estava vazio"
    ),
    Rule.MARKUP: Phrase(
        "the model's text held internal markup",
        "el texto del modelo traía marcas internas",
        "o texto do modelo trazia marcação interna",
    ),
    Rule.LENGTH: Phrase(
        "the model's text was too long",
        "el texto del modelo era demasiado largo",
        "o texto do modelo era longo demais",
    ),
    Rule.ADDRESS: Phrase(
        "it had a link or address that is not in /facts",
        "tenía un enlace o correo que no está en /facts",
        "tinha um link ou e-mail que não está em /facts",
    ),
    Rule.FIGURE: Phrase(
        "it had a figure that is not in /facts",
        "tenía una cifra que no está en /facts",
        "tinha um número que não está em /facts",
    ),
}

MARKS = {
    "forwarded": Phrase("forwarded", "reenviado", "encaminhada"),
    "edited": Phrase("edited", "editado", "editada"),
}
KINDS = {
    "image": Phrase("photo", "foto", "foto"),
    "video": Phrase("video", "vídeo", "vídeo"),
    "voice": Phrase("voice note", "nota de voz", "áudio"),
    "document": Phrase("document", "documento", "documento"),
    "sticker": Phrase("sticker", "sticker", "figurinha"),
    "poll": Phrase("poll", "encuesta", "enquete"),
    "location": Phrase("location", "ubicación", "localização"),
    "contact": Phrase("contact card", "contacto", "contato"),
    "view_once": Phrase(
        "view-once message", "mensaje de visualización única", "mensagem de visualização única"
    ),
    "call": Phrase("call", "llamada", "chamada"),
    "deleted": Phrase("deleted message", "mensaje eliminado", "mensagem apagada"),
    "unknown": Phrase("message of another kind", "mensaje de otro tipo", "mensagem de outro tipo"),
}

_NOT_SENT = Phrase("⚠️ Not sent ({why})", "⚠️ No enviado ({why})", "⚠️ Não enviado ({why})")
_SEND_STATES = {
    SendState.SENT: Phrase("✅ Sent", "✅ Enviado", "✅ Enviado"),
    SendState.PENDING: Phrase(
        "🕓 Pending in WhatsApp", "🕓 Pendiente en WhatsApp", "🕓 Pendente no WhatsApp"
    ),
    SendState.QUEUED: Phrase(
        "⏳ Queued for the phone", "⏳ En cola para el teléfono", "⏳ Na fila para o celular"
    ),
    SendState.UNKNOWN: Phrase(
        "⚠️ Unconfirmed, check the chat",
        "⚠️ Sin confirmar, revisa el chat",
        "⚠️ Sem confirmação, confira a conversa",
    ),
}
_WHY_NOT_SENT: dict[Obstacle | SendState, Phrase] = {
    SendState.SUPERSEDED: Phrase(
        "a newer message came first", "llegó antes otro mensaje", "outra mensagem chegou antes"
    ),
    SendState.EXPIRED: Phrase(
        "it expired, or sending was stopped", "caducó o se detuvo el envío", "expirou ou o envio foi parado"
    ),
    SendState.FAILED: Phrase("the phone failed", "falló el teléfono", "o celular falhou"),
    Obstacle.NOT_FOUND: Phrase(
        "the chat was not found", "no se encontró el chat", "a conversa não foi encontrada"
    ),
    Obstacle.NOT_OPENED: Phrase(
        "the chat could not be opened", "no se pudo abrir el chat", "não foi possível abrir a conversa"
    ),
    Obstacle.AMBIGUOUS: Phrase(
        "several chats have that name", "varios chats tienen ese nombre", "várias conversas têm esse nome"
    ),
    Obstacle.READ_ONLY: RULES[Rule.READ_ONLY],
    Obstacle.OWNER_DRAFT: Phrase(
        "you have a draft there", "tienes un borrador allí", "você tem um rascunho lá"
    ),
    Obstacle.NOT_TYPED: Phrase(
        "the phone did not take the text", "el teléfono no aceptó el texto", "o celular não aceitou o texto"
    ),
    Obstacle.NOT_TAKEN: Phrase(
        "WhatsApp ignored Send", "WhatsApp ignoró Enviar", "o WhatsApp ignorou Enviar"
    ),
}


def fate_of(send: Send, language: Language) -> str:
    if send.state in _SEND_STATES:
        return _SEND_STATES[send.state](language)
    why = _WHY_NOT_SENT.get(send.obstacle or send.state, _WHY_NOT_SENT[send.state])
    return _NOT_SENT(language, why=why(language))
