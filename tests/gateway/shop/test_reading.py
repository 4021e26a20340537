import csv
import io
import os
import re
import zipfile
import zlib
from decimal import Decimal
from pathlib import Path

import pytest

from gateway.shop import files, limits
from gateway.shop.headers import words_of
from gateway.shop.reading import read_prices
from gateway.shop.tables import tables_in
from gateway.shop.wording import Refusal


def read(data, *labels, currency=""):
    """Answers each question with the choice whose label starts so."""
    data = data.encode() if isinstance(data, str) else data
    sheets, answers = files.sheets_of(files.format_of("list", data), data), {}
    for label in labels:
        question = read_prices(sheets, answers, currency).question
        answers[question.key] = next(each.value for each in question.choices if each.label.startswith(label))
    return read_prices(sheets, answers, currency)


def prices(*arguments, **options):
    reading = read(*arguments, **options)
    assert not reading.question
    return {item.name: item.reason or f"{item.price.normalize():f}" for item in reading.items}


def workbook(rows, change=lambda sheet: None):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(file)
    return file.getvalue()


def pdf(content, pages=1):
    import pypdf
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def names(**values):
        return DictionaryObject({NameObject(f"/{k}"): v for k, v in values.items()})

    writer, stream, file = pypdf.PdfWriter(), StreamObject(), io.BytesIO()
    stream.set_data(zlib.compress(content))
    stream[NameObject("/Filter")] = NameObject("/FlateDecode")
    font = names(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for _ in range(pages):
        page = writer.add_blank_page(200, 200)
        page.update(names(Contents=writer._add_object(stream), Resources=names(Font=names(F=font))))
    writer.write(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *[(each, "1300.5") for each in ("1300.5", "$ 1.300,50", "1,300.50 USD", "1 300,50 €", "1'300.50")],
        *[(each, "12") for each in ("R$12", "12,-", "'12", "Rs. 12", "$12 MXN", "12 reais")],
        *[(each, "not_amount") for each in ("2 x $5", "10-15", "12 mil", "-5", "(5)", "50%", "2 L", "1e3")],
        *[(each, "not_amount") for each in ("from 20", "5/kg", "1,23,4", "12 50", "2027-01-02", "5+")],
        ("0.500", "0.5"),
        ("1.200.000", "1200000"),
        ("0", "zero"),
        ("", "empty"),
    ],
)
def test_a_cell_is_one_amount_or_no_price(cell, expected):
    assert prices(f"Name;Price\nTea;{cell}\nCake;7")["Tea"] == expected


def test_an_amount_with_two_readings_is_asked_about_unless_its_column_proves_one():
    table = "Name;Price\nTea;1.500\nCake;7"
    assert read(table).question.safe_choice is not None
    assert [prices(table, each)["Tea"] for each in ("1500", "1.5", "Leave")] == ["1500", "1.5", "ambiguous"]
    assert prices(table + ",50")["Tea"] == prices(table, currency="CLP")["Tea"] == "1500"
    assert read(table + ".50").question


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ("Menu, May\n\nProduto;Custo;Preço\nPão;1,10;3,50".encode("cp1252"), {"Pão": "3.5"}),
        ("Name\tPrice\nPão\t3.50".encode("utf-16"), {"Pão": "3.5"}),
        ("sep=;\nName;Price\nTea;2\nTotal;2", {"Tea": "2"}),
        ("Name,Price\nTea,3,50\nCake,7", {"Tea": "split", "Cake": "7"}),
        ("Name,Price,Stock\nTea,3,50,\nCake,7,2", {"Tea": "split", "Cake": "7"}),
        ("Item,Price,,Item,Price\nTea,2,,Cake,7", {"Tea": "2", "Cake": "7"}),
        ("Item,Price,Cost\nTea,2,1\nItem,Cost,Price\nCake,3,7", {"Tea": "2", "Cake": "7"}),
        ("Item,Size,Price\nTea,S,2\n,L,3", {"Tea / S": "2", "Tea / L": "3"}),
        ("Item,Price\nHOT\nTea,2\nICED\nTea,3", {"Tea / HOT": "2", "Tea / ICED": "3"}),
        (
            "Item,Price\nHot\nTea,2\nIced\nTea,3",
            {"Hot": "empty", "Tea / Hot": "2", "Iced": "empty", "Tea / Iced": "3"},
        ),
        ("Handle,Title,Size,Price\nt,Tea,S,2\n\nt,,L,3\n\nu,,M,4", {"Tea / S": "2", "Tea / L": "3"}),
        ("Item,Price\nTea,2\nTea,3\nCake,7\nCake,7", {"Tea": "repeated", "Cake": "7"}),
        (
            "Name,Sale price,Regular price\nTea,2,3\nCake,,7\nPie,9,8",
            {"Tea": "2", "Cake": "7", "Pie": "sale"},
        ),
    ],
)
def test_tables_as_people_make_them(table, expected):
    assert prices(table) == expected


@pytest.mark.parametrize(
    "table",
    [
        "Item,Cost\nTea,1",
        "Item,Price,Wholesale price\nTea,2,1",
        "Item,Small,Large\nTea,2,3",
        "Tea,2\nCake,7",
        "Product,Name,Price\nTea,Ana,2",
    ],
)
def test_a_doubtful_column_must_be_answered(table):
    reading = read(table)
    assert not reading.items
    assert reading.question.safe_choice is None


def test_a_column_for_each_size():
    assert prices("Item,Small,Large\nTea,2,3", "Each") == {"Tea / Small": "2", "Tea / Large": "3"}


def test_another_currency_is_a_question():
    table = "Item,Price\nTea,€2\nCake,$7"
    assert prices(table, "Leave", currency="MXN") == {"Tea": "currency", "Cake": "7"}
    assert prices(table, "They are", currency="MXN") == {"Tea": "2", "Cake": "7"}
    assert read("Item,Price (USD)\nTea,$2", currency="MXN").question


def test_a_workbook_is_read_as_it_is_shown():
    def change(sheet):
        sheet["B2"].number_format = '"R$" #,##0.00'
        sheet["B4"].number_format = "0%"
        sheet.row_dimensions[5].hidden = True

    data = workbook([["Item", "Price"], ["Tea", 21.989], ["Gas", 1.799], ["Tip", 0.1], ["Old", 3]], change)
    assert prices(data, currency="BRL") == {"Tea": "21.99", "Gas": "1.799", "Tip": "not_amount"}


def unpacks_large():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/workbook.xml", bytes(limits.MAX_UNPACKED_BYTES + 1))
    return file.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: b"x" * (limits.MAX_BYTES + 1), "bytes"),
        (lambda: b"a,1\n" * (limits.MAX_ROWS + 5), "rows"),
        (lambda: b"a," * 300, "columns"),
        (lambda: b'Item,Price\n"Tea,2\nCake,7', "quote"),
        (unpacks_large, "unpacked"),
        (lambda: workbook([["Item"]], lambda sheet: sheet.cell(2**20, 2**14, 1)), "rows"),
        (lambda: pdf(b" " * (limits.MAX_PAGE_BYTES + 1)), "unpacked"),
        (lambda: pdf(b" ", limits.MAX_PAGES + 1), "pages"),
        (lambda: b"%PDF-1.4 and no more", "damaged"),
    ],
)
@pytest.mark.slow
def test_what_is_past_a_limit_or_broken_is_refused(make, cause):
    data = make()
    with pytest.raises(Refusal) as refusal:
        files.pages_of("pdf", data) if data.startswith(b"%PDF") else read(data)
    assert refusal.value.key == cause


def test_a_document_of_countless_headings_is_refused():
    with pytest.raises(Refusal, match="20,000 sections"):
        files.passages_of("# a\nb\n" * 300_000)


def test_one_wide_row_does_not_widen_the_sheets_other_tables():
    sheet = files.Sheet(
        "", [["Name", "Price", *[""] * 197, "x"], ["Tea", "2"], ["Name", "Price"], ["Bun", "3"]]
    )
    assert [len(table.headers) for table in tables_in(sheet)] == [200, 2]


def test_a_long_unit_is_not_copied_into_every_cell():
    def with_unit(sheet):
        sheet["A1"].number_format = f'0"{"u" * 5000}"'

    [sheet] = files.sheets_of("xlsx", workbook([[2]], with_unit))
    assert len(sheet.rows[0][0]) < 50


def test_entities_in_names_become_their_characters():
    assert prices("Name,Price\nFish &amp; chips,5\nTea&notes,2") == {"Fish & chips": "5", "Tea&notes": "2"}


def test_a_pdf_gives_its_text():
    (page,) = files.pages_of("pdf", pdf(b"BT /F 12 Tf 10 100 Td (Tea 2.50) Tj ET"))
    assert files.passages_of(page) == ["Tea 2.50"]


ANSWERS = {
    "es-titles-mixed-marks.csv": ("2650", "1400"),
    "es-ten-price-columns.csv": ("Each", "LOTE"),
    "pt-semicolon-decimal-comma.csv": ("Together",),
}


@pytest.fixture
def real_lists():
    folder = Path(os.environ.get("DESKHAND_PRICE_LISTS", ""))
    if not (folder / "EXPECTED.tsv").is_file():
        pytest.skip("DESKHAND_PRICE_LISTS does not name a folder of real price lists")
    return folder


@pytest.mark.slow
def test_real_price_lists_read_as_labelled(real_lists):
    with (real_lists / "EXPECTED.tsv").open(encoding="utf-8") as file:
        labels = [row for row in csv.DictReader(file, delimiter="\t") if not row["file"].endswith(".pdf")]
    for name in {row["file"] for row in labels}:
        data = (real_lists / name).read_bytes()
        if name == "es-kiosk-many-sheets.xlsx":
            with pytest.raises(Refusal, match="Make one table"):
                read(data)
            continue
        items = read(data, *ANSWERS.get(name, ())).items
        for row in (each for each in labels if each["file"] == name):
            # The label's words in order; our name may also have the headers of bare numbers.
            words = re.compile(r"\b" + r"\b.*\b".join(words_of(row["item"]).split()) + r"\b")
            found = sorted((i for i in items if words.search(words_of(i.name))), key=lambda i: len(i.name))
            if row["price"] == "HIDDEN":
                assert row["item"] not in [item.name for item in items]
            elif row["price"] == "NONE":
                assert not found or found[0].price is None, row
            else:
                assert (found[0].price, found[0].is_available) == (Decimal(row["price"]), True), row
