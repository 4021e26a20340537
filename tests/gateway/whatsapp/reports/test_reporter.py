import pytest


@pytest.mark.parametrize("locked", [True, False])
@pytest.mark.parametrize(
    ("earlier", "code"),
    [("Your code is 482913", "8291"), ("My order number is 8291", "8291"), ("hello", "QXZ-KTW")],
)
async def test_a_code_goes_at_once_whatever_came_before_it(office, locked, earlier, code):
    office.phone.lock(pin="1234")
    await office.hears("Bank", earlier)
    if not locked:
        office.phone.unlock()
    office.app.receive("Bank", f"Your code is {code}", notify=locked)
    await office.round()
    assert sum(text.startswith("🔑") and text.endswith(f"\n{code}") for text in office.told) == 1
