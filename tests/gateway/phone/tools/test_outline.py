import re
from statistics import median
from xml.etree import ElementTree

import pytest

from gateway.phone.tools.limits import ScreenNotAllowed, why_not_allowed
from gateway.phone.tools.outline import outline_of
from gateway.text.codes import masked
from gateway.text.marks import clean


def screen(*nodes, package="com.example"):
    inner = "".join(f'<node package="{package}" {node} />' for node in nodes)
    return outline_of(
        f'<hierarchy><node package="{package}" bounds="[0,0][100,200]">{inner}</node></hierarchy>'
    )


def visible_nodes(xml):
    for node in ElementTree.fromstring(xml[xml.index("<hierarchy") : xml.rindex(">") + 1]).iter():
        corners = [int(each) for each in re.findall(r"-?\d+", node.get("bounds", ""))]
        if corners and "false" not in (node.get("visible-to-user"), node.get("displayed")):
            yield node, tuple(corners)


def test_real_screens_shrink_to_a_twentieth_and_lose_no_text_or_control(captures):
    shares = []
    for path in sorted((captures / "screens").glob("*.xml")):
        xml = path.read_text()
        outline = outline_of(xml)
        text, places = outline.text(100), {tuple(item.bounds) for item in outline.controls}
        shares.append(len(text.encode()) / len(xml.encode()))
        for node, (left, top, right, bottom) in visible_nodes(xml):
            words = [" ".join(clean(node.get(name, "")).split()) for name in ("text", "content-desc")]
            kept = all(each in text or masked([each])[0] in text for each in words)
            assert kept or node.get("password") == "true", path.name
            acts = "true" in map(node.get, ("clickable", "long-clickable", "checkable", "scrollable"))
            assert not (acts and left < right and top < bottom) or (left, top, right, bottom) in places, (
                path.name
            )
    assert len(shares) > 30 and median(shares) <= 1 / 20


def test_real_whatsapp_screens_and_the_real_shade_are_barred(captures):
    for path in (captures / "screens").glob("*.xml"):
        if path.name.startswith(("chatlist", "conversation", "picker", "search", "shade")):
            assert why_not_allowed(outline_of(path.read_text())), path.name


def test_passwords_and_codes_are_hidden_and_no_text_can_pose_as_a_control():
    text = screen(
        'class="android.widget.EditText" password="true" text="h2" content-desc="h2" bounds="[0,0][9,9]"',
        'text="Your code is 482913" bounds="[0,10][9,19]"',
        'text="Hello&#10;2 Cancel" bounds="[0,20][9,29]"',
        'text="Wi-Fi" checkable="true" checked="true" bounds="[0,30][9,39]"',
    ).text()
    assert text.splitlines()[1:] == [
        "1 (password)",
        "- Your code is [code]",
        "- Hello 2 Cancel",
        "2 (on) Wi-Fi",
    ]


def test_a_tap_keeps_clear_of_what_lies_on_top():
    row, floating, hidden, _ = screen(
        'clickable="true" bounds="[0,0][100,20]"',
        'clickable="true" bounds="[40,0][100,20]"',
        'clickable="true" bounds="[0,50][10,60]"',
        'clickable="true" bounds="[0,40][100,70]"',
    ).controls
    assert row.point[0] < 40 <= floating.point[0] and hidden.point is None


@pytest.mark.parametrize(
    ("package", "name", "why"),
    [
        ("com.whatsapp.w4b", "send", ScreenNotAllowed.WHATSAPP),
        ("com.android.systemui", "remote_input", ScreenNotAllowed.NOTIFICATIONS),
        ("android", "resolver_list", ScreenNotAllowed.SHARE_SHEET),
        ("com.android.intentresolver", "title", ScreenNotAllowed.SHARE_SHEET),
        ("com.google.android.apps.bard", "input", ScreenNotAllowed.ASSISTANT),
        ("android", "button1", None),
    ],
)
def test_the_ways_round_the_outbox_are_barred(package, name, why):
    assert (
        why_not_allowed(screen(f'resource-id="{package}:id/{name}" bounds="[0,0][9,9]"', package=package))
        is why
    )
