import time
from datetime import UTC, datetime, timedelta

import pytest

from gateway.whatsapp.deciding.day_check import Timetable
from gateway.whatsapp.deciding.guard import Checked, Sources, check
from gateway.whatsapp.deciding.published import read_prose
from gateway.whatsapp.store.facts import facts_at, write_facts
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


@pytest.mark.parametrize(
    ("fact", "hours"),
    [
        ("[until 2027-01-04] On 4 January we close at 15:00.", [9, 11, 14]),
        ("[until 2027-01-04] We close at 2:30 pm.", [9, 11]),
        ("[until 2027-01-03] We close at 3.", [9, 11, 14, 16]),
        ("[until 2027-01-09] El lunes abrimos a las 11.", [11, 14, 16]),
        ("[until 2027-01-09] Na segunda abrimos das 9h às 12h e das 16h às 18h.", [9, 11, 16]),
        ("[until 2027-01-09] On Monday we are closed until 11.", []),
        ("[until 2027-01-09] Estamos cerrados por vacaciones.", []),
        ("[until 2027-01-09] The terrace is closed.", [9, 11, 14, 16]),
        ("Closed on 4 January.", []),
        ("Closed on 6 January. On Mondays we close at 12. Cakes are ready by 10.", [9, 11, 14, 16]),
    ],
)
def test_special_hours_decide_which_hours_of_monday_can_be_booked(home, fact, hours):
    write_facts(home, f"{FACTS}\n{fact}")
    timetable = Timetable([read_prose(facts_at(home, datetime(2027, 1, 2, 8, tzinfo=UTC)))], SATURDAY)
    starts = [datetime(2027, 1, 4, hour, tzinfo=UTC) for hour in (9, 11, 14, 16)]
    assert [start.hour for start in starts if timetable.allows(start, timedelta(hours=1))] == hours


@pytest.mark.parametrize("piece", ["Monday 9-18, ", "Open 9-18. ", "1 May, ", "Monday and "])
def test_long_facts_take_little_time(piece):
    started = time.process_time()
    goes("Every day at 9:00, " * 20, piece * (6000 // len(piece)) + "Closed daily.")
    assert time.process_time() - started < 3
