from gateway.text.marks import clean
from gateway.whatsapp.comparing import comparable, first_number


def test_clean_drops_marks_but_keeps_the_joiners_that_spelling_needs():
    assert clean("\u200c \u202a+44\u00a07700\u202c 9:15\u202fAM") == "+44 7700 9:15 AM"
    assert clean("می\u200cروم 👩\u200d🍳") == "می\u200cروم 👩\u200d🍳"


def test_a_dumped_text_compares_equal_to_the_true_one():
    assert comparable("\u200eOk 👍\n❤️") == comparable("Ok .. ❤️") != comparable("Ok ❤️")


def test_numbers_are_read_in_any_script():
    assert [first_number(text) for text in ("३ नए", "Chats, 1,204 new", "none")] == [3, 1204, None]
