import pytest

from agent.store.search import search_messages

SAID = [
    "La reunión de José en Łódź",
    "我明天要去北京开会",
    "東京でラーメンを食べた猫",
    "Don't pay Straße 12",
    "मुझे किताब चाहिए",
]


@pytest.fixture
async def said(bench):
    for text in SAID:
        await bench.run(["Noted."], text=text)


async def found(bench, query):
    return [hit.text for hit in await search_messages(bench.database, query)]


async def test_words_are_found_in_any_script_whatever_their_accents(bench, said):
    queries = [
        ["REUNION jose", "lodz", "Jose\u0301", "when was the reunion?"],
        ["北京", "会", "什么时候去北京"],
        ["ラーメン", "ﾗｰﾒﾝ", "猫"],
        ["don’t", "strasse"],
        ["किताब"],
    ]
    for text, spellings in zip(SAID, queries, strict=True):
        for query in spellings:
            assert await found(bench, query) == [text], query


async def test_no_query_is_read_as_syntax(bench, said):
    for query in ('"', "NEAR(", "* OR", "words:x", "\0", "\ud800", "-^'", "z " * 50_000):
        assert await found(bench, query) == []


async def test_an_old_rare_word_is_not_drowned_by_common_ones(bench, database):
    await bench.run(["Noted."], text="locker code 4471", conversation="c")
    await database.run_many(
        "INSERT INTO messages (conversation, turn, role, text, body, outside, at)"
        " VALUES ('c',1,'user',?,'',0,0)",
        [["what is the plan"]] * 1200,
    )
    assert (await found(bench, "what is the locker"))[0] == "locker code 4471"


async def test_a_hit_can_be_read_in_its_place_until_it_is_deleted(bench, database):
    await bench.run(["Friday at nine."], text="filler " * 500 + "book the dentist", conversation="c")
    hit = await bench.ok("search_sessions", query="dentist")
    assert hit.startswith("#1 ")
    assert hit.endswith("book the dentist")
    assert len(hit) < 500
    assert (await bench.ok("search_sessions", around=1)).endswith("assistant: Friday at nine.")
    await bench.conversations.delete("c")
    assert not await database.all("SELECT 1 FROM message_words('dentist')")


async def test_the_question_does_not_find_itself(bench):
    assert await bench.ok("search_sessions", query="do it") == "Nothing found."


async def test_outside_text_stays_outside_text(bench):
    await bench.run(["Noted."], text="apples")
    await bench.run(["Noted."], text="pears", outside_text=True)
    await bench.run(["Hello."], text="plums", channel="guest")
    exposed = [
        await bench.is_exposed_by("search_sessions", query=word) for word in ("apples", "pears", "plums")
    ]
    assert exposed == [False, True, True]
