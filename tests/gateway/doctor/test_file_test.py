import pytest

from gateway.simulator.clock import VirtualClock
from tests.gateway.doctor.test_doctor import doctor, lived_in, watching


@pytest.mark.slow
async def test_files_are_allowed_only_while_the_last_file_test_has_passed(home):
    phone = lived_in(VirtualClock(pace=50))
    app = phone.whatsapp
    app.owner_writes("Marta (You)", "milk")
    async with watching(home, phone) as world:

        async def file_test(*flags):
            _, found = await doctor("--send-test", "--now", *flags)
            has_passed = await world.daemon.whatsapp.store.files.passed_on("main") is not None
            return found["file test"]["status"], has_passed

        assert await file_test("--number", f"+{app.chat('Ben').number}") == ("warn", False)
        assert app.sent_files == []
        assert await file_test("--number", f"+{app.chat('Marta (You)').number}") == ("ok", True)
        assert [(title, name[-3:]) for title, name, _, _ in app.sent_files] == [
            ("Marta (You)", "jpg"),
            ("Marta (You)", "pdf"),
        ]
        phone.faults.sharing = "picker"
        assert await file_test() == ("warn", False)
        assert phone.storage.names("/sdcard/Download") == []
