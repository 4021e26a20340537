"""What the virtual WhatsApp says, in each language of its interface."""

from datetime import datetime

from agent.language import Language, Phrase

CHATS = Phrase("Chats", "Chats", "Conversas")
UPDATES = Phrase("Updates", "Novedades", "Atualizações")
COMMUNITIES = Phrase("Communities", "Comunidades", "Comunidades")
TOOLS = Phrase("Tools", "Herramientas", "Ferramentas")
CALLS = Phrase("Calls", "Llamadas", "Ligações")
TAB_NEWS = Phrase(
    "{tab}, {count} new notifications",
    "{tab}, {count} notificaciones nuevas",
    "{tab}, {count} novas notificações",
)
SEARCH = Phrase("Ask Meta AI or Search", "Preguntar a Meta AI o buscar", "Pergunte à Meta AI ou pesquise")
OTHER_CONTACTS = Phrase("Other contacts", "Otros contactos", "Outros contatos")
MOBILE = Phrase("Mobile", "Móvil", "Celular")
ARCHIVED = Phrase("Archived", "Archivados", "Arquivadas")
NEW_CHAT = Phrase("New chat", "Nuevo chat", "Nova conversa")
MORE_OPTIONS = Phrase("More options", "Más opciones", "Mais opções")
BACK = Phrase("Back", "Atrás", "Voltar")
PICTURE = Phrase("{title} picture", "Foto de {title}", "Foto de {title}")
MUTED = Phrase("Mute notifications", "Silenciar notificaciones", "Silenciar notificações")
PINNED = Phrase("Pinned chat", "Chat fijado", "Conversa fixada")
DRAFT = Phrase("Draft: ", "Borrador: ", "Rascunho: ")
UNREAD_MARK = Phrase("Unread", "No leído", "Não lida")
ONE_UNREAD = Phrase("1 unread message", "1 mensaje no leído", "1 mensagem não lida")
UNREAD_BADGE = Phrase("{count} unread messages", "{count} mensajes no leídos", "Mensagens não lidas: {count}")
UNREAD_DIVIDER = Phrase(
    "{count} unread messages", "{count} mensajes no leídos", "{count} mensagens não lidas"
)
TODAY = Phrase("Today", "Hoy", "Hoje")
YESTERDAY = Phrase("Yesterday", "Ayer", "Ontem")
YOU = Phrase("You", "Tú", "Você")
PLACEHOLDER = Phrase("Message", "Mensaje", "Mensagem")
SEND = Phrase("Send", "Enviar", "Enviar")
VOICE_CALL = Phrase("Voice call", "Llamada", "Ligação de voz")
READ_MORE = Phrase("Read more", "Leer más", "Ler mais")
VIEW_PHOTO = Phrase("View photo", "Ver foto", "Ver foto")
PLAY = Phrase("Play", "Reproducir", "Reproduzir")
VOICE_BUBBLE = Phrase(
    "{sender}, voice message, {seconds} seconds, {time}",
    "{sender}, mensaje de voz, {seconds} segundos, {time}",
    "{sender}, mensagem de voz, {seconds} segundos, {time}",
)
REACTION = Phrase(
    "{emoji} reaction on previous message",
    "Reacción {emoji} al mensaje anterior",
    "Reação {emoji} à mensagem anterior",
)
REACTED = Phrase(
    'Reacted {emoji} to "{text}"', 'Reaccionó con {emoji} a "{text}"', 'Reagiu com {emoji} a "{text}"'
)
ENCRYPTED = Phrase(
    "\u200c Messages and calls are end-to-end encrypted.",
    "\u200c Los mensajes y las llamadas están cifrados de extremo a extremo.",
    "\u200c As mensagens e ligações são protegidas com a criptografia de ponta a ponta.",
)
ADMINS_ONLY = Phrase(
    "Only admins can send messages",
    "Solo los administradores pueden enviar mensajes",
    "Somente admins podem enviar mensagens",
)
RESTRICTED = Phrase(
    "Your account is restricted.", "Tu cuenta está restringida.", "Sua conta foi restringida."
)
NOT_ON_WHATSAPP = Phrase(
    "The phone number {number} isn't on WhatsApp.",
    "El número {number} no está en WhatsApp.",
    "O número {number} não está no WhatsApp.",
)
FORWARDED = Phrase("\u00a0Forwarded\u00a0", "\u00a0Reenviado\u00a0", "\u00a0Encaminhada\u00a0")
SELECT_ONE = Phrase("Select one", "Selecciona una opción", "Selecione uma opção")
VIEW_VOTES = Phrase("View votes", "Ver votos", "Mostrar votos")
VIEW_EVENT = Phrase("View event", "Ver evento", "Mostrar evento")
ADD_CONTACT = Phrase("Add contact", "Añadir contacto", "Adicionar contato")
EDITED = Phrase("Edited", "Editado", "Editada")
YOU_DELETED = Phrase("You deleted this message", "Eliminaste este mensaje.", "Você apagou esta mensagem")
GROUP_RENAMED = Phrase(
    'The group name was changed to "{title}"',
    'Se cambió el nombre del grupo a "{title}"',
    'O nome do grupo foi alterado para "{title}"',
)
NOT_NOW = Phrase("Not now", "Ahora no", "Agora não")
MESSAGE_COUNT = Phrase("{count} messages", "{count} mensajes", "{count} mensagens")
NEW_MESSAGES = Phrase("{count} new messages", "{count} mensajes nuevos", "{count} novas mensagens")
TICKS = {
    "pending": Phrase("Pending", "Pendiente", "Pendente"),
    "sent": Phrase("Sent", "Enviado", "Enviada"),
    "delivered": Phrase("Delivered", "Entregado", "Entregue"),
    "read": Phrase("Read", "Leído", "Lida"),
}
KINDS = {
    "photo": Phrase("Photo", "Foto", "Foto"),
    "view_once": Phrase("Photo", "Foto", "Foto"),
    "voice": Phrase("Voice message", "Mensaje de voz", "Mensagem de voz"),
    "document": Phrase("Document", "Documento", "Documento"),
    "sticker": Phrase("Sticker", "Sticker", "Figurinha"),
    "location": Phrase("Location", "Ubicación", "Localização"),
    "contact": Phrase("Contact", "Contacto", "Contato"),
    "poll": Phrase("Poll", "Encuesta", "Enquete"),
    "event": Phrase("Event", "Evento", "Evento"),
    "missed_call": Phrase("Missed voice call", "Llamada perdida", "Ligação de voz perdida"),
    "deleted": Phrase("This message was deleted", "Se eliminó este mensaje.", "Mensagem apagada"),
}


def time_of_day(moment: datetime, language: Language) -> str:
    if language != "en":
        return f"{moment:%H:%M}"
    return f"{moment.hour % 12 or 12}:{moment:%M}\u202f{'AM' if moment.hour < 12 else 'PM'}"


def day(moment: datetime, now: datetime, language: Language) -> str:
    age = (now.date() - moment.date()).days
    if age < 2:
        return (YESTERDAY if age == 1 else TODAY)(language)
    return f"{moment.month}/{moment.day}/{moment:%y}" if language == "en" else f"{moment:%d/%m/%Y}"


def duration(seconds: int) -> str:
    return f"{seconds // 60}:{seconds % 60:02}"
