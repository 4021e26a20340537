"""`deskhand whatsapp publish`, `unpublish`, `catalog`, `price` and `customers`. They need no daemon."""

import json
import re
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from agent.language import Sentence, translate
from agent.system.errors import DeskhandError
from gateway.cli.local import open_settings, with_database
from gateway.client.terminal import one_line, printable

if TYPE_CHECKING:
    from agent.store.database import Database
    from gateway.shop.records import PreviewQuestion
    from gateway.shop.service import Shop

Result = TypeVar("Result")

_LINK = re.compile(r"https?://", re.IGNORECASE)


def _with_shop(work: Callable[["Shop"], Awaitable[Result]]) -> Result:
    from agent.system.clock import Clock
    from gateway.shop.service import Shop

    async def run(database: "Database") -> Result:
        shop = Shop(database, Clock(), open_settings())
        await shop.migrate()
        return await work(shop)

    return with_database(run)


@click.command()
@click.argument("source", metavar="FILE_OR_URL")
@click.option("--name", default="", help="What to call it. The default is the file's name.")
@click.option("--yes", is_flag=True, help="Ask nothing. It fails if a column is in doubt.")
def publish(source: str, name: str, yes: bool) -> None:
    """Publish a price list, a link to one, a document or a photo. Any contact may be told what is in it."""
    from gateway.shop.files import read_upload
    from gateway.shop.previews import describe
    from gateway.shop.service import Shop

    if _LINK.match(source):
        preview = _with_shop(lambda shop: shop.prepare_link(source, name))
    else:
        preview = _with_shop(lambda shop: shop.prepare(source, read_upload(Path(source)), name))
    try:
        while preview.question:
            choice = _choice(preview.question, yes)
            preview = _with_shop(partial(Shop.answer, preview_id=preview.id, choice=choice))
        settings = open_settings()()
        click.echo(printable(describe(preview, settings.whatsapp.currency, settings.user.language)))
        if not yes:
            click.confirm(translate(settings.user.language, "Publish it?"), abort=True)
        _with_shop(lambda shop: shop.confirm(preview.id))
    except BaseException:
        _with_shop(lambda shop: shop.cancel(preview.id))
        raise
    click.echo(printable(translate(settings.user.language, "Published {name}.", name=preview.content.name)))


def _choice(question: "PreviewQuestion", yes: bool) -> int:
    if yes and question.safe_choice is not None:
        return question.safe_choice
    click.echo(printable(question.text))
    for number, choice in enumerate(question.choices, 1):
        click.echo(f"  {number}. {printable(choice.label)}")
    if yes:
        raise DeskhandError(
            Sentence("A column is in doubt, so nothing was published. Run it without --yes to answer.")
        )
    prompt = translate(open_settings()().user.language, "Your choice")
    return int(click.prompt(prompt, type=click.IntRange(1, len(question.choices)))) - 1


@click.command()
@click.argument("name", required=False)
def unpublish(name: str | None) -> None:
    """Stop using what was published as NAME. With no NAME, list what is published."""

    async def work(shop: "Shop") -> None:
        from gateway.shop.links import name_for

        published = await shop.publications()
        if name:
            known = name in [each.name for each in published]
            await shop.unpublish(name if known else name_for(name) if _LINK.match(name) else Path(name).name)
            click.echo("Unpublished.")
            return
        for each in published:
            click.echo(printable(f"{each.name}  ({each.kind})  {each.failure or ''}".strip()))
        click.echo("Give one of these names to unpublish it." if published else "Nothing is published.")

    _with_shop(work)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print [{id, name, price}].")
def catalog(as_json: bool) -> None:
    """List the published items and their prices."""
    items = _with_shop(lambda shop: shop.catalog()).items.values()
    rows = [{"id": i.id, "name": i.name, "price": None if i.price is None else f"{i.price:f}"} for i in items]
    if as_json:
        click.echo(json.dumps(rows))
        return
    for row in rows:
        click.echo(f"{row['id']:<7} {row['price'] or '-':>12}  {one_line(row['name'] or '', 120)}")
    if not rows:
        click.echo("No price list is published.")


@click.command()
@click.argument("item_id", metavar="ID")
@click.argument("amount")
def price(item_id: str, amount: str) -> None:
    """Change one item's price, until its list is published again."""
    item = _with_shop(lambda shop: shop.set_price(item_id, amount))
    click.echo(f"{printable(item.name)}: {item.price}")


@click.command()
@click.argument("file", required=False)
@click.option("--phone-column", metavar="NAME", help="The header of the phone numbers.")
@click.option("--columns", metavar="A,B", default="", help="What a customer may be told of their own rows.")
@click.option("--country", metavar="BR", default="", help="The country of numbers written without one.")
@click.option("--remove", is_flag=True, help="Remove the sheet.")
@click.option("--yes", is_flag=True, help="Do not ask.")
def customers(
    file: str | None, phone_column: str | None, columns: str, country: str, remove: bool, yes: bool
) -> None:
    """Load a private CSV or XLSX FILE, from which each customer is told only their own rows."""
    from gateway.shop.files import read_upload

    if remove and not file:
        _with_shop(lambda shop: shop.customers.replace(None))
        click.echo("The customers' sheet is removed.")
        return
    chosen = [name.strip() for name in columns.split(",") if name.strip()]
    if remove or not file or not phone_column or not chosen:
        raise click.UsageError("Give FILE, --phone-column and --columns, or only --remove.")
    if _LINK.match(file):
        raise DeskhandError("The customers' sheet must be a file: anyone can open a published link.")
    data = read_upload(Path(file))
    sheet = _with_shop(lambda shop: shop.customers.read(data, phone_column, chosen, country))
    click.echo(f"Rows: {len(sheet.rows)}. Each customer can be told only their own, such as:")
    for number, cells in sheet.rows[:3]:
        click.echo(one_line(f"+{number} " + "; ".join(f"{k}: {v}" for k, v in cells.items()), 200))
    if sheet.unusable:
        rows = one_line(", ".join(sheet.unusable), 200)
        click.echo(f"Left out, with no whole phone number ({len(sheet.unusable)}): rows {rows}")
    if not yes:
        click.confirm("Use it in place of any earlier sheet?", abort=True)
    _with_shop(lambda shop: shop.customers.replace(sheet))
    click.echo("Saved.")


COMMANDS = (publish, unpublish, catalog, price, customers)
