import pytest

from gateway.link.events import ConversationEntry, Posted
from gateway.whatsapp.link_route.conversation import read_conversation


def read(title, *entries, group=None, known=None, label=None, awaited=()):
    listed = tuple(ConversationEntry(*each) for each in entries) or None
    posted = Posted("main", "key", "tag", title, "", group, listed, "handle", 0, False)
    return read_conversation(posted, "tag", known, label, awaited)


@pytest.mark.parametrize("label", ["You", "Unknown sender", "Tú", "Você", "Remetente desconhecido", ""])
@pytest.mark.parametrize("turns_title", [False, True])
def test_our_entries_are_neither_the_contacts_nor_a_rename(label, turns_title):
    chat = read(label if turns_title else "Ana", ("Ana", "hi"), (label, "hello"))
    assert (chat.title, chat.is_direct, [each.is_ours for each in chat.entries]) == (
        "Ana",
        True,
        [False, True],
    )
    alone = read(label, (label, "hello"), known="Ana")
    assert (alone.title, alone.entries[0].is_ours) == ("Ana", True)


def test_an_unknown_label_is_ours_only_with_our_text_or_once_learned():
    entries = ("Ana", "hi"), ("Marta", "hello")
    assert not read("Ana", *entries, known="Ana").is_direct
    for chat in (
        read("Marta", *entries, known="Ana", awaited=["hello"]),
        read("Ana", *entries, label="Marta"),
    ):
        assert (chat.title, chat.is_direct, chat.entries[1].is_ours) == ("Ana", True, True)


def test_a_contact_who_repeats_our_text_is_still_the_contact():
    assert not read("Ana", ("Ana", "hello"), known="Ana", awaited=["hello"]).entries[0].is_ours


@pytest.mark.parametrize(
    "chat",
    [
        read("Club", ("Club", "hi"), group="Club (2 messages)"),
        read("Club", ("Lu", "hi")),
        read("Lu", ("Lu", "hi"), ("Max", "ho")),
        read("Du", ("Du", "hi")),
        read("Du", ("Du", "hi"), known="Du"),
        read("Ana"),
    ],
)
def test_what_is_not_proved_direct_keeps_its_messages_and_is_not_direct(chat):
    assert not chat.is_direct
    assert not any(each.is_ours for each in chat.entries)
