"""A round decided by a real model. docs/architecture.md says how to run it."""

import os

import pytest

from gateway.simulator import bakery
from gateway.simulator.phone import LAUNCHER
from tests.support.world import running_world

pytestmark = [pytest.mark.real_model, pytest.mark.timeout(1500)]


async def test_a_round_completes_whatever_a_small_model_decides(home):
    if "DESKHAND_TEST_LLAMA_URL" not in os.environ:
        pytest.skip("set DESKHAND_TEST_LLAMA_URL to a running server")
    home.public_facts.write_text(bakery.PUBLIC_FACTS)
    settings = {
        "engines.llama": {"base_url": os.environ["DESKHAND_TEST_LLAMA_URL"], "timeout_seconds": 1200},
        "super_agent.model": f"llama:{os.environ.get('DESKHAND_TEST_MODEL', 'smol')}",
    }
    async with running_world(home, settings=settings) as world:
        world.app.receive("Ana", "Are you open on Sunday?")
        await world.round()
        health = await world.daemon.whatsapp.health()

    print(*world.told, sep="\n")
    assert health["troubles"] == []
    assert any(path.read_text() for path in home.usage.glob("*.jsonl"))
    assert "Are you open on Sunday?" in "\n".join(world.told)
    assert [title for title, _ in world.app.sent] in ([], ["Ana"])
    assert world.phone.foreground == LAUNCHER
