import pytest

from agent.system.errors import DeskhandError
from gateway.booking.hours import hours_text, parse_hours

SPLIT = "mon-fri 09:00-13:00 15:00-19:00"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("mon-fri 09:00-18:00", "mon-fri 09:00-18:00"),
        ("Monday to Friday, 9 a.m. – 5:30 p.m.; Sat 10-2pm", "mon-fri 09:00-17:30, sat 10:00-14:00"),
        ("Mo-Fr 9-18", "mon-fri 09:00-18:00"),
        ("mon-fri 09:00-13:00,15:00-19:00", SPLIT),
        ("weekdays 9-19 (lunch 1-3pm)", SPLIT),
        ("mon-fri 9-19, closed for lunch 13-15", SPLIT),
        ("de lunes a viernes de 9 a 13 y de 15 a 19 hs", SPLIT),
        ("lun-vie de 9 a 13 y de las 3 a las 7 de la tarde. Sábados y domingos cerrado", SPLIT),
        ("segunda-feira à sexta-feira, das 9h às 19h, almoço das 13h às 15h", SPLIT),
        ("seg a sex 9h30-18h, sáb 8h-12h", "mon-fri 09:30-18:00, sat 08:00-12:00"),
        ("mon, wed and fri 9-noon", "mon 09:00-12:00, wed 09:00-12:00, fri 09:00-12:00"),
        ("mon-fri 9-13, mon-fri 15-19", SPLIT),
        ("every day 10-20 except tuesday", "mon 10:00-20:00, wed-sun 10:00-20:00"),
        ("9am-5pm mon-fri", "mon-fri 09:00-17:00"),
        ("sat-mon 20:00-02:00", "mon 20:00-02:00, sat-sun 20:00-02:00"),
        ("fri 6pm-midnight", "fri 18:00-24:00"),
        ("daily 00:00-24:00", "mon-sun 00:00-24:00"),
        ("tue 6-10am", "tue 06:00-10:00"),
        ("tue 6:30-14:00", "tue 06:30-14:00"),
    ],
)
def test_hours_are_read_as_typed_and_as_shown(typed, meant):
    assert hours_text(parse_hours(typed)) == meant
    assert parse_hours(meant) == parse_hours(typed)


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "mon-fri",
        "09:00-18:00",
        "mon-fri 9-5",
        "mon-fri 9am-5",
        "mon-fri 09:00-05:00",
        "mon-fri 18:00-09:00",
        "mon-fri 9-13, 3-7",
        "mon 8-10pm",
        "mon 09:00-09:00",
        "mon 09:00-25:00",
        "mon 09:60-12:00",
        "mon 9-",
        "m-f 9-18",
        "mon-mon 9-18",
        "mon-wed-fri 9-18",
        "mon-fri 9-18, fri 9-13",
        "mon-fri 9-18, sat",
        "mon 9-18, mon closed",
        "mon 9-18 lunch 9-18",
        "mon-fri 9-18, sat 9-15, lunch 13-14",
        "mon-fri 9-18 or so",
        "mon 9-10 " * 200,
    ],
)
def test_doubtful_hours_are_refused(typed):
    with pytest.raises(DeskhandError):
        parse_hours(typed)
