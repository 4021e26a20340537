import pytest

from gateway.whatsapp.android.look_timing import LookTiming

LOOK = 0.1


def looks_until(timing, changes_at, seconds=LOOK):
    began, looks = timing.first_look, 1
    timing.note_duration(seconds)
    while began < changes_at:
        timing.note_miss(began)
        timing.note_duration(seconds)
        began, looks = began + seconds, looks + 1
    timing.note_hit(began)
    return looks


@pytest.mark.parametrize("changes_at", [0, 0.03, 0.11, 0.205, 0.29])
def test_the_first_look_settles_just_after_the_screen_changes(changes_at):
    timing = LookTiming()
    looks = [looks_until(timing, changes_at) for _ in range(20)]
    assert changes_at <= timing.first_look < changes_at + 0.02
    assert sum(looks[1:]) <= 19 + 3 and looks[-10:] == [1] * 10


def test_a_slow_change_does_not_make_later_looks_wait_longer():
    timing = LookTiming()
    looks_until(timing, 0.15)
    looks_until(timing, 2)
    assert timing.first_look == pytest.approx(0.2)


def test_a_look_that_was_held_up_sets_no_time():
    timing = LookTiming()
    timing.note_duration(LOOK)
    looks_until(timing, 0.15, seconds=3 * LOOK)
    assert timing.first_look == 0
