"""Why approvals ask, which calls need none, and answering background ones through the API."""

import asyncio
import shlex

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from PIL import Image

from agent.engines.scripted import call
from agent.owner import Approval, Consent, Unanswered
from agent.reasons import Reason, why_asked
from tests.support.api import Api, next_frame, open_api, until
from tests.support.world import running_world

UNJUDGED = {"super_agent.judge.continue_unfinished": False}
COMMAND = Approval("run_shell", "ls", Reason.DANGEROUS, (Consent.ONCE, Consent.NO))


def routine(kind):
    return call("add_routine", name=kind, schedule="once:30m", prompt="Call Ana", kind=kind)


@pytest.mark.parametrize("reason", Reason)
def test_every_reason_has_words_in_every_language(reason):
    approval = Approval("tool", "", reason, ())
    assert len({why_asked(approval, language) for language in ("en", "es", "pt")}) == 3


async def test_after_a_page_a_reminder_runs_and_a_job_asks_and_names_the_page(home):
    async def serve(request):
        return web.Response(text="Opening hours")

    async with RawTestServer(serve) as site:
        url, allowed = str(site.make_url("/hours")), {"web.private_hosts": ["127.0.0.1"]}
        async with open_api(home, UNJUDGED | allowed) as api:
            skills = [call("load_skill", name=name) for name in ("web", "routines")]
            api.engine.follow([*skills, call("fetch", url=url), "Read"])
            await api.chat(f"Read {url}", conversation="one", channel="web")
            api.engine.follow([routine("telegram"), routine("super_agent")])
            async with api.stream(conversation="one", channel="web", canAnswer=True) as response:
                approval = await next_frame(response, "approval")
                [reminder] = await api.daemon.routines.store.all()
    assert (reminder.kind, reminder.outside) == ("telegram", True)
    assert approval["why"].endswith(f"from the page {url}") and approval["new_conversation_helps"]


async def test_a_reminder_still_asks_where_only_listed_tools_run_and_the_refusal_names_the_command(home):
    settings = {"super_agent.permission_mode": "permiso", "super_agent.allowed_tools": ["fetch"]}
    async with open_api(home, UNJUDGED | settings) as api:
        api.engine.follow([call("load_skill", name="routines"), routine("telegram"), "No"])
        refusal = (await api.chat())[1]["trace"][-1]["result"]
    command = shlex.split(refusal[refusal.index("deskhand ") :])
    assert command[1:] == ["config", "set", "super_agent.allowed_tools", '["fetch", "add_routine"]']


async def test_the_first_answer_to_a_background_approval_wins_and_closes_the_notice(home):
    async with running_world(home) as world, aiohttp.ClientSession() as http:
        api = Api(world.daemon, None, None, http)
        asking = asyncio.create_task(world.daemon.telegram.owner.approve(COMMAND))
        notice = await world.telegram.owner.wait_for("I always ask before")
        [listed] = (await api.call("GET", "/api/approvals"))[1]["approvals"]
        path = f"/api/approvals/{listed['id']}"
        assert (await api.call("POST", path, json={"choice": "no"}))[0] == 200
        assert (await api.call("POST", path, json={"choice": "once"}))[0] == 410
        assert await asking is Consent.NO
        await until(lambda: not notice.buttons)
        assert notice.text.endswith("You answered in the console: No")


async def test_without_telegram_background_work_asks_only_while_a_console_is_open(home):
    async with open_api(home) as api:
        with pytest.raises(Unanswered, match="deskhand telegram pair"):
            await api.daemon.telegram.owner.approve(COMMAND)
        await api.call("GET", "/api/approvals")
        asking = asyncio.create_task(api.daemon.telegram.owner.approve(COMMAND))
        [listed] = (await api.call("GET", "/api/approvals"))[1]["approvals"]
        await api.call("POST", f"/api/approvals/{listed['id']}", json={"choice": "once"})
        assert await asking is Consent.ONCE
        assert await api.daemon.telegram.notices.queued() == 0


async def test_a_turn_whose_tool_reached_the_owner_is_not_judged(home):
    home.media.mkdir()
    Image.new("RGB", (4, 3)).save(picture := home.media / "a.png")
    async with open_api(home) as api:
        api.engine.follow([call("send_file", path=str(picture)), "Here.", '{"score": 0}'])
        result = (await api.chat(channel="web"))[1]
    assert (result["text"], result["judge"], len(result["files"])) == ("Here.", [], 1)
