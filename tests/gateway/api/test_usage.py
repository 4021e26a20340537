from agent.spend.ledger import ModelCall, day_file, record, utc
from agent.system.clock import DAY


async def test_usage_follows_the_files_as_they_change(api, home):
    now = api.clock.now()
    record(home, ModelCall(at=utc(now - DAY), model="a:b", channel="cli", input_tokens=5, cost_usd=0.5))
    record(home, ModelCall(at=utc(now), model="a:b", channel="whatsapp", error="down"))
    _, first = await api.call("GET", "/api/usage?days=2")
    assert [(day["calls"], day["failed"]) for day in first["days"]] == [(1, 0), (1, 1)]
    assert first["models"] == [{"name": "a:b", **first["total"]}] and first["total"]["cost_usd"] == 0.5

    day_file(home, utc(now - DAY).date()).unlink()
    record(home, ModelCall(at=utc(now), model="c:d", channel="whatsapp", cost_usd=0.25))
    _, second = await api.call("GET", "/api/usage?days=2")
    assert [(each["name"], each["calls"], each["cost_usd"]) for each in second["channels"]] == [
        ("whatsapp", 2, 0.25)
    ]
