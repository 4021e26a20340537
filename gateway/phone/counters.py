"""Telling a notification's "3 new messages" from something that a person wrote."""

import re
import unicodedata

LONGEST_COUNTER = 80

_MESSAGE = re.compile(
    r"messages?|mensajes?|mensage(?:m|ns)|messaggio?|missatges?|nachricht(?:en)?|bericht(?:en)?"
    r"|wiadomoś\w+|zpráv\w*|správ\w*|poruk\w+|üzenet|mesaj[eıi]?|meddelanden?|melding(?:er)?|besked(?:er)?"
    r"|viestiä?|pesan|mesej|mensahe|ujumbe|jumbe|nhắn|μηνύματα|μήνυμα|сообщени\w|повідомлен\w+|съобщени\w"
    r"|رسالة|رسائل|پیام|پیغامات|הודעות|הודעה|मैसेज|संदेश|মেসেজ|বার্তা|メッセージ|消息|訊息|信息|메시지|ข้อความ"
)
_BESIDE = re.compile(
    r"new|unread|from|in|chats?|conversations?|nuev[oa]s?|de|en|sin|leer|no|leídos?|nov[aoei]h?s?|não|lidas?"
    r"|em|conversas?|nouveaux?|non|lus?|dans|discussions?|nuov[oi]|da|lett[oi]|nous?|xats?|neuen?|ungelesene|aus"
    r"|von|nieuwe?|ongelezen|van|uit|now[aey]\w{0,2}|z|czat\w+|nov[áéý]\w{0,2}|új|noi|din|yeni|sohbetten|okunmamış"
    r"|ny[aet]{0,2}|uu(?:si|tta)|baru|baharu|dari|bagong|na|mga|mpya|tin|mới|νέ[αο]|нов\w{1,2}|из|чат\w*"
    r"|непрочитанн\w+|جديدة|جدید|من|دردشات|محادثات|نئے|חדשות|חדשה|नए|नया|নতুন|টি"
    r"|[件の新規着しい条條則来自个對对话話聊天未读讀새개의로운]+|ใหม่"
)
_STACKED = re.compile(rf"[(（]([^()（）]{{1,{LONGEST_COUNTER}}})[)）]")


def is_counter(text: str) -> bool:
    """It holds a number and a word for messages, and no word that a counter would not use."""
    if len(text) > LONGEST_COUNTER or not re.search(r"\d", text):
        return False
    visible = "".join(letter for letter in text.lower() if unicodedata.category(letter) != "Cf")
    rest, named = _MESSAGE.subn(" ", visible)
    return bool(named) and all(_BESIDE.fullmatch(word) for word in re.split(r"[\s\d.,:+]+", rest) if word)


def without_counter(title: str) -> str:
    """Turns "Club (3 messages): Sam" into "Club: Sam"."""
    for found in _STACKED.finditer(title):
        if is_counter(found[1]):
            return title[: found.start()].rstrip() + title[found.end() :]
    return title
