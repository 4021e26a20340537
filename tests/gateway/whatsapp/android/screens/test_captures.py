import json
import re

import pytest
from click.testing import CliRunner

from gateway.cli.main import deskhand
from gateway.whatsapp.android.screens.export import as_json
from gateway.whatsapp.android.screens.read import read_screen

NAMED_SCREENS = {"chatlist", "conversation", "search", "lock", "dialog", "blocker"}
# Notes on a capture, and what only its words could tell.
NOT_READ = {"screen", "language", "note", "contacts", "dismiss_id", "label"}


@pytest.fixture(scope="module")
def labelled(captures):
    files = sorted((captures / "screens").glob("*.xml"))
    assert files
    files += sorted(label.with_suffix(".xml") for label in (captures / "more").glob("*.json"))
    return [
        (f.name, f.read_text("utf-8"), json.loads(f.with_suffix(".json").read_text("utf-8"))) for f in files
    ]


def differences(expected, found, path):
    if isinstance(expected, dict) and isinstance(found, dict):
        for key in expected.keys() - NOT_READ:
            if not (key == "group" and expected.get("section")):
                yield from differences(expected[key], found.get(key, "missing"), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(found, list) and len(expected) == len(found):
        for index, pair in enumerate(zip(expected, found, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif expected != found:
        yield f"{path}: expected {expected!r}, read {found!r}"


def test_every_capture_reads_as_its_label_says(labelled):
    wrong = []
    for name, xml, label in labelled:
        found = as_json(read_screen(xml))
        assert found["screen"] == (label["screen"] if label["screen"] in NAMED_SCREENS else "other"), name
        assert found.get("what") != "unrecognised", name
        wrong += differences(label, found, name)
    assert not wrong, "\n".join(wrong)


def test_conversations_read_the_same_right_to_left_and_without_ticks(labelled):
    for name, xml, label in labelled:
        if label["screen"] == "conversation":
            width = read_screen(xml).viewport.bounds.right
            mirrored = re.sub(
                r"\[(\d+),(\d+)\]\[(\d+),(\d+)\]",
                lambda m, width=width: f"[{width - int(m[3])},{m[2]}][{width - int(m[1])},{m[4]}]",
                xml,
            )
            for variant in (xml, mirrored):
                chat = read_screen(variant.replace(':id/status"', ':id/gone"'))
                read = [(message.direction, message.sender) for message in chat.messages]
                assert read == [(message["direction"], message["sender"]) for message in label["messages"]], (
                    name
                )


def test_renamed_ids_are_unrecognised(labelled):
    for name, xml, label in labelled:
        if label["screen"] in ("chatlist", "conversation", "search"):
            renamed = re.sub(r"(com\.whatsapp(\.w4b)?:id/)", r"\1x_", xml)
            assert read_screen(renamed).what == "unrecognised", name


@pytest.mark.parametrize("renamed", ["contact_row_container", "conversations_row_contact_name", "list"])
def test_one_renamed_id_never_empties_the_list(labelled, renamed):
    for name, xml, label in labelled:
        if label["screen"] == "chatlist" and label["rows"]:
            assert read_screen(xml.replace(f':id/{renamed}"', ':id/new"')).what == "unrecognised", name


def test_the_chats_tab_is_found_in_every_layout(labelled):
    for name, xml, label in labelled:
        if label["screen"] in ("chatlist", "calls"):
            tab = read_screen(xml).chats_tab
            assert tab.selected == (label["screen"] == "chatlist"), name
            assert tab.bounds.left < 130 and 150 < tab.bounds.width < 400, name


def test_a_sheet_and_a_form_under_a_keyboard_are_named_by_inspect(captures):
    def inspect(name):
        result = CliRunner().invoke(deskhand, ["phone", "inspect", str(captures / "more" / name), "--json"])
        return json.loads(result.output)

    sheet, form = inspect("sheet-pt-2026.xml"), inspect("keyboard-samsung-pt-2026.xml")
    assert (sheet["screen"], sheet["buttons"]) == ("dialog", {"button_primary": "OK"})
    assert sheet["title"].startswith("Mais formas de gerenciar")
    assert (form["screen"], form["what"]) == ("other", "unrecognised")
