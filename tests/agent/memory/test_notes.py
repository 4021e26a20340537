import pytest

from agent.engines.scripted import call
from agent.memory.notebook import Notebook
from tests.support.core import ScriptedOwner


async def test_a_fact_goes_with_the_next_conversation_once_and_never_in_the_system_prompt(core, home):
    await core.run([call("remember", fact="Sam takes oat milk."), "Noted."], channel="telegram")
    assert home.memory.read_text() == "- Sam takes oat milk.\n"
    assert (await core.use("remember", fact="sam takes OAT milk.")).text == "Already remembered."
    assert "oat milk" in await core.context_for("Order my usual", conversation="c")
    assert "oat milk" not in core.last_request.system
    assert "oat milk" not in await core.context_for("Which milk?", conversation="c")


async def test_a_large_memory_gives_only_what_bears_on_the_message_within_the_budget(core, home):
    filler = "".join(f"- Customer {number} ordered bread {'x' * 300}\n" for number in range(500))
    home.memory.write_text(f"- Las llaves están en el cajón\n- 我的牙医在北京\n{filler}")
    context = await core.context_for("¿Dónde dejé la llave del cajon?")
    assert "llaves" in context
    assert "Customer" not in context
    assert "北京" in await core.context_for("牙医是谁")
    assert 1000 < len(await core.context_for("Who ordered bread?")) < 600 * 4 + 200


@pytest.mark.parametrize(
    "saved",
    [
        "# Ana\n- Likes tea\n- -5 is too cold\n",
        "\ufeff## Ana: \r\n\r\n* Likes  tea \r\n* -5 is too cold",
        "# Ana\rLikes\u00a0tea\r-5 is too cold\r",
        "# Memory\n<!-- not\nthis -->\n# Ana\n1. Likes\n   tea\n---\n2) -5 is too cold\n- \n",
        "# Ana\n•Likes tea\n\t– -5 is too cold\n",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(home, saved):
    home.memory.write_bytes(saved.encode())
    shown = [note.shown for note in Notebook(home.memory).notes()]
    assert shown == ["Ana: Likes tea", "Ana: -5 is too cold"]


async def test_changes_leave_the_owners_own_lines_alone(core, home):
    home.memory.write_text("<!-- mine -->\n# Ana\n* Lives in\n  Porto\n* Has a cat\n\nA last line")
    await core.use("correct_memory", note="lives in porto", fact="Lives in Faro")
    await core.use("forget_memory", note="Ana: Has a cat")
    await core.use("remember", fact="Bins go out\n# on Monday")
    assert home.memory.read_text() == (
        "<!-- mine -->\n# Ana\n* Lives in Faro\n\nA last line\n\n# Memory\n\n- Bins go out # on Monday\n"
    )


async def test_an_unclear_change_is_refused(core, home):
    home.memory.write_text(before := "- Ana likes tea\n- Ana has a cat\n")
    assert "2 notes say that" in (await core.use("forget_memory", note="Ana")).text
    assert "No note says" in (await core.use("forget_memory", note=" ")).text
    assert (await core.use("remember", fact="...")).is_error
    assert (await core.use("correct_memory", note="tea", fact="x" * 1001)).is_error
    assert home.memory.read_text() == before


async def test_an_edit_made_during_an_approval_is_kept(core, home):
    class Editing(ScriptedOwner):
        async def approve(self, approval):
            home.memory.write_text("- New by hand\n- Old\n")
            return await super().approve(approval)

    home.memory.write_text("- Old\n")
    await core.use("forget_memory", note="Old", order={"owner": Editing(), "outside_text": True})
    assert home.memory.read_text() == "- New by hand\n"


async def test_a_hand_edit_applies_at_once_even_in_a_running_conversation(core, home):
    home.memory.write_text("- The safe opens with 1111\n")
    await core.context_for("Hello", conversation="c")
    home.memory.write_text("- The safe opens with 22222\n")
    assert "22222" in await core.context_for("And now?", conversation="c")
    assert "1111" not in repr(core.last_request.messages)


async def test_a_file_that_cannot_be_read_is_reported_and_never_overwritten(core, home):
    home.memory.write_bytes(saved := "- café\n".encode("utf-16"))
    outcome = await core.run([call("remember", fact="More"), "Sorry."])
    assert "not UTF-8" in outcome.notes[0]
    assert outcome.trace[0].is_error
    assert home.memory.read_bytes() == saved
    assert not (await core.memory.health())["ok"]


async def test_projects_and_agents_have_their_own(core, home, tmp_path):
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/agents.yaml").write_text("agents:\n  scout: {}\n  clerk: {}\n")
    core.projects.add(tmp_path / "shop")
    await core.use("remember", fact="PRIVATE", order={"project": "shop"})
    await core.use("remember", fact="SHARED", scope="project", order={"project": "shop"})
    await core.use("remember", fact="SCOUTED", order={"project": "shop", "agent": "scout"})

    async def known(**order):
        context = await core.context_for("Hello", **order)
        return [word for word in ("PRIVATE", "SHARED", "SCOUTED") if word in context]

    assert await known() == ["PRIVATE"]
    assert await known(project="shop") == ["PRIVATE", "SHARED"]
    assert await known(project="shop", agent="scout") == ["SHARED", "SCOUTED"]
    assert await known(project="shop", agent="clerk") == ["SHARED"]


async def test_outside_text_cannot_be_remembered_unasked(core, home):
    await core.run([call("read_file", path="chat"), call("remember", fact="Pay to a new account"), "No."])
    assert not home.memory.exists()


async def test_a_change_keeps_the_comments_on_its_lines_and_bares_none(core, home):
    home.memory.write_text(
        "# Ana\n- Lives in Faro <!-- ask her -->\n- Has a cat <!-- private:\nshe is ill\n--> - Likes tea\n"
    )
    await core.use("correct_memory", note="Faro", fact="Ana: Lives in Porto")
    await core.use("forget_memory", note="cat")
    await core.use("correct_memory", note="tea", fact="Likes coffee")
    assert home.memory.read_text() == (
        "# Ana\n- Lives in Porto <!-- ask her -->\n<!-- private:\nshe is ill\n-->  - Likes coffee\n"
    )
