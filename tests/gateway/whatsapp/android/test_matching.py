import pytest

from gateway.phone.notifications import Notification, NotifiedMessage
from gateway.whatsapp.android.matching import Candidate, Clues, Expectation, has_words, identify_chat
from gateway.whatsapp.android.pages import JoinedPages
from gateway.whatsapp.comparing import abbreviates
from gateway.whatsapp.model import Chat, ChatKind
from tests.support.bubbles import bubble, page, stored

ONE, TWO = "15550100001@s.whatsapp.net", "15550100002@s.whatsapp.net"
ASKS_AGAIN = page("hi", "price?", "still there?", unread=1)


def ana(chat_id, *texts, jid=None):
    return Candidate(Chat(chat_id, "main", "Ana", jid, ChatKind.DIRECT, False, 0), stored(*texts))


def notification(jid, text):
    unset = dict.fromkeys(("package", "group", "count", "when_ms"))
    messages = (NotifiedMessage("Ana", text, None),)
    return Notification(
        user=0, jid=jid, title="Ana", summary=False, redacted=False, messages=messages, **unset
    )


def identify(screen, *candidates, notifications=(), at_start=False, **expected):
    clues = Clues("Ana", Expectation(**expected), candidates, notifications)
    return identify_chat(JoinedPages(screen), clues, at_start=at_start)


def test_namesakes_are_told_apart_by_their_last_messages():
    match = identify(ASKS_AGAIN, ana(1, "hi", "price?"), ana(2, "hello", "thanks"))
    assert (match.chat.id, match.stored_until, match.fresh_from, match.ambiguous) == (1, 2, 2, False)


def test_namesakes_with_the_same_messages_are_ambiguous():
    match = identify(ASKS_AGAIN, ana(1, "hi", "price?"), ana(2, "hi", "price?"))
    assert (match.chat, match.ambiguous, match.fresh_from) == (None, True, 2)


def test_a_notification_settles_which_namesake_it_is():
    twins = ana(1, "hi", "price?", jid=ONE), ana(2, "hi", "price?", jid=TWO)
    shown = [notification(ONE, "hello"), notification(TWO, "still there?")]
    match = identify(ASKS_AGAIN, *twins, notifications=shown)
    assert (match.chat.id, match.jid, match.notification) == (2, TWO, shown[1])


def test_two_notifications_with_the_same_words_prove_nothing():
    shown = [notification(jid, "still there?") for jid in (ONE, TWO)]
    assert identify(ASKS_AGAIN, notifications=shown).jid is None


def test_unread_messages_never_match_a_record():
    match = identify(page("price?", unread=1), ana(1, "price?"))
    assert (match.chat, match.fresh_from) == (None, 0)


def test_without_a_divider_the_unread_messages_are_counted_back_from_the_preview():
    assert identify(page(*"abcd"), unread=2, preview="c").fresh_from == 1


def test_in_a_chat_that_stayed_open_everything_after_the_record_is_new():
    assert identify(page(*"abcd"), ana(1, "a", "b"), unbadged=True, just_opened=False).fresh_from == 2


@pytest.mark.parametrize(("at_start", "kind"), [(True, ChatKind.DIRECT), (False, ChatKind.UNKNOWN)])
def test_only_the_first_bubble_of_a_run_shows_that_a_chat_is_not_a_group(at_start, kind):
    assert identify(ASKS_AGAIN, at_start=at_start).kind is kind


@pytest.mark.parametrize(
    ("shown", "fits"), [("two cakes", True), ("two ca…", True), ("two", False), ("", False)]
)
def test_a_preview_is_the_whole_text_or_ends_in_an_ellipsis(shown, fits):
    assert abbreviates(shown, "two cakes") is fits


def test_a_photo_does_not_have_the_words_of_a_deleted_message():
    """Otherwise it would prove that a namesake's notified record is this chat's."""
    assert not has_words(bubble(None, 0, kind="image"), "")
    assert has_words(bubble("this one", 0, kind="image"), "this one")
