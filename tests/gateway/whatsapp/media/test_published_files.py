import io

import pytest
from PIL import Image

from agent.engines.scripted import call
from tests.support.office import text_of

WORDS = "This is the assistant, and here is the menu."


@pytest.fixture
async def menu(office):
    shop, photo = office.service.business.shop, io.BytesIO()
    Image.new("RGB", (8, 8)).save(photo, "PNG")
    await shop.confirm((await shop.prepare("menu.png", photo.getvalue())).id)
    await office.service.store.files.record_pass("main", "1@s.whatsapp.net", "virtual com.whatsapp 2.26")
    office.model.follow(lambda request: call("reply", text=WORDS, file="menu.png"))
    return photo.getvalue()


def delivered(office):
    return [(title, data, caption) for title, _, data, caption in office.app.sent_files]


async def test_the_model_is_offered_files_only_on_a_tested_phone(office, menu):
    await office.hears("Ana", "The menu, please")
    assert delivered(office) == [("Ana", menu, WORDS)] and "📎 menu.png" in office.told[-1]
    await office.service.store.files.withdraw_pass("main")
    await office.hears("Ben", "The menu, please")
    [reply] = [tool for tool in office.model.requests[1].tools if tool.name == "reply"]
    assert "file" not in repr(reply) and "menu.png" not in repr(office.model.requests[1].messages)
    assert len(delivered(office)) == 1


async def test_a_draft_names_the_file_and_sends_it_only_while_it_is_published(office, menu):
    office.config.update({"whatsapp.mode": "draft"})
    await office.hears("Ana", "The menu, please")
    await office.hears("Ben", "The menu, please")
    first, second = office.cards
    assert "menu.png" in text_of(first) and delivered(office) == []
    await office.press(first, "send")
    await office.service.business.shop.unpublish("menu.png")
    assert "Not sent" in await office.press(second, "send")
    assert (delivered(office), office.app.sent) == ([("Ana", menu, WORDS)], [])
