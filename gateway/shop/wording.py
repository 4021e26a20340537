"""What the shop says to its owner."""

from agent.language import Language, Text
from agent.system.errors import DeskhandError
from gateway.shop import limits

_LIMITS = {
    "bytes": limits.MAX_BYTES // 10**6,
    "unpacked": limits.MAX_UNPACKED_BYTES // 10**6,
    "rows": limits.MAX_ROWS,
    "columns": limits.MAX_COLUMNS,
    "sheets": limits.MAX_SHEETS,
    "pages": limits.MAX_PAGES,
    "characters": limits.MAX_CHARACTERS,
    "passages": limits.MAX_PASSAGES,
    "pixels": limits.MAX_PIXELS // 10**6,
    "slow": limits.READER_SECONDS,
    "publications": limits.MAX_PUBLICATIONS,
}
_TEXTS = {
    "bytes": Text("The file is over the limit of {limit} MB."),
    "unpacked": Text("The file is over the limit of {limit} MB when unpacked (4 MB for a PDF's page)."),
    "rows": Text("The file is over the limit of {limit} rows."),
    "columns": Text("The file is over the limit of {limit} columns or a million cells."),
    "sheets": Text("The file is over the limit of {limit} sheets."),
    "pages": Text("The file is over the limit of {limit} pages."),
    "characters": Text("The file is over the limit of {limit} characters."),
    "passages": Text("The file is over the limit of {limit} sections."),
    "pixels": Text("The file is over the limit of {limit} megapixels."),
    "slow": Text("The file is over the limit of {limit} seconds to read."),
    "publications": Text("The file is over the limit of {limit} published files."),
    "empty": Text("The file is empty."),
    "damaged": Text("The file is damaged or has a password."),
    "format": Text("I cannot read this kind of file. Save it as CSV, XLSX, PDF, text, JPEG or PNG."),
    "not_table": Text("This must be a CSV or XLSX file."),
    "web_page": Text(
        "This is a web page. In Google Sheets, use File > Share > Publish to web, and choose CSV."
    ),
    "quote": Text("Row {row} opens a quotation mark that never closes."),
    "side_by_side": Text(
        "{sheet} has tables side by side with no headers. Make one table, with the headers Name and Price."
    ),
    "scaled": Text("The column {column} is in cents or thousands. Add a column Price with the full amounts."),
    "no_prices": Text(
        "I found no prices. The table needs a column Name and a column Price, with one amount in each cell."
    ),
    "only_ambiguous": Text(
        "No price is certain: amounts such as 1.500 can be read in two ways. Say which, or write 1500."
    ),
    "only_currency": Text(
        "The prices are in another currency than the setting whatsapp.currency. Change one of the two."
    ),
    "only_repeated": Text(
        "Every name is listed with several prices. Choose the columns that tell the rows apart."
    ),
    "only_split": Text(
        "The rows have more cells than the header. Put prices with a comma in quotes, or save as XLSX."
    ),
    "no_preview": Text("That preview is no longer current. Send the file again."),
    "unanswered": Text("A question needs your answer: {question}"),
    "no_choice": Text("That is not a choice."),
    "unknown": Text("{name} is not published."),
    "linked": Text("That price comes from a link. Change it in the sheet."),
    "bad_price": Text("{text} is not one clear amount in your currency. Write it like 1500 or 12.50."),
    "download": Text("The link could not be read ({cause})."),
    "download_cut": Text("The link gave a file that is cut off or damaged."),
    "download_slow": Text("The link did not give the whole file in {seconds} seconds."),
    "headers_changed": Text("Its headers have changed."),
    "new_question": Text("Some prices are now in doubt."),
    "new_doubt": Text("The price of {name} cannot be read."),
    "refresh_failed": Text(
        "⚠️ I could not refresh {name}, so I use its last good copy. {cause} Fix it, or publish it again."
    ),
    "no_column": Text("No single column is named {name}. The columns are: {columns}"),
    "no_country": Text("{name} is not a country code such as BR."),
    "no_numbers": Text("No row has a whole phone number. If they lack a country code, give the country."),
    "which_price": Text("Which column has the price that customers pay?"),
    "which_name": Text("Which column names the item?"),
    "which_detail": Text(
        "{name} is listed with different prices. Which column tells such rows apart? Customers will see it."
    ),
    "which_amount": Text("How much is {cell}? Prices written this way: {count}."),
    "which_currency": Text(
        "Some prices ({count}) are marked {marks}, but your currency is {currency}. What should I do?"
    ),
    "thousands": Text("{amount} (thousands)"),
    "decimals": Text("{amount} (decimals)"),
    "own_currency": Text("They are in {currency}"),
    "leave_prices": Text("Leave them without a price"),
    "leave_table": Text("None: leave this table out"),
    "each_column": Text("Each of: {columns}"),
    "together": Text("Together: {columns}"),
}


def say(key: str, language: Language, /, **values: object) -> str:
    if key in _LIMITS:
        values["limit"] = f"{_LIMITS[key]:,}".replace(",", "," if language == "en" else " ")
    return _TEXTS[key](language, **values)


class Refusal(DeskhandError):
    """Its message is in English. `said` gives it in the owner's language."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(say(key, "en", **values))
        self.key, self._values = key, values

    def said(self, language: Language) -> str:
        return say(self.key, language, **self._values)
