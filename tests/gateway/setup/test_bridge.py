from agent.store.database import Database
from gateway.setup.bridge import last_alert_at
from gateway.simulator.clock import VirtualClock
from gateway.whatsapp.store.store import WhatsAppStore


async def test_setup_sees_an_alert_for_any_phone_and_none_before_whatsapp_has_run(home):
    clock, phones = VirtualClock(), ["main", "shop"]
    async with Database.open(home.create().database) as database:
        assert await last_alert_at(home, phones) == 0
        store = WhatsAppStore(database, clock)
        await store.migrate()
        await store.counters.count_alert("shop", blank=False)
        assert await last_alert_at(home, phones) == clock.now()
