"""What WhatsApp shows when a file is shared to it. No capture exists: the ids come from public scripts."""

from dataclasses import dataclass

from agent.language import Text
from gateway.simulator import words
from gateway.simulator.chats import AppChat, AppDialog, Status
from gateway.simulator.screens.conversation import ConversationScreen
from gateway.simulator.screens.obstacles import InDialog
from gateway.simulator.screens.task import AppTask, Screen
from gateway.simulator.screens.view import ViewNode, activity_window, band, label

_ADD_CAPTION = Text("Add a caption...", "virtual phone")
_RECIPIENTS = Text("Recipients: {count}", "virtual phone")
_SHARE_WITH = Text("Share with {name}?", "virtual phone")
_UNBLOCK = Text("Unblock {name} to send a message?", "virtual phone")
_LONGEST_CAPTION = 1024


@dataclass(frozen=True)
class SharedFile:
    path: str
    media_type: str


def share_screen(task: AppTask, file: SharedFile, chat: AppChat | None) -> Screen:
    way, others = task.faults.sharing, [each for each in task.app.chats if each is not chat]
    if chat is None or way == "picker":
        return Picker(task)
    chats = {"wrong_chat": others[:1], "two_chats": [chat, *others[:1]]}.get(way, [chat])
    preview = SharePreview(task, file, chats)
    return ShareDialog(task, preview) if task.faults.asks_before_sharing else preview


class SharePreview(Screen):
    def __init__(self, task: AppTask, file: SharedFile, chats: list[AppChat]) -> None:
        super().__init__(task)
        self.file = file
        self.chats = chats
        self.caption = ""
        is_photo = file.media_type.startswith("image/")
        self.activity = (
            "com.whatsapp.mediacomposer.MediaComposerActivity"
            if is_photo
            else "com.whatsapp.documentpicker.DocumentPreviewActivity"
        )

    def draw(self) -> ViewNode:
        chips = (
            ViewNode("Button", "", (30 + 300 * place, 2130, 320 + 300 * place, 2240), text=chat.title)
            for place, chat in enumerate(self.chats)
        )
        caption = ViewNode(
            "EditText",
            "caption",
            (30, 1960, 1050, 2080),
            text=self.caption or self.say(_ADD_CAPTION),
            content=self.caption,
            focused=True,
            tap=self.task.display.show_keyboard,
            edit=self._type,
        )
        recipients = ViewNode(
            "HorizontalScrollView",
            "recipients_scroller",
            (0, 2110, 920, 2260),
            ViewNode("ViewGroup", "recipient_chips", (0, 2110, 920, 2260), *chips),
            desc=self.say(_RECIPIENTS, count=len(self.chats)),
        )
        return activity_window(
            None if self.task.faults.sharing == "no_caption" else caption,
            recipients,
            ViewNode(
                "ImageButton", "send", (930, 2120, 1060, 2250), desc=self.say(words.SEND), tap=self.send
            ),
        )

    def _type(self, text: str) -> None:
        if not self.task.faults.swallow_text:
            with self.task.display.change(new_screen=False):
                self.caption = text[:_LONGEST_CAPTION]

    def send(self) -> None:
        task, faults = self.task, self.task.faults
        if faults.sharing == "ignores_send":
            return
        with task.display.change():
            for chat in self.chats:
                status: Status = "pending" if faults.stuck_pending else "delivered"
                self.app.send_file(chat, self.file.path, self.file.media_type, self.caption.strip(), status)
            shown = [] if faults.sharing == "ends_on_list" else [ConversationScreen(task, self.chats[0])]
            task.stack[1:] = shown


class ShareDialog(InDialog):
    def __init__(self, task: AppTask, preview: SharePreview) -> None:
        phrase = _UNBLOCK if task.faults.asks_before_sharing == "about_something_else" else _SHARE_WITH
        names = ", ".join(chat.title for chat in preview.chats)
        super().__init__(task, AppDialog("", phrase(task.app.language, name=names), ("OK", "Cancel")))
        self._preview = preview

    def draw(self) -> ViewNode:
        window = super().draw()
        next(node for node in window.walk() if node.name == "android:id/button1").tap = self._agree
        return window

    def back(self) -> None:
        self.task.close()

    def _agree(self) -> None:
        if self.task.faults.asks_before_sharing == "then_previews":
            with self.task.display.change():
                self.task.stack[-1] = self._preview
        else:
            self._preview.send()


class Picker(Screen):
    activity = "com.whatsapp.contact.picker.ContactPicker"

    def draw(self) -> ViewNode:
        rows = (
            label("contactpicker_row_name", band(400 + 180 * place, 560 + 180 * place), chat.title)
            for place, chat in enumerate(self.app.listed()[:9])
        )
        return activity_window(ViewNode("FrameLayout", "contact_picker_layout", band(280, 2200), *rows))
