"""The owner's sentences for the record's codes: rules, sends, outages and kinds of message."""

from agent.language import Language, Phrase
from gateway.phone.failure import Trouble
from gateway.whatsapp.books.troubles import Outage, Subject
from gateway.whatsapp.policy import Rule
from gateway.whatsapp.records import Obstacle, Send, SendState

RULES = {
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
    Rule.OWNER_HANDLING: Phrase(
        "you are handling this chat", "te encargas tú de este chat", "você está cuidando desta conversa"
    ),
    Rule.WANTS_PERSON: Phrase(
        "they asked for a person", "pidió hablar con una persona", "pediu para falar com uma pessoa"
    ),
    Rule.TOO_OLD: Phrase("it may be over a day old", "puede tener más de un día", "pode ter mais de um dia"),
    Rule.ATTACHMENT: Phrase(
        "I cannot see or hear what they sent",
        "no puedo ver ni oír lo que envió",
        "não consigo ver nem ouvir o que chegou",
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

KINDS = {
    "image": Phrase("photo", "foto", "foto"),
    "video": Phrase("video", "vídeo", "vídeo"),
    "voice": Phrase("voice note", "nota de voz", "áudio"),
    "document": Phrase("document", "documento", "documento"),
    "sticker": Phrase("sticker", "sticker", "figurinha"),
    "poll": Phrase("poll", "encuesta", "enquete"),
    "location": Phrase("location", "ubicación", "localização"),
    "contact": Phrase("contact card", "contacto", "contato"),
    "view_once": Phrase("view-once message", "mensaje de ver una vez", "mensagem de visualização única"),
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

_BEGAN = {
    Subject.SETUP: Phrase(
        "📵 No phone is set, so I only relay alerts. Run: deskhand config set phones.main.serial SERIAL",
        "📵 Sin teléfono, solo reenvío avisos. Usa: deskhand config set phones.main.serial SERIAL",
        "📵 Sem celular, só repasso alertas. Use: deskhand config set phones.main.serial SERIAL",
    ),
    Subject.LINK: Phrase(
        "📵 I cannot reach the phone. Until it is back, I can only relay alerts.",
        "📵 No puedo conectar con el teléfono. Hasta que vuelva, solo reenvío avisos.",
        "📵 Não consigo acessar o celular. Até ele voltar, só repasso alertas.",
    ),
    Subject.APP: Phrase(
        "📵 I cannot work WhatsApp on the phone, so I can only relay notifications.",
        "📵 No puedo manejar WhatsApp en el teléfono: solo reenvío notificaciones.",
        "📵 Não consigo usar o WhatsApp no celular: só repasso notificações.",
    ),
    Subject.LOCK: Phrase(
        "🔒 The phone is locked, and a locked phone cannot reply. I will catch up once it is unlocked.",
        "🔒 El teléfono está bloqueado y así no puede responder. Me pondré al día cuando lo desbloquees.",
        "🔒 O celular está bloqueado e assim não pode responder. Retomo quando for desbloqueado.",
    ),
    Subject.USE: Phrase(
        "📱 You are using the phone. I will catch up when it is free.",
        "📱 Estás usando el teléfono. Me pondré al día cuando quede libre.",
        "📱 Você está usando o celular. Retomo quando ele ficar livre.",
    ),
    Subject.BLANK_ALERT: Phrase(
        "🔔 WhatsApp raised an alert that did not say who wrote or what. Have a look at the phone.",
        "🔔 WhatsApp dio un aviso que no dice quién escribió ni qué. Mira el teléfono.",
        "🔔 O WhatsApp deu um alerta que não diz quem escreveu nem o quê. Confira o celular.",
    ),
    Subject.MODEL: Phrase(
        "⚠️ I cannot use a model, so messages come to you unanswered.",
        "⚠️ No puedo usar un modelo, así que te paso los mensajes sin responder.",
        "⚠️ Não consigo usar um modelo, então repasso as mensagens sem responder.",
    ),
    Subject.ACCOUNT: Phrase(
        "⛔ WhatsApp seems to have restricted this account. Nothing is sent until you /resume.",
        "⛔ Parece que WhatsApp restringió esta cuenta. No se envía nada hasta que uses /resume.",
        "⛔ Parece que o WhatsApp restringiu esta conta. Nada é enviado até você usar /resume.",
    ),
    Subject.WORKER: Phrase(
        "⚠️ A WhatsApp round broke. I will keep trying; deskhand daemon logs has the details.",
        "⚠️ Falló una ronda de WhatsApp. Seguiré intentándolo; los detalles están en deskhand daemon logs.",
        "⚠️ Uma rodada do WhatsApp falhou. Vou continuar tentando; os detalhes estão em deskhand daemon logs.",
    ),
}
_BLOCKED = Phrase(
    "📵 WhatsApp is showing something that needs you. Until then, I can only relay notifications.",
    "📵 WhatsApp muestra algo que requiere tu atención. Hasta entonces, solo reenvío notificaciones.",
    "📵 O WhatsApp mostra algo que precisa de você. Até lá, só repasso notificações.",
)
_ROUNDS_WORK = Phrase(
    "🟢 WhatsApp rounds work again.",
    "🟢 Las rondas de WhatsApp vuelven a funcionar.",
    "🟢 As rodadas do WhatsApp voltaram a funcionar.",
)
_ENDED = {
    Subject.LINK: Phrase("🟢 The phone is back.", "🟢 El teléfono ha vuelto.", "🟢 O celular voltou."),
    Subject.LOCK: Phrase(
        "🟢 The phone is unlocked.", "🟢 El teléfono está desbloqueado.", "🟢 O celular foi desbloqueado."
    ),
    Subject.MODEL: Phrase("🟢 The model is back.", "🟢 El modelo ha vuelto.", "🟢 O modelo voltou."),
    Subject.APP: _ROUNDS_WORK,
    Subject.WORKER: _ROUNDS_WORK,
}


def fate_of(send: Send, language: Language) -> str:
    if send.state in _SEND_STATES:
        return _SEND_STATES[send.state](language)
    why = _WHY_NOT_SENT.get(send.obstacle or send.state, _WHY_NOT_SENT[send.state])
    return _NOT_SENT(language, why=why(language))


def news_of(outage: Outage, language: Language) -> str:
    if outage.ended:
        return _ENDED[outage.subject](language)
    sentence = (_BLOCKED if outage.code == Trouble.BLOCKED else _BEGAN[outage.subject])(language)
    return f"{sentence} ({outage.detail})" if outage.detail else sentence
