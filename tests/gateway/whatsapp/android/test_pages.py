import pytest

from gateway.whatsapp.android.pages import JoinedPages, is_revised, same_words, short_step, shows_the_same
from tests.support.bubbles import BUBBLE_HEIGHT, bubble, page, stored


def texts(pages):
    return "".join(each.text for each in pages.bubbles)


def test_an_older_page_joins_where_it_overlaps():
    pages = JoinedPages(page(*"cde", unread=1))
    assert pages.follow(page(*"abc", at_end=False), 2 * BUBBLE_HEIGHT)
    assert (texts(pages), pages.offset, pages.prepended, pages.divider) == ("abcde", 0, 2, 4)


def test_an_arrival_joins_at_the_end():
    pages = JoinedPages(page(*"abc"))
    assert pages.follow(page(*"bcd"))
    assert (texts(pages), pages.offset) == ("abcd", 1)


def test_pages_that_share_nothing_do_not_join():
    pages = JoinedPages(page(*"def"))
    assert not pages.follow(page(*"abc", at_end=False), 3 * BUBBLE_HEIGHT)
    assert texts(pages) == "def"


@pytest.mark.parametrize("bubbles_dragged", [1, 2])
def test_identical_bubbles_are_counted_by_the_length_of_the_drag(bubbles_dragged):
    pages = JoinedPages(page(*"xxx", at_end=False))
    assert pages.follow(page(*"xxx", at_end=False, top=60), bubbles_dragged * BUBBLE_HEIGHT + 50)
    assert len(pages.bubbles) == 3 + bubbles_dragged


@pytest.mark.parametrize(
    ("record", "certain", "end"),
    [("abc", False, 3), ("xc", False, None), ("xc", True, 3), ("xbcd", False, 4), ("xy", True, None)],
)
def test_the_stored_messages_are_found_among_the_bubbles(record, certain, end):
    assert JoinedPages(page(*"abcd")).end_of(stored(*record), before=4, certain=certain) == end


def test_new_deleted_bubbles_are_not_taken_for_the_stored_messages_above_them():
    deleted = [{"text": "gone", "kind": "deleted"}] * 4
    assert JoinedPages(page(*"cde", *deleted)).end_of(stored(*"abcde"), before=7) == 3


def test_a_record_that_fits_in_two_places_needs_earlier_pages():
    assert JoinedPages(page(*"xxx")).fits_loosely(stored(*"xxxx"))
    assert not JoinedPages(page(*"abc")).fits_loosely(stored(*"abc"))


def test_only_a_page_with_identical_bubbles_needs_short_steps():
    assert short_step(page(*"abc")) is None
    assert short_step(page(*"aba")) < BUBBLE_HEIGHT


def test_a_page_is_the_same_if_the_keyboard_only_hides_part_of_it():
    assert shows_the_same(page(*"abc"), page(*"bc"))
    assert not shows_the_same(page(*"abc"), page(*"bcd"))


def test_words_are_compared_without_formatting_marks():
    assert same_words("*two* cakes", "two  cakes")
    assert not same_words("two cakes", "ten cakes")


def test_only_other_words_with_the_label_or_a_deletion_are_a_revision():
    [message] = stored("10 cakes")
    assert is_revised(bubble("100 cakes", 0, edited=True), message)
    assert is_revised(bubble("This message was deleted", 0, kind="deleted"), message)
    assert not is_revised(bubble("10 cakes", 0, edited=True), message)


def test_a_tall_bubble_of_an_unknown_kind_keeps_the_lines_of_both_pages():
    pages = JoinedPages(page({"text": "c\nd\ne", "kind": "unknown", "clipped_top": True}, "x"))
    above = page("w", {"text": "a\nb\nc", "kind": "unknown", "clipped_bottom": True}, at_end=False)
    assert pages.follow(above, BUBBLE_HEIGHT)
    assert [each.text for each in pages.bubbles] == ["w", "a\nb\nc\nd\ne", "x"]


@pytest.mark.parametrize("is_clipped", [False, True])
def test_the_top_of_a_poll_is_not_taken_for_a_later_bubble_of_an_unknown_kind(is_clipped):
    event = {"text": "Party", "kind": "unknown", "clipped_bottom": is_clipped}
    pages = JoinedPages(page({"text": "", "kind": "poll", "clipped_top": True}, "x", event))
    above = page({"text": "Which day?", "kind": "poll", "clipped_bottom": True}, at_end=False, top=150)
    assert pages.follow(above, BUBBLE_HEIGHT)
    assert [each.text for each in pages.bubbles] == ["Which day?", "x", "Party"]


@pytest.mark.parametrize("change", [{"text": "gone", "kind": "deleted"}, {"text": "new", "edited": True}])
def test_pages_do_not_join_by_a_sliver_when_a_bubble_changed_between_the_looks(change):
    sliver = {"text": None, "kind": "unknown", "time": None, "clipped_top": True}
    pages = JoinedPages(page(sliver, *"bcd"))
    cut = change | {"time": None, "clipped_bottom": True}
    assert not pages.follow(page("a", "b", cut, at_end=False), 4 * BUBBLE_HEIGHT)
