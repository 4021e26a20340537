"""One message as a row of the conversation. Its height is known without drawing it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from gateway.simulator import words
from gateway.simulator.chats import AppChat, AppMessage
from gateway.simulator.screens.task import Screen
from gateway.simulator.screens.view import Box, ViewNode, band, label, nest

LETTER, LINE, LETTERS_A_LINE = 20, 49, 40
WIDEST, TIME_WIDTH, EDITED_WIDTH = 824, 190, 110
DAY_HEIGHT, NAME_HEIGHT, QUOTE_HEIGHT, REACTION_HEIGHT, GAP = 97, 59, 150, 58, 6
PHOTO_HEIGHT, MAP_HEIGHT, FORWARDED_HEIGHT, STAMP_HEIGHT, PART_HEIGHT = 620, 386, 60, 56, 100
IN_PARTS = ("location", "contact", "poll", "event")
HEIGHTS = {"voice": 175, "document": 190, "sticker": 400, "view_once": 120, "missed_call": 170, "deleted": 85}
ROW_NAMES = {"text": "text", "photo": "image", "voice": "audio", "document": "document", "sticker": "sticker"}


def text_height(text: str) -> int:
    return 36 + LINE * sum(math.ceil(len(line) / LETTERS_A_LINE) or 1 for line in text.split("\n"))


@dataclass
class BubbleView:
    screen: Screen
    chat: AppChat
    message: AppMessage
    day: str | None
    """The date divider, which sits inside the day's first row."""
    starts_run: bool
    letters_shown: int
    read_more: Callable[[AppMessage], None]

    @property
    def height(self) -> int:
        return (
            self._head_height
            + self._body_height
            + GAP
            + DAY_HEIGHT * bool(self.day)
            + REACTION_HEIGHT * bool(self.message.reaction)
        )

    @property
    def _named(self) -> bool:
        return self.starts_run and self.message.sender is not None and self.message.kind != "notice"

    @property
    def _cut(self) -> bool:
        return len(self.message.text) > self.letters_shown

    @property
    def _text(self) -> str:
        if self._cut:
            return f"{self.message.text[: self.letters_shown]}… {self.screen.say(words.READ_MORE)}"
        return self.message.text

    @property
    def _head_height(self) -> int:
        forwarded = FORWARDED_HEIGHT * self.message.forwarded
        return NAME_HEIGHT * self._named + forwarded + QUOTE_HEIGHT * bool(self.message.quote)

    @property
    def _body_height(self) -> int:
        if self.message.kind == "photo":
            return PHOTO_HEIGHT + (text_height(self._text) if self._text else 0)
        if self.message.caption:
            return HEIGHTS["document"] + text_height(self.message.caption)
        if self.message.kind in IN_PARTS:
            return sum(height for height, _ in self._parts((0, 0, 0, 0)))
        return HEIGHTS.get(self.message.kind) or text_height(self._text)

    def draw(self, top: int) -> ViewNode:
        message, row = self.message, band(top, top + self.height)
        day = (
            label("conversation_row_date_divider", (442, top + 9, 637, top + 91), self.day)
            if self.day
            else None
        )
        top += DAY_HEIGHT * bool(day) + GAP // 2
        bottom = top + self._head_height + self._body_height
        if message.kind == "notice":
            return ViewNode(
                "ViewGroup",
                "",
                row,
                day,
                ViewNode("Button", "info", (96, top, 983, bottom), text=message.text),
            )
        left, right = self._sides()
        under_name = top + NAME_HEIGHT * self._named
        bubble = ViewNode(
            "LinearLayout",
            "sticker_root" if message.kind == "sticker" else "main_layout",
            (left, top, right, bottom),
            self._name((left, top, right, top + NAME_HEIGHT)),
            self._forwarded(left, under_name, right),
            self._quote(left, under_name + FORWARDED_HEIGHT * message.forwarded, right),
            *self._body((left, top + self._head_height, right, bottom)),
            desc=self._spoken(),
        )
        avatar = (
            nest("FrameLayout ImageView#group_profile_pic", (21, top, 95, top + 74)) if self._named else None
        )
        name = f"conversation_row_{ROW_NAMES[message.kind]}" if message.kind in ROW_NAMES else ""
        return ViewNode("ViewGroup", name, row, day, avatar, bubble, self._reaction(left + 21, bottom - 10))

    def _sides(self) -> tuple[int, int]:
        width = WIDEST
        if self.message.kind == "text" and not self._head_height:
            stamp = TIME_WIDTH + EDITED_WIDTH * self.message.edited
            width = min(WIDEST, LETTER * max(map(len, self._text.split("\n"))) + stamp + 30)
        if self.message.direction == "out":
            return 1036 - width, 1036
        left = 119 if self.chat.group else 44
        return left, left + width

    def _name(self, box: Box) -> ViewNode | None:
        if not self._named:
            return None
        name = label(
            "name_in_group_tv", (box[0] + 26, box[1] + 8, box[2] - 200, box[3]), self.message.sender or ""
        )
        return nest(
            "LinearLayout#conversation_row_name_in_group_name_and_role_container LinearLayout#name_in_group",
            box,
            name,
        )

    def _forwarded(self, left: int, top: int, right: int) -> ViewNode | None:
        if not self.message.forwarded:
            return None
        box = (left + 24, top + 5, left + 330, top + FORWARDED_HEIGHT)
        mark = label("conversation_row_top_text_attribute", box, self.screen.say(words.FORWARDED))
        return ViewNode("LinearLayout", "", (left, top, right, top + FORWARDED_HEIGHT), mark)

    def _quote(self, left: int, top: int, right: int) -> ViewNode | None:
        if not (quote := self.message.quote):
            return None
        source = next((message for message in self.chat.messages if message.text == quote), None)
        theirs = source and source.direction == "in" and (source.sender or self.chat.title)
        author = theirs or self.screen.say(words.YOU)
        return nest(
            "FrameLayout#quoted_message_holder FrameLayout#bubble_quoted_message_frame",
            (left, top, right, top + QUOTE_HEIGHT),
            label("quoted_title", (left + 45, top + 22, right - 34, top + 80), author, author),
            label("quoted_text", (left + 45, top + 80, right - 34, top + 139), quote),
        )

    def _reaction(self, left: int, top: int) -> ViewNode | None:
        if not (emoji := self.message.reaction):
            return None
        box = (left, top, left + 80, top + 68)
        desc = self.screen.say(words.REACTION, emoji=emoji)
        return ViewNode("Button", "reactions_bubble_layout", box, label("", box, emoji), desc=desc)

    def _time(self) -> str:
        return words.time_of_day(self.screen.app.moment(self.message.at), self.screen.app.language)

    def _spoken(self) -> str:
        if self.message.kind != "voice":
            return ""
        sender = self.message.sender or self.chat.title
        return self.screen.say(
            words.VOICE_BUBBLE, sender=sender, seconds=self.message.seconds, time=self._time()
        )

    def _stamp(self, box: Box) -> ViewNode:
        """The time and tick, in the lower corner: the first things that the footer hides."""
        _, _, right, bottom = box
        left, tick, edited = right - TIME_WIDTH, None, None
        if self.message.edited:
            place = (left - EDITED_WIDTH, bottom - 51, left, bottom - 8)
            left, edited = place[0], label("edit_label", place, self.screen.say(words.EDITED))
        if self.message.direction == "out" and self.message.kind != "deleted":
            desc = self.screen.say(words.TICKS[self.message.status])
            tick = ViewNode(
                "ImageView", "status", (right - 77, bottom - 46, right - 24, bottom - 14), desc=desc
            )
        date = label("date", (right - TIME_WIDTH, bottom - 51, right - 77, bottom - 8), self._time())
        wrapper = (left, bottom - 51, right - 11, bottom - 5)
        return ViewNode("LinearLayout", "date_wrapper", wrapper, edited, date, tick)

    def _words(self, name: str, box: Box) -> ViewNode:
        left, top, right, bottom = box
        more = ViewNode(
            "View",
            "",
            (left + 20, bottom - 10 - LINE, left + 220, bottom - 10),
            desc=self.screen.say(words.READ_MORE),
            tap=lambda: self.read_more(self.message),
        )
        return ViewNode(
            "TextView",
            name,
            (left + 5, top + 5, right - 5, bottom - 5),
            more if self._cut else None,
            text=self._text,
        )

    def _parts(self, box: Box) -> list[tuple[int, list[ViewNode]]]:
        """A bubble made of strips, one under another: the height and the nodes of each."""
        left, top, right, _ = box
        message, say, strips = self.message, self.screen.say, list[tuple[int, list[ViewNode]]]()

        def strip(*cells: tuple[str, str, str], height: int = PART_HEIGHT) -> None:
            """Each cell is a widget, an id and a text. With none, the strip holds the time."""
            start, width = top + sum(each for each, _ in strips), (right - left) // (len(cells) or 1)
            nodes = [
                ViewNode(
                    widget, name, (left + width * n, start, left + width * (n + 1), start + height), text=text
                )
                for n, (widget, name, text) in enumerate(cells)
            ]
            for node in nodes:
                node.tap = lambda: self.screen.detour(say(words.KINDS[message.kind]))
            strips.append((height, nodes or [self._stamp((left, start, right, start + height))]))

        buttons = []
        match message.kind:
            case "location":
                strip(("ImageView", "thumb", ""), ("Button", "thumb_button", ""), height=MAP_HEIGHT)
                # A dropped pin has neither name nor address.
                for name, text in zip(
                    ("place_name", "place_address"), (message.text, ", ".join(message.details)), strict=True
                ):
                    if text:
                        strip(("TextView", name, text))
            case "contact":
                strip(("ImageView", "picture", ""), ("TextView", "vcard_text", message.text))
                buttons = [
                    ("TextView", "msg_contact_btn", say(words.PLACEHOLDER)),
                    ("TextView", "action_contact_btn", say(words.ADD_CONTACT)),
                ]
            case "poll":
                strip(("TextView", "poll_name", message.text))
                strip(("TextView", "poll_type_text", say(words.SELECT_ONE)))
                for option in message.details:
                    strip(
                        ("TextView", "poll_option_name", option), ("TextView", "poll_option_vote_count", "0")
                    )
                buttons = [("Button", "view_details", say(words.VIEW_VOTES))]
            case _:
                strip(("TextView", "event_name", message.text))
                for line in message.details:
                    strip(("TextView", "", line))
                buttons = [("Button", "", say(words.VIEW_EVENT))]
        strip(height=STAMP_HEIGHT)
        if buttons:
            strip(*buttons)
        return strips

    def _body(self, box: Box) -> list[ViewNode | None]:
        left, top, right, bottom = box
        kind, stamp = self.message.kind, self._stamp(box)
        if kind == "text":
            return [
                ViewNode("FrameLayout", "conversation_text_row", box, self._words("message_text", box), stamp)
            ]
        if kind in IN_PARTS:
            return [node for _, nodes in self._parts(box) for node in nodes]
        name = self.screen.say(words.KINDS[kind])
        icon, line = (
            (left + 16, top + 16, left + 80, top + 80),
            (left + 90, top + 10, right - TIME_WIDTH, top + 80),
        )
        parts: list[ViewNode | None]
        match kind:
            case "photo":
                frame = (left + 11, top + 11, right - 11, top + PHOTO_HEIGHT - 11)
                image = ViewNode(
                    "ImageView",
                    "image",
                    frame,
                    desc=self.screen.say(words.VIEW_PHOTO),
                    tap=lambda: self.screen.detour(name),
                )
                caption = (
                    self._words("caption", (left, top + PHOTO_HEIGHT, right, bottom)) if self._text else None
                )
                parts = [ViewNode("FrameLayout", "media_container", frame, image), caption]
            case "voice":
                player = ViewNode(
                    "LinearLayout",
                    "conversation_row_audio_player_view",
                    box,
                    ViewNode(
                        "ImageButton",
                        "control_btn",
                        (left + 11, top, left + 163, top + 152),
                        desc=self.screen.say(words.PLAY),
                    ),
                    ViewNode("SeekBar", "audio_seekbar", (left + 163, top, right - 200, top + 152)),
                )
                length = words.duration(self.message.seconds)
                parts = [player, label("description", (left + 163, top + 121, left + 500, bottom), length)]
            case "document":
                file_type = self.message.text.rpartition(".")[2].upper()
                parts = [
                    ViewNode("ImageView", "icon", icon),
                    label("title", line, self.message.text),
                    label("file_type", (left + 16, bottom - 51, left + 120, bottom - 8), file_type),
                ]
                if self.message.caption:
                    below = (left, top + HEIGHTS["document"], right, bottom)
                    parts.append(label("caption", below, self.message.caption))
            case "sticker":
                parts = [
                    ViewNode("ImageView", "sticker_image", (left, top, left + 340, top + 340), desc=name)
                ]
            case "view_once":
                kind_label = label("view_once_media_type_small", line, name)
                parts = [
                    ViewNode(
                        "LinearLayout",
                        "view_once_media_container_small",
                        box,
                        kind_label,
                        tap=lambda: self.screen.detour(name),
                    )
                ]
            case "missed_call":
                parts = [ViewNode("ImageView", "call_log_icon", icon), label("call_log_title", line, name)]
            case _:
                notice = self.screen.app.summary(self.message)
                parts = [ViewNode("ImageView", "icon", icon), label("message_text", line, notice)]
        return [*parts, stamp]
