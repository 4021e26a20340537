"""A screenshot: the view tree painted roughly, with everything where its bounds say."""

import io
import textwrap

from gateway.simulator.screens.bubbles import LETTERS_A_LINE
from gateway.simulator.screens.view import HEIGHT, WIDTH, ViewNode

FILLS = {
    "toolbar": "#ffffff",
    "conversation_layout": "#efe7de",
    "main_layout": "#ffffff",
    "input_layout": "#ffffff",
    "image": "#4f8fc0",
    "contact_photo": "#cfd8dc",
    "conversations_row_message_count": "#1daa61",
    "send": "#1daa61",
    "fab": "#1daa61",
    "keyboard_holder": "#dde1e6",
}


def screenshot(windows: list[ViewNode], image_format: str) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    image = Image.new("RGB", (WIDTH, HEIGHT), "white" if windows else "black")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(36)
    for node in (node for window in windows for node in window.walk()):
        left, top, right, bottom = node.box
        if fill := FILLS.get(node.name):
            pen.rectangle((left, top, right - 1, bottom - 1), fill)
        if node.text:
            lines = textwrap.wrap(node.text.replace("\u202f", " "), LETTERS_A_LINE)[
                : max(1, (bottom - top) // 45)
            ]
            pen.multiline_text((left + 4, top + 4), "\n".join(lines), "black", font)
    encoded = io.BytesIO()
    image.save(encoded, image_format)
    return encoded.getvalue()
