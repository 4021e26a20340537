import gzip
import io
from decimal import Decimal

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from click.testing import CliRunner

from agent.system.clock import Clock
from gateway.cli.main import deskhand
from gateway.phone.notifications import tag_of
from gateway.settings import Settings
from gateway.shop.catalog import PICKED_BYTES
from gateway.shop.money import BadOrder, written
from gateway.shop.previews import describe
from gateway.shop.service import Shop
from gateway.shop.wording import Refusal


async def open_shop(database, currency="BRL"):
    settings = Settings.model_validate({"whatsapp": {"currency": currency}})
    shop = Shop(database, Clock(), lambda: settings)
    await shop.migrate()
    return shop


@pytest.fixture
async def shop(database):
    return await open_shop(database)


async def publish(shop, text, name="menu.csv"):
    await shop.confirm((await shop.prepare(name, text.encode())).id)
    return await listed(shop)


async def listed(shop):
    return {item.name: (item.id, str(item.price)) for item in (await shop.catalog()).items.values()}


async def stored_text(database):
    tables = await database.all("SELECT name FROM sqlite_master WHERE name LIKE 'shop%' AND type = 'table'")
    return str([tuple(row) for (name,) in tables for row in await database.all(f"SELECT * FROM {name}")])


async def test_only_the_latest_preview_is_published_once_even_after_a_restart(shop, database):
    first = await shop.prepare("menu.csv", b"Item,Cost,Shop\nTea,0.77,2.50\nCake,1.11,")
    with pytest.raises(Refusal, match="question"):
        await shop.confirm(first.id)
    shop = await open_shop(database)
    second = await shop.answer(first.id, [each.label[:4] for each in first.question.choices].index("Shop"))
    shown = describe(second, "BRL", "pt")
    assert "Tea: R$ 2,50" in shown
    assert "Cake (linha 3): a célula está vazia" in shown
    assert "0.77" not in await stored_text(database)
    assert await listed(shop) == {}
    await (await open_shop(database)).confirm(second.id)
    assert await listed(shop) == {"Tea": ("p1", "2.50"), "Cake": ("p2", "None")}
    for stale in (first, second):
        with pytest.raises(Refusal, match="no longer"):
            await shop.confirm(stale.id)


async def test_an_id_stays_with_its_item_and_never_goes_to_another(shop):
    head = "Item,Description,Price\n"
    await publish(shop, head + "Cola,can,4\nTea,,2")
    now = await publish(shop, head + "Pie,,9\nCola,bottle,8\nCola,can,5")
    assert now == {"Pie": ("p3", "9"), "Cola / bottle": ("p4", "8"), "Cola / can": ("p1", "5")}
    await shop.set_price("p3", "R$ 9,50")
    assert await listed(shop) == {**now, "Pie": ("p3", "9.50")}
    for text in ("1.500", "€3", "cheap"):
        with pytest.raises(Refusal, match="clear amount"):
            await shop.set_price("p3", text)
    await shop.unpublish("MENU.csv")
    assert await publish(shop, head + "Jam,,1\nTea,green,3") == {"Jam": ("p5", "1"), "Tea": ("p2", "3")}


async def test_a_sale_holds_only_within_its_dates(shop):
    head = "Name,Regular price,Sale price,Date sale price starts,Date sale price ends\n"
    now = await publish(shop, head + "Past,9,5,,2001-01-01\nNow,9,5,2001-01-01,\nLater,9,5,2999-01-01,")
    assert [price for _, price in now.values()] == ["9", "5", "9"]


async def test_a_marked_price_is_withheld_when_the_currency_changes(shop, database):
    await publish(shop, "Item,Price\nTea,R$ 2")
    assert await listed(await open_shop(database, "EUR")) == {"Tea": ("p1", "None")}


@pytest.mark.parametrize(
    "broken",
    [
        {"status": 500},
        {"text": "<html>Sign in</html>", "content_type": "text/html"},
        {"text": "Item,Price,Notes\nTea,9,x"},
        {"text": "Item,Price\nTea,1.500"},
        {"text": "Item,Price\nTea,9\nPie,3-4"},
        {"text": "Item,Price\n"},
        {"body": gzip.compress(b"Item,Price\nTea,95", 0)[:-9], "headers": {"Content-Encoding": "gzip"}},
    ],
)
async def test_a_failed_refresh_keeps_the_last_copy_and_says_so_once(shop, broken):
    answer, told = {"text": "Item,Price\nTea,2"}, []

    async def serve(request):
        return web.Response(**answer)

    async def tell(line):
        told.append(line)

    app = web.Application()
    app.router.add_get("/pub", serve)
    async with TestServer(app) as server:
        await shop.confirm((await shop.prepare_link(str(server.make_url("/pub?key=secret")))).id)
        answer = broken
        await shop.refresh(tell)
        await shop.refresh(tell)
        assert await listed(shop) == {"Tea": ("p1", "2")}
        answer = {"text": "Item,Price\nTea,3"}
        await shop.refresh(tell)
    assert await listed(shop) == {"Tea": ("p1", "3")}
    assert len(told) == 1
    assert "secret" not in told[0]
    assert (await shop.publications())[0].failure is None


async def test_a_photo_is_kept_to_hand_out(shop):
    from PIL import Image

    Image.new("RGB", (2, 2)).save(file := io.BytesIO(), "PNG")
    await shop.confirm((await shop.prepare("IMG_1.png", file.getvalue(), "Cakes")).id)
    assert (await shop.catalog()).handouts == ("Cakes",)
    handout = await shop.handout("cakes")
    assert (handout.media_type, handout.data) == ("image/png", file.getvalue())


async def test_code_writes_the_lines_and_the_total(shop):
    await publish(shop, "Item,Price,Available\nTea,0.10,\nHam,1234.55,\nPie,,\nJam,3,no")
    catalog = await shop.catalog()
    bill = catalog.bill([{"id": "p1", "quantity": 2}, {"id": "p2", "quantity": 0.5}, {"id": "p1"}])
    assert bill.written("pt").splitlines() == [
        "3 × Tea (R$ 0,10): R$ 0,30",
        "0,5 × Ham (R$ 1.234,55): R$ 617,28",
        "Total: R$ 617,58",
    ]
    bad_quantities = [{"id": "p1", "quantity": each} for each in (0, -1, "NaN", "inf", True, 1e9, None)]
    for wanted in ({"id": "p3"}, {"id": "p4"}, {"id": "p9"}, *bad_quantities):
        with pytest.raises(BadOrder):
            catalog.bill([wanted])


@pytest.mark.parametrize(
    ("amount", "currency", "language", "text"),
    [
        ("1234.5", "CLP", "es", "$1.234,50"),
        ("1234", "CLP", "es", "$1.234"),
        ("1234.5", "MXN", "es", "$1,234.50"),
        ("1.799", "USD", "en", "$1.799"),
        ("3.5", "EUR", "es", "3,50 €"),
        ("3.5", "$", "en", "$3.50"),
    ],
)
def test_money_is_written_whole(amount, currency, language, text):
    assert written(Decimal(amount), currency, language) == text


async def test_a_small_list_is_shown_whole_and_a_large_one_is_picked_from(shop):
    def rows(count):
        return "Item,Price\nPão de queijo,3\nCerveza negra,8\n" + "".join(
            f"Bolt {n},1\n" for n in range(count)
        )

    await publish(shop, rows(148))
    catalog = await shop.catalog()
    assert catalog.is_whole
    assert len(catalog.whole.text.splitlines()) == 151
    await publish(shop, rows(400))
    await publish(shop, "We open early.\n" * 900 + "# Returns\nRefunds take a week.", "terms.md")
    catalog = await shop.catalog()
    assert catalog.whole.text == ""
    picked = await catalog.pick(["2 paes de qeijo", 'y cervesas "negras* OR', "refund?"])
    assert {item.name for item in picked.items[:2]} == {"Pão de queijo", "Cerveza negra"}
    assert picked.passages[0].text == "# Returns\nRefunds take a week."
    assert len((await catalog.pick(["bolts, open early"])).text.encode()) <= PICKED_BYTES


@pytest.mark.parametrize(
    ("cell", "country", "own", "others"),
    [
        ("(11) 98888-7777", "BR", ["5511988887777", "551188887777"], ["5521988887777", "88887777"]),
        ("31 8888-7777", "BR", ["5531988887777"], []),
        ("31 3333-4444", "BR", ["553133334444"], ["5531933334444"]),
        ("+55 31 93333-4444", "", ["5531933334444"], ["553133334444"]),
        ("5511988887777.0", "", ["5511988887777"], ["55119888877770"]),
        ("5.51199E+12", "BR", [], ["5511990000000"]),
        ("5511990000000", "BR", [], ["5511990000000"]),
        ("98888-7777", "BR", [], ["5511988887777"]),
        ("55 1234 5678", "MX", ["5215512345678", "525512345678"], []),
        ("+52 1 55 1234 5678", "BR", ["5215512345678", "525512345678"], []),
        ("011 15 2345-6789", "AR", ["5491123456789", "541123456789"], []),
        ("11 2345-6789", "AR", ["5491123456789"], []),
    ],
)
async def test_rows_are_found_by_a_whole_proved_number(shop, database, cell, country, own, others):
    sheet = f"Phone;Status;Debt\n{cell};ready;secret\n+44 20 7946 0000;late;secret".encode()
    await shop.customers.replace(await shop.customers.read(sheet, "phone", ["Status"], country))
    for number in own + others:
        jid, rows = f"{number}@s.whatsapp.net", [{"Status": "ready"}] * (number in own)
        assert await shop.customers.rows_for(jid) == rows
        assert await shop.customers.rows_for("1@lid", tag_of(jid) + "\n") == rows
        assert await shop.customers.rows_for(f"{number}@lid", tag_of(f"{number}@lid")) == []
    assert "secret" not in await stored_text(database)
    await shop.customers.forget("442079460000@s.whatsapp.net")
    assert "late" not in await stored_text(database)


def test_the_commands(tmp_path):
    def run(*words, typed=None):
        return CliRunner().invoke(deskhand, ["whatsapp", *map(str, words)], input=typed)

    (file := tmp_path / "menu.csv").write_text("Item,Small,Large,Phone\nTea,2,3.50,+442079460000\nPie,4,,")
    assert "in doubt" in str(run("publish", file, "--yes").exception)
    assert run("publish", file, typed="2\nn\n").exit_code == 1
    assert run("catalog", "--json").output == "[]\n"
    assert run("publish", file, typed="2\ny\n").exit_code == 0
    expected = '[{"id": "p1", "name": "Tea", "price": "3.50"}, {"id": "p2", "name": "Pie", "price": null}]\n'
    assert run("catalog", "--json").output == expected
    assert run("unpublish", file).exit_code == 0
    assert run("catalog", "--json").output == "[]\n"
    options = ("--phone-column", "Phone", "--columns", "Item", "--yes")
    assert "+442079460000 Item: Tea" in run("customers", file, *options).output
    assert "must be a file" in str(run("customers", "http://127.0.0.1/a.csv", *options).exception)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("", "No row has"), ("+447911123456,ready\n\nPhone,Debt\n+447911123456,900", "named Status")],
)
async def test_a_sheet_with_no_rows_or_a_second_table_of_other_columns_is_refused(shop, rows, cause):
    with pytest.raises(Refusal, match=cause):
        await shop.customers.read(f"Phone,Status\n{rows}".encode(), "Phone", ["Status"])
