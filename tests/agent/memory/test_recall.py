import asyncio
import json

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from agent.engines.scripted import call
from agent.system.errors import DeskhandError

DAY = 86400


async def test_a_past_exchange_is_recalled_from_another_channel_and_only_once(core):
    await core.run(["Hartley Heating did."], text="Who serviced the boiler?", channel="telegram")
    await core.run(["Sunny."], text="How is the weather?", channel="telegram")
    core.clock.skipped += DAY
    context = await core.context_for("The boilers need a service", conversation="c")
    assert "Who serviced the boiler? -> Hartley Heating did." in context
    assert "Sunny" not in context
    assert "[" not in await core.context_for("That boiler service again", conversation="c")


async def test_outside_text_guests_and_agents_neither_give_nor_get(core, home):
    (home.workspace / "agents.yaml").write_text("agents:\n  scout: {}\n")
    await core.run([call("read_file", path="chat"), "The boiler CANARY"], text="boiler", channel="web")
    await core.run(["Boiler CANARY"], text="boiler CANARY", channel="guest")
    await core.run(["Boiler CANARY"], text="boiler CANARY", channel="web", outside_text=True)
    await core.run(["Boiler CANARY"], text="boiler CANARY", channel="web", agent="scout")
    home.memory.write_text("- The boiler is SECRET\n")
    assert "CANARY" not in await core.context_for("The SECRET boiler?")
    for order in ({"channel": "guest"}, {"agent": "scout"}):
        await core.context_for("About the boiler", **order)
        assert "SECRET" not in repr(core.last_request)


@pytest.mark.parametrize("by_hand", [False, True])
async def test_a_forgotten_fact_does_not_come_back_through_exchanges(core, home, by_hand):
    await core.run(["A good one."], text="My therapist is called Okonkwo", channel="web")
    await core.use(
        "remember", text="Mi terapeuta: Okonkwo", fact="Therapist: Okonkwo", order={"channel": "web"}
    )
    await core.run(["Okonkwo."], text="¿Quién es mi terapeuta?", channel="telegram")
    if by_hand:
        home.memory.write_text("")
    else:
        await core.use("forget_memory", text="Olvida a Okonkwo", note="Okonkwo", order={"channel": "deck"})
    for question in ("Who is my therapist?", "¿Mi terapeuta?", "Okonkwo"):
        assert "Okonkwo" not in await core.context_for(question)


async def test_forgetting_leaves_the_exchanges_that_were_given_the_note_and_never_used_it(core, home):
    home.memory.write_text("- Therapist: Okonkwo\n")
    await core.run(["Hartley did."], text="Who serviced the boiler?")
    home.memory.write_text("")
    assert "Hartley" in await core.context_for("The boiler again")


async def test_a_correction_hides_the_old_fact_and_nothing_else(core, home):
    await core.run(["Nice."], text="My sister Ana lives in Madrid")
    await core.run(["Paints."], text="What present for my sister Ana?")
    await core.use("remember", fact="Sister Ana lives in Madrid")
    await core.use("correct_memory", note="Madrid", fact="Sister Ana lives in Lyon")
    context = await core.context_for("Where does my sister Ana live?")
    assert "Lyon" in context
    assert "Paints" in context
    assert "Madrid" not in context


async def test_a_note_that_is_put_back_is_no_longer_forgotten(core, home):
    await core.run(["Loud."], text="The parrot Hector sings")
    for text in ("- The parrot is Hector\n", "", "- The parrot is Hector\n"):
        home.memory.write_text(text)
        assert ("Loud" in await core.context_for(f"Parrot {len(core.engine.requests)}")) == bool(text)


@pytest.mark.parametrize("text", ['" OR * NEAR( -', "\0 ' ; --", "🙂", "word " * 100_000], ids=range(4))
async def test_any_text_can_be_asked(core, text):
    await core.run(["Yes."], text="word")
    assert "Now:" in await core.context_for(text)


class Embeddings:
    """Knows one subject, under several words."""

    trouble = None
    too_long = None
    chokes_with = None

    def __init__(self):
        self.texts, self.released = [], asyncio.Event()

    async def answer(self, request):
        texts = (await request.json())["input"]
        self.texts += texts
        if self.trouble == "slow":
            await self.released.wait()
        if self.trouble:
            return web.json_response({"data": []}, status=self.trouble)
        if self.chokes_with and any("indigestible" in text for text in texts):
            return web.json_response({"error": {"message": "NaN"}}, status=self.chokes_with)
        if self.too_long and max(map(len, texts)) > 300:
            status, message = self.too_long
            return web.json_response({"error": {"message": message}}, status=status)
        on_subject = [any(word in text for word in ("Volvo", "car")) for text in texts]
        data = [{"index": n, "embedding": [2 * on, 1 - on]} for n, on in enumerate(on_subject)]
        return web.json_response({"data": data, "usage": {"prompt_tokens": len(texts)}})


@pytest.fixture
async def embeddings(core):
    model, app = Embeddings(), web.Application()
    app.router.add_post("/v1/embeddings", model.answer)
    server = TestServer(app)
    # A request that the retriever gave up on halfway would hold the shutdown for a minute.
    await server.start_server(shutdown_timeout=0.1)
    async with server:
        url = str(server.make_url("/v1"))
        core.config.update(
            {"engines.local.base_url": url, "memory.embeddings": "local:e", "memory.embeddings_seconds": 60}
        )
        yield model
        model.released.set()


async def test_embeddings_recall_by_meaning_and_never_see_outside_text(core, home, embeddings):
    home.memory.write_text("- The Volvo is green\n" + "".join(f"- Filler {n}\n" for n in range(300)))
    await core.run(["Level three."], text="Where is the Volvo?")
    await core.run(["CANARY"], text="CANARY", channel="guest")
    await core.memory.retriever.semantic.catch_up()
    context = await core.context_for("Describe my car")
    assert "is green" in context
    assert "Level three" in context
    assert "Filler" not in context
    assert "CANARY" not in embeddings.texts
    calls = [json.loads(line) for day in home.usage.iterdir() for line in day.read_text().splitlines()]
    assert {(each["model"], each["channel"]) for each in calls} == {("local:e", "memory")}
    assert sum(each["input_tokens"] for each in calls) == len(embeddings.texts)


@pytest.mark.parametrize(
    "refusal",
    [
        (400, "the input length exceeds the context length"),
        (500, "input (596 tokens) is too large to process. increase the physical batch size"),
    ],
)
async def test_a_text_too_long_for_the_embedding_model_holds_up_no_other(core, embeddings, refusal):
    embeddings.too_long = refusal
    await core.run(["Noted."], text="word " * 300)
    await core.run(["Level three."], text="Where is the Volvo?")
    await core.memory.retriever.semantic.catch_up()
    assert "Level three" in await core.context_for("Describe my car")


@pytest.mark.parametrize("status", [400, 500])
async def test_a_text_that_is_always_rejected_holds_up_no_other(core, embeddings, status):
    embeddings.chokes_with = status
    await core.run(["Something indigestible."], text="Say something")
    await core.run(["Level three."], text="Where is the Volvo?")
    await core.memory.retriever.semantic.catch_up()
    assert "Level three" in await core.context_for("Describe my car")


async def test_an_outage_skips_no_text(core, embeddings, database):
    embeddings.trouble = 500
    await core.run(["Level three."], text="Where is the Volvo?")
    with pytest.raises(DeskhandError):
        await core.memory.retriever.semantic.catch_up()
    assert await database.all("SELECT 1 FROM memory_vectors") == []


async def test_a_model_that_cannot_embed_is_named_with_its_setting(core, embeddings):
    embeddings.trouble = 400
    await core.context_for("Describe my car")
    assert "memory.embeddings" in (await core.memory.health())["detail"]


@pytest.mark.parametrize("trouble", ["slow", 503, 200])
async def test_words_still_recall_when_the_embeddings_fail(core, embeddings, trouble):
    embeddings.trouble = trouble
    core.config.update({"memory.embeddings_seconds": 0.05})
    await core.run(["Level three."], text="Where is the Volvo?")
    assert "Level three" in await core.context_for("Find the Volvo")
    assert not (await core.memory.health())["ok"]


async def test_a_routines_runs_do_not_crowd_out_what_the_owner_said(core):
    await core.run(["Noted."], text="Hartley Heating looks after our boiler", channel="telegram")
    for _ in range(30):
        await core.run(["Fine."], text="Boiler?", channel="routine")
    core.clock.skipped += DAY
    assert "Hartley" in await core.context_for("The boiler")


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("baked", "baking"),
        ("running", "ran"),
        ("bought", "buy"),
        ("cities", "city"),
        ("boxes", "box"),
        ("movies", "movie"),
        ("cookie", "cookies"),
        ("dancing", "dance"),
        ("studied", "study"),
        ("paredes", "pared"),
        ("casas", "casa"),
    ],
)
async def test_another_form_of_a_word_is_found(core, said, asked):
    await core.run(["Noted."], text=said)
    assert f"{said} -> Noted." in await core.context_for(asked)


@pytest.mark.parametrize(("pause", "recalled"), [(0, True), (DAY, False)])
async def test_the_turn_after_a_match_is_recalled_if_it_came_soon(core, pause, recalled):
    await core.run(["Where did you stay?"], text="I am back from Lisbon", conversation="trip")
    core.clock.skipped += pause
    await core.run(["Noted."], text="At the Avenida", conversation="trip")
    assert ("Avenida" in await core.context_for("Which hotel in Lisbon?")) == recalled


async def test_a_neighbouring_turn_with_outside_text_is_not_recalled(core):
    await core.run(["Welcome."], text="I am back from Lisbon", conversation="trip")
    await core.run(["CANARY"], text="CANARY", conversation="trip", outside_text=True)
    context = await core.context_for("Which hotel in Lisbon?")
    assert "Welcome" in context
    assert "CANARY" not in context


async def test_past_questions_fill_the_budget_only_after_the_answer(core):
    core.config.update({"memory.budget_tokens": 150})
    await core.run(["Noted."], text="Hartley looks after our boiler")
    for number in range(12):
        await core.run(["I do not know."], text=f"Who repairs the boiler in flat {number}?")
    context = await core.context_for("Who repairs the boiler?")
    lines = [line for line in context.split("\n") if line.startswith("- [")]
    assert "Hartley" in context
    assert 500 < len("\n".join(lines)) <= 600
