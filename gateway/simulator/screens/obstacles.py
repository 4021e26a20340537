"""What comes in front of the chats: full-screen blockers, dialogs, sheets and banners."""

from collections.abc import Callable

from agent.language import Text
from gateway.simulator import words
from gateway.simulator.chats import AppDialog, Blocker
from gateway.simulator.screens.task import AppTask, Screen
from gateway.simulator.screens.view import (
    NAVIGATION_BAR_TOP,
    SCREEN,
    ViewNode,
    activity_window,
    band,
    label,
    nest,
)

# For each blocker: its activity, its heading's id and words, and the id of the thing to press or fill.
BLOCKERS: dict[Blocker, tuple[str, str, Text, str]] = {
    "too_old": (
        "insufficientstoragespace.SoftwareExpiredActivity",
        "software_too_old_title",
        Text("Update WhatsApp", "virtual phone"),
        "download",
    ),
    "backup": (
        "backup.google.GoogleDriveNewUserSetupActivity",
        "header_textview",
        Text("Back up your messages", "virtual phone"),
        "gdrive_new_user_setup_btn",
    ),
    "birthday": (
        "consent.ConsentFlowHostActivity",
        "consent_dob_title",
        Text("When were you born?", "virtual phone"),
        "consent_dob_cta",
    ),
    "verify": (
        "registration.VerifyPhoneNumber",
        "title_toolbar_text",
        Text("Verifying your number", "virtual phone"),
        "verify_sms_code_input",
    ),
    "eula": (
        "registration.EULA",
        "eula_view",
        Text("Welcome to WhatsApp", "virtual phone"),
        "eula_accept",
    ),
    "app_lock": (
        "authentication.AppAuthenticationActivity",
        "auth_title",
        Text("WhatsApp Locked", "virtual phone"),
        "unlock_button",
    ),
}


class Blocked(Screen):
    def __init__(self, task: AppTask, blocker: Blocker) -> None:
        super().__init__(task)
        self.blocker = blocker
        self.activity = f"com.whatsapp.{BLOCKERS[blocker][0]}"

    def draw(self) -> ViewNode:
        _, heading, phrase, control = BLOCKERS[self.blocker]
        not_now = ViewNode(
            "Button",
            "gdrive_new_user_setup_not_now_btn",
            (45, 2110, 1035, 2245),
            text=self.say(words.NOT_NOW),
            tap=self._dismiss,
        )
        return activity_window(
            label(heading, (45, 265, 1035, 341), self.say(phrase)),
            ViewNode("Button", control, (45, 1960, 1035, 2095), text="OK", tap=lambda: None),
            not_now if self.blocker == "backup" else None,
        )

    def _dismiss(self) -> None:
        with self.task.display.change():
            self.app.blocker = None


class InDialog(Screen):
    """A dialog. Its window is the only one of the app that a dump shows."""

    def __init__(self, task: AppTask, dialog: AppDialog) -> None:
        super().__init__(task)
        self.dialog = dialog

    def draw(self) -> ViewNode:
        buttons = (
            ViewNode(
                "Button",
                f"android:id/button{number}",
                (1029 - 300 * number, 1300, 1269 - 300 * number, 1440),
                text=text,
                tap=self.back,
            )
            for number, text in enumerate(self.dialog.buttons, start=1)
        )
        title = label("alertTitle", (130, 900, 950, 1020), self.dialog.title)
        return nest(
            "FrameLayout FrameLayout#action_bar_root FrameLayout#android:id/content LinearLayout#parentPanel",
            (75, 872, 1005, 1460),
            ViewNode("LinearLayout", "topPanel", (75, 872, 1005, 1040), title) if self.dialog.title else None,
            nest(
                "FrameLayout#contentPanel ScrollView#scrollView",
                (75, 1040, 1005, 1280),
                label("android:id/message", (75, 1040, 1005, 1280), self.dialog.message),
            ),
            ViewNode("ScrollView", "buttonPanel", (75, 1280, 1005, 1460), *buttons),
        )

    def back(self) -> None:
        with self.task.display.change():
            self.app.dialog = None


_DISAPPEARING = Text("Disappearing messages are on", "virtual phone")


def disappearing_sheet(screen: Screen, accept: Callable[[], object]) -> ViewNode:
    return sheet("ephemeral_nux_title", screen.say(_DISAPPEARING), "ephemeral_nux_ok", accept)


def sheet(title_id: str, title: str, button_id: str, press: Callable[[], object]) -> ViewNode:
    """A bottom sheet. Like a dialog, it is the only window of the app that a dump shows."""
    content = ViewNode(
        "FrameLayout",
        "design_bottom_sheet",
        band(1200, NAVIGATION_BAR_TOP),
        label(title_id, (63, 1500, 1017, 1600), title),
        ViewNode("Button", button_id, (63, 2080, 1017, 2206), text="OK", tap=press),
    )
    path = "FrameLayout FrameLayout#action_bar_root FrameLayout#container ViewGroup#coordinator"
    return nest(path, SCREEN, ViewNode("View", "touch_outside", SCREEN, opaque=True), content)


def banner(open_app: Callable[[], object]) -> ViewNode:
    """A heads-up notification. It is as wide as the screen here, so that it hides a whole row."""
    box = band(0, 680)
    content = ViewNode(
        "FrameLayout",
        "android:id/status_bar_latest_event_content",
        box,
        label("android:id/title", (170, 180, 900, 240), "Breaking news"),
    )
    row = ViewNode("FrameLayout", "expandableNotificationRow", box, content, tap=open_app)
    return nest("FrameLayout ViewGroup#notification_stack_scroller", box, row)
