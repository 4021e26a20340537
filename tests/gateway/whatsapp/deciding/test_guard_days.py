import time

import pytest

from gateway.whatsapp.deciding.guard import Checked, Sources, check
from tests.gateway.whatsapp.deciding.test_guard_replies import SATURDAY, labelled

FACTS = "Open Monday to Friday 9:00-18:00, Saturday 10:00-14:00. Closed on Sunday."


def goes(reply, facts, **more):
    return check(reply, Sources(prose=[facts], today=SATURDAY, **more)) == Checked(reply)


def test_a_time_goes_only_for_its_own_day():
    replies = labelled("guard_days.txt")
    assert [text for text, is_right, checked in replies if (checked == Checked(text)) != is_right] == []


@pytest.mark.parametrize(
    ("question", "reply", "is_right"),
    [
        ("Are you open on Sunday?", "Yes, from 9 to 18.", False),
        ("¿A qué hora cerráis hoy?", "Cerramos a las 18:00.", False),
        ("When do you close today?", "At 2 pm.", True),
        ("Are you open on Sunday?", "No, we open Monday to Friday, 9 to 18.", True),
        ("When do you open?", "At 9.", True),
    ],
)
def test_a_reply_that_names_no_day_is_about_the_day_that_was_asked(question, reply, is_right):
    assert goes(reply, FACTS, question=question) is is_right


def test_a_holding_line_may_repeat_the_contacts_time_for_any_day():
    assert goes("I'll ask about Sunday at 9", FACTS, contact=["Can I come on Sunday at 9?"])


def test_free_times_are_no_exception_to_the_opening_hours():
    free = ["Mon 2027-01-04: 11:00-12:00"]
    assert goes("On Monday we open at 9, and 11:00 is free.", FACTS, not_amounts=free)
    assert not goes("On Tuesday 11:00 is free.", FACTS, not_amounts=free)


@pytest.mark.parametrize("piece", ["Monday 9-18, ", "Open 9-18. ", "1 May, ", "Monday and "])
def test_long_facts_take_little_time(piece):
    started = time.process_time()
    goes("Every day at 9:00, " * 20, piece * (6000 // len(piece)) + "Closed daily.")
    assert time.process_time() - started < 3
