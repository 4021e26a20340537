"""The owner's sentences for a trouble's beginning and for its end."""

from agent.language import Language, Phrase
from gateway.phone.failure import NO_PIN_PAD, Trouble
from gateway.whatsapp.books.troubles import Outage, Subject

_BEGAN = {
    Subject.SETUP: Phrase(
        "📵 No phone is set, so I only relay alerts. Run: deskhand phone add",
        "📵 Sin teléfono, solo reenvío avisos. Usa: deskhand phone add",
        "📵 Sem celular, só repasso alertas. Use: deskhand phone add",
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
    Subject.CONTROL: Phrase(
        "📵 WhatsApp has renamed a part that I need in order to reply, so I only relay notifications. "
        "Update Deskhand, or give its new id in whatsapp-ids.json.",
        "📵 WhatsApp cambió el nombre de una pieza que necesito para responder: solo reenvío notificaciones. "
        "Actualiza Deskhand o indica su nuevo id en whatsapp-ids.json.",
        "📵 O WhatsApp renomeou uma parte de que preciso para responder: só repasso notificações. "
        "Atualize o Deskhand ou informe o novo id em whatsapp-ids.json.",
    ),
    Subject.OWN_IDS: Phrase(
        "⚠️ I cannot use your file of ids, so I carry on as before.",
        "⚠️ No puedo usar tu archivo de ids, así que sigo como antes.",
        "⚠️ Não consigo usar seu arquivo de ids, então sigo como antes.",
    ),
    Subject.BRIDGE: Phrase(
        "🔕 The bridge app has stopped posting, though messages arrive. I still hear them over adb. "
        "Check its battery exemption, notification access, address and token.",
        "🔕 La app puente dejó de avisar, aunque llegan mensajes. Los sigo viendo por adb. "
        "Revisa su ahorro de batería, su acceso a notificaciones, la dirección y el token.",
        "🔕 O app ponte parou de avisar, embora cheguem mensagens. Continuo a vê-las pelo adb. "
        "Confira a economia de bateria, o acesso às notificações, o endereço e o token.",
    ),
    Subject.NOTIFICATIONS: Phrase(
        "🔕 I cannot read some of WhatsApp's notifications. I look for those messages on the screen, so "
        "they wait while the phone is locked or in use. Please report it: deskhand doctor --report FILE",
        "🔕 No puedo leer algunas notificaciones de WhatsApp. Busco esos mensajes en la pantalla, así que "
        "esperan si el teléfono está bloqueado o en uso. Infórmalo: deskhand doctor --report ARCHIVO",
        "🔕 Não consigo ler algumas notificações do WhatsApp. Procuro essas mensagens na tela, então elas "
        "esperam se o celular estiver bloqueado ou em uso. Relate isso: deskhand doctor --report ARQUIVO",
    ),
    Subject.PIN: Phrase(
        "🔒 I could not unlock the phone with the PIN, and a locked phone cannot reply. "
        "I will not try again until you unlock it or change the setting.",
        "🔒 No pude desbloquear el teléfono con el PIN, y bloqueado no puede responder. "
        "No lo intentaré de nuevo hasta que lo desbloquees o cambies el ajuste.",
        "🔒 Não consegui desbloquear o celular com o PIN, e bloqueado ele não pode responder. "
        "Só tento de novo quando você o desbloquear ou mudar o ajuste.",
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
    Subject.FACTS: Phrase(
        "⚠️ I cannot read public.md, so I carry on as if it were empty.",
        "⚠️ No puedo leer public.md, así que sigo como si estuviera vacío.",
        "⚠️ Não consigo ler o public.md, então sigo como se estivesse vazio.",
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
_BY_CODE = {
    **dict.fromkeys((Trouble.BLOCKED, "a_dialog", "backup_setup", "age_check"), _BLOCKED),
    Trouble.UNAUTHORISED: Phrase(
        "📵 The phone is asking to allow USB debugging. Until you accept, I only relay alerts.",
        "📵 El teléfono pide permiso para la depuración USB. Hasta que lo aceptes, solo reenvío avisos.",
        "📵 O celular pede permissão para a depuração USB. Até você aceitar, só repasso alertas.",
    ),
    Trouble.APP_MISSING: Phrase(
        "📵 The phone does not have the WhatsApp that is set. Run: deskhand phone add",
        "📵 El teléfono no tiene el WhatsApp configurado. Usa: deskhand phone add",
        "📵 O celular não tem o WhatsApp configurado. Use: deskhand phone add",
    ),
    NO_PIN_PAD: Phrase(
        "🔒 I did not find the PIN pad on the lock screen, so I typed nothing, and a locked phone cannot "
        "reply. I will look again. If this lasts, give the pad's id as pin_entry in whatsapp-ids.json.",
        "🔒 No encontré el teclado del PIN en la pantalla de bloqueo, así que no escribí nada, y bloqueado "
        "no puede responder. Volveré a mirar. Si sigue, indica su id como pin_entry en whatsapp-ids.json.",
        "🔒 Não achei o teclado do PIN na tela de bloqueio, então não digitei nada, e bloqueado ele não pode "
        "responder. Vou olhar de novo. Se continuar, informe o id dele como pin_entry em whatsapp-ids.json.",
    ),
    "not_registered": Phrase(
        "📵 WhatsApp is logged out, so no messages arrive. Log in again on the phone.",
        "📵 WhatsApp cerró la sesión y no llegan mensajes. Vuelve a iniciarla en el teléfono.",
        "📵 O WhatsApp está desconectado e não chegam mensagens. Entre de novo no celular.",
    ),
    "update_required": Phrase(
        "📵 WhatsApp wants to be updated. Until then, I can only relay notifications.",
        "📵 WhatsApp pide una actualización. Hasta entonces, solo reenvío notificaciones.",
        "📵 O WhatsApp pede uma atualização. Até lá, só repasso notificações.",
    ),
    "app_lock": Phrase(
        "📵 WhatsApp's own app lock is on. While it is, I can only relay notifications.",
        "📵 El bloqueo propio de WhatsApp está activo. Mientras tanto, solo reenvío notificaciones.",
        "📵 O bloqueio do próprio WhatsApp está ativo. Enquanto isso, só repasso notificações.",
    ),
    Trouble.UNREADABLE: Phrase(
        "📵 I cannot read WhatsApp's screen, so I only relay notifications. An update may have renamed "
        "its parts: deskhand phone capture saves the screen for a bug report.",
        "📵 No puedo leer la pantalla de WhatsApp: solo reenvío notificaciones. Puede que una actualización "
        "la haya cambiado: deskhand phone capture la guarda para un informe de error.",
        "📵 Não consigo ler a tela do WhatsApp: só repasso notificações. Uma atualização pode tê-la "
        "mudado: deskhand phone capture a salva para um relato de erro.",
    ),
}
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
    Subject.BRIDGE: Phrase(
        "🟢 The bridge app is posting again.",
        "🟢 La app puente vuelve a avisar.",
        "🟢 O app ponte voltou a avisar.",
    ),
    Subject.APP: _ROUNDS_WORK,
    Subject.WORKER: _ROUNDS_WORK,
}


def news_of(outage: Outage, language: Language) -> str:
    if outage.ended:
        return _ENDED[outage.subject](language)
    # The detail is in English, so it is given only where the sentence leaves the cause open.
    if outage.code in _BY_CODE:
        return _BY_CODE[outage.code](language)
    sentence = _BEGAN[outage.subject](language)
    return f"{sentence} ({outage.detail})" if outage.detail else sentence
