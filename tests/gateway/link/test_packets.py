import base64
import json
import os
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gateway.link.events import ConversationEntry, read_notification
from gateway.link.identity import pairing_code
from gateway.link.packets import MAX_PACKET_BYTES, Packet, PacketReader, decode, read_peer

LIMIT = 200
GOOD = Packet("kdeconnect.pair", {"pair": True, "word": "sí\n👍"})
PHONES = {"com.whatsapp": "main"}
KEY = "0|com.whatsapp|1|abc=\n|10123"

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["sender", "content"]), inner)
    ),
    max_leaves=5,
)
junk = st.one_of(
    st.binary(max_size=40),
    st.builds(
        lambda piece, times: piece * times, st.sampled_from([b"[", b"9", b"\xff"]), st.integers(0, 900)
    ),
    st.builds(lambda end: GOOD.encode(1)[:end], st.integers(0, 60)),
    st.just(b" " * LIMIT + GOOD.encode(1)),
)


@pytest.fixture
def samples():
    if not (folder := os.environ.get("DESKHAND_LINK_SAMPLES")):
        pytest.skip("set DESKHAND_LINK_SAMPLES to the folder of KDE Connect's test vectors")
    return Path(folder)


@settings(deadline=None)
@given(st.lists(junk, max_size=6), st.lists(st.integers(0, 3000), max_size=20))
def test_any_bytes_in_any_pieces_lose_no_good_packet_and_hold_little(lines, cuts):
    stream, reader, packets = (
        b"".join(line + b"\n" + GOOD.encode(1) for line in lines),
        PacketReader(LIMIT),
        [],
    )
    for start, end in pairwise([0, *sorted(cuts), None]):
        packets += reader.feed(stream[start:end])
        assert reader.bytes_held <= LIMIT
    assert packets == [GOOD] * len(lines)


@pytest.mark.parametrize("piece", [b"[", b"9", b'{"a":', b"\0"])
@pytest.mark.parametrize("size", [100_000, 5_000_000])
def test_a_deep_or_huge_line_is_skipped(piece, size):
    reader = PacketReader()
    for _ in range(size // 50_000):
        assert reader.feed(piece * (50_000 // len(piece))) == []
        assert reader.bytes_held <= MAX_PACKET_BYTES
    assert reader.feed(b"\n" + GOOD.encode(1)) == [GOOD]


FIELDS = "title text conversation groupName requestReplyId time silent deviceId protocolVersion tcpPort"


@settings(deadline=None, max_examples=50)
@given(st.dictionaries(st.sampled_from(FIELDS.split()), json_values))
def test_fields_of_any_type_are_read_into_text_that_can_be_stored(body):
    posted = read_notification(body | {"id": KEY}, PHONES)
    assert (posted.phone, posted.tag) == ("main", "abc=")
    "".join([posted.title, posted.text, *(each.text for each in posted.entries or ())]).encode()
    assert read_peer(Packet("kdeconnect.identity", body)) is None


@pytest.mark.parametrize(
    "key",
    [
        "10|com.whatsapp|1|abc|1010123",
        "-1|com.whatsapp|1|abc|10123",
        "0|com.whatsapp.w4b|1|abc|10123",
        "0|com.bank|1|0|com.whatsapp|1|abc|10123",
        "com.whatsapp",
        7,
    ],
)
def test_other_apps_and_users_are_dropped(key):
    assert read_notification({"id": key, "appName": "WhatsApp", "title": "Ana"}, PHONES) is None
    assert read_notification({"id": key, "isCancel": True}, PHONES) is None


def test_a_conversation_is_whole_or_absent():
    def entries(conversation):
        return read_notification({"id": KEY, "conversation": conversation}, PHONES).entries

    assert entries([{"sender": "Ana", "content": "hi"}]) == (ConversationEntry("Ana", "hi"),)
    assert entries([{"sender": "Ana", "content": "hi"}, {"sender": "Ana"}]) is None


def test_a_packet_may_have_a_string_for_its_id():
    assert decode(b'{"id": "17", "type": "t", "body": {}}\r') == Packet("t", {})


def test_the_android_apps_pairing_codes(samples):
    vectors = json.loads((samples / "pairing-codes.json").read_text())
    a, b = (base64.b64decode(vectors[f"certificate_{each}_der_base64"]) for each in "ab")
    cases = [case for case in vectors["cases"] if case["protocol"] == 8]
    assert len(cases) == 2
    for case in cases:
        assert pairing_code(a, b, case["timestamp"]) == pairing_code(b, a, case["timestamp"]) == case["code"]


def test_what_the_real_desktop_daemon_sent_is_read(samples):
    data = (samples / "desktop-protocol8.jsonl").read_bytes()
    packets = PacketReader().feed(data)
    assert len(packets) == data.count(b"\n")
    assert read_peer(packets[0]).protocol == 8
