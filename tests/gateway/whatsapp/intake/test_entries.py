"""What is whole in a notification, and what is new since its last list."""

import pytest

from gateway.whatsapp.intake.entries import NotifiedEntry, compare


def listed(letters, times=None):
    """A capital is one of ours."""
    return [
        NotifiedEntry(each, each.isupper(), time=times and times[at]).listed
        for at, each in enumerate(letters)
    ]


@pytest.mark.parametrize(
    ("old", "new", "added", "changed", "vanished"),
    [
        ("", "ab", "ab", "", 0),
        ("ab", "ab", "", "", 0),
        ("a", "aa", "a", "", 0),
        ("aba", "abab", "b", "", 0),
        ("abcdefg", "cdefggh", "gh", "", 0),
        ("a", "aR", "R", "", 0),
        ("aaa", "aaR", "R", "", 0),
        ("aR", "Rb", "b", "", 0),
        ("aR", "b", "b", "", 0),
        ("a", "x", "", "x", 0),
        ("abc", "axc", "", "x", 0),
        ("abc", "xbcd", "d", "x", 0),
        ("abRSca", "abRSxa", "", "x", 0),
        ("abRca", "abRxad", "d", "x", 0),
        ("abababa", "abababc", "bc", "", 0),
        ("abc", "ac", "", "", 1),
        ("abc", "bc", "", "", 1),
        ("abc", "ab", "", "", 1),
        ("ab", "xy", "xy", "", 0),
    ],
)
def test_lists_without_times(old, new, added, changed, vanished):
    found = compare(listed(old), listed(new), after_gap=False)
    assert (new[found.new_from :], "".join(new[at] for at in found.changed)) == (added, changed)
    assert len(found.vanished) == vanished


def test_times_tell_an_edit_and_a_repost_from_a_new_message():
    assert compare(listed("a", [1]), listed("x", [1]), after_gap=True).changed
    assert compare(listed("a", [1]), listed("x", [2]), after_gap=False).new_from == 0
    assert compare(listed("a", [1]), listed("a", [2]), after_gap=False).new_from == 0
    assert compare(listed("a", [1]), listed("a"), after_gap=False).new_from == 1


def test_other_words_after_a_gap_are_another_message():
    assert compare(listed("a"), listed("x"), after_gap=True).new_from == 0


@pytest.mark.parametrize(
    "text",
    [
        *("📷 Photo", "🎤 Voice message (0:04)", "Missed voice call", "Videollamada perdida", "Location", ""),
        *("Chamada de voz perdida", 'Reacted 👍 to "hi"', "Sensitive notification content hidden"),
        *("x" * 1024, "😀" * 512, "word " * 30 + "…"),
    ],
)
def test_what_only_the_screen_can_give(text):
    assert not NotifiedEntry(text).is_whole


@pytest.mark.parametrize("text", ["hi", "😀 hello", "well…", "I missed your call", "Send a photo", "x" * 900])
def test_typed_texts_are_whole(text):
    assert NotifiedEntry(text).is_whole
