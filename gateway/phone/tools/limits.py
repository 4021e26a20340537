"""What the phone skill may not do. Only rounds use WhatsApp, because they verify sends and record reads."""

import re
from enum import StrEnum

from agent.system.errors import DeskhandError
from gateway.phone.dump import SYSTEM_UI
from gateway.phone.tools.outline import Outline, OutlineItem

_LEADS_TO_WHATSAPP = re.compile(r"whats\W?app|\bwa\.(?:me|link)\b", re.IGNORECASE)
_SHARE_SHEETS = re.compile(r"android|.*\.(?:intentresolver|sharelive|chooser)")
_SHARE_IDS = ("resolver_", "chooser_", "sem_chooser", "sem_resolver")
_NOTIFICATION_IDS = ("notification_stack_scroller", "expandableNotificationRow", "remote_input")
# Each of these can be told to message someone, and may choose WhatsApp to do it.
_VOICE_ASSISTANTS = (
    *("com.google.android.googlequicksearchbox", "com.google.android.apps.bard"),
    *("com.google.android.apps.googleassistant", "com.samsung.android.bixby.agent"),
)
_USE_THE_SKILL = "WhatsApp is read and written only with the whatsapp-send skill."


class ScreenNotAllowed(StrEnum):
    WHATSAPP = f"WhatsApp was in front, so the phone went to its home screen. {_USE_THE_SKILL}"
    NOTIFICATIONS = "Notifications cover the screen, and are not to be touched. Press back, or look again."
    SHARE_SHEET = "A share sheet or an app chooser is open, and is not to be touched. Press back."
    ASSISTANT = "A voice assistant is in front, and may not be controlled. Press home."


def why_not_allowed(screen: Outline) -> ScreenNotAllowed | None:
    """Why this screen is neither shown nor touched."""
    if any(is_whatsapp(package) for package, _ in screen.ids):
        return ScreenNotAllowed.WHATSAPP
    if any(package == SYSTEM_UI and name in _NOTIFICATION_IDS for package, name in screen.ids):
        return ScreenNotAllowed.NOTIFICATIONS
    if any(_SHARE_SHEETS.fullmatch(package) and name.startswith(_SHARE_IDS) for package, name in screen.ids):
        return ScreenNotAllowed.SHARE_SHEET
    if screen.app != "android" and _SHARE_SHEETS.fullmatch(screen.app):
        return ScreenNotAllowed.SHARE_SHEET
    return ScreenNotAllowed.ASSISTANT if screen.app in _VOICE_ASSISTANTS else None


def is_whatsapp(package: str) -> bool:
    return "whatsapp" in package.lower()


def check_words(text: str) -> None:
    """For an app's name and for what is typed: an address or a search can open a chat too."""
    if _LEADS_TO_WHATSAPP.search(text):
        raise DeskhandError(f"Not done. {_USE_THE_SKILL}")


def check_control(screen: Outline, item: OutlineItem) -> None:
    if item.package == SYSTEM_UI:
        raise DeskhandError("The system's bars are not to be touched. Use phone_key.")
    check_words(f"{item.label} {item.id}")
    # WhatsApp Web can be recognised by the browser's address bar.
    if any("web.whatsapp.com" in each.label.lower() for each in screen.items):
        raise DeskhandError(f"Not done. {_USE_THE_SKILL}")
