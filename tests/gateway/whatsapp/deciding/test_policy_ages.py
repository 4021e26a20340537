from datetime import time

import pytest

from gateway.whatsapp.deciding.policy import seconds_into_day
from gateway.whatsapp.settings import WhatsAppSettings


@pytest.mark.parametrize(
    ("label", "minutes"),
    [
        ("3:05 da tarde", 905),
        ("下午3:05", 905),
        ("3:05 م", 905),
        ("09:05", 545),
        ("9.05", 545),
        ("12:10 AM", 10),
        ("1:00\u202fp. m.", 780),
        ("٠٩:٠٥", 545),
    ],
)
def test_times_of_day(label, minutes):
    assert seconds_into_day(label) == minutes * 60


@pytest.mark.parametrize("label", ["Yesterday", "ayer", "12/11/26", "12.11.26", "12.11.2026", None])
def test_days_are_not_times(label):
    assert seconds_into_day(label) is None


def test_quiet_hours_may_cross_midnight():
    settings = WhatsAppSettings(quiet_hours="22:00-8:00")
    assert [settings.is_quiet_at(time(hour)) for hour in (21, 22, 3, 8)] == [False, True, True, False]
