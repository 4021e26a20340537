"""What the shop says to its owner."""

from agent.errors import DeskhandError
from agent.language import Language, Phrase
from gateway.shop import limits


def _over(limit: int, en: str, es: str, pt: str) -> Phrase:
    spaced = f"{limit:,}".replace(",", " ")
    return Phrase(
        f"The file is over the limit of {limit:,} {en}.",
        f"El archivo supera el límite de {spaced} {es}.",
        f"O arquivo passa do limite de {spaced} {pt}.",
    )


_PHRASES = {
    "bytes": _over(limits.MAX_BYTES // 10**6, "MB", "MB", "MB"),
    "unpacked": _over(
        limits.MAX_UNPACKED_BYTES // 10**6,
        "MB when unpacked (4 MB for a PDF's page)",
        "MB al descomprimirse (4 MB por página de PDF)",
        "MB ao descompactar (4 MB por página de PDF)",
    ),
    "rows": _over(limits.MAX_ROWS, "rows", "filas", "linhas"),
    "columns": _over(
        limits.MAX_COLUMNS,
        "columns or a million cells",
        "columnas o un millón de celdas",
        "colunas ou um milhão de células",
    ),
    "sheets": _over(limits.MAX_SHEETS, "sheets", "hojas", "abas"),
    "pages": _over(limits.MAX_PAGES, "pages", "páginas", "páginas"),
    "characters": _over(limits.MAX_CHARACTERS, "characters", "caracteres", "caracteres"),
    "pixels": _over(limits.MAX_PIXELS // 10**6, "megapixels", "megapíxeles", "megapixels"),
    "slow": _over(limits.READER_SECONDS, "seconds to read", "segundos de lectura", "segundos de leitura"),
    "publications": _over(limits.MAX_PUBLICATIONS, "published files", "publicaciones", "publicações"),
    "empty": Phrase("The file is empty.", "El archivo está vacío.", "O arquivo está vazio."),
    "damaged": Phrase(
        "The file is damaged or has a password.",
        "El archivo está dañado o tiene contraseña.",
        "O arquivo está danificado ou tem senha.",
    ),
    "format": Phrase(
        "I cannot read this kind of file. Save it as CSV, XLSX, PDF, text, JPEG or PNG.",
        "No puedo leer este tipo de archivo. Guárdalo como CSV, XLSX, PDF, texto, JPEG o PNG.",
        "Não consigo ler este tipo de arquivo. Salve como CSV, XLSX, PDF, texto, JPEG ou PNG.",
    ),
    "not_table": Phrase(
        "This must be a CSV or XLSX file.", "Debe ser un archivo CSV o XLSX.", "Deve ser um CSV ou XLSX."
    ),
    "web_page": Phrase(
        "This is a web page. In Google Sheets, use File > Share > Publish to web, and choose CSV.",
        "Esto es una página web. En Google Sheets, usa Archivo > Compartir > Publicar en la Web, como CSV.",
        "Isto é uma página web. No Google Sheets, use Arquivo > Compartilhar > Publicar na Web, como CSV.",
    ),
    "quote": Phrase(
        "Row {row} opens a quotation mark that never closes.",
        "La fila {row} abre unas comillas que no se cierran.",
        "A linha {row} abre aspas que não se fecham.",
    ),
    "side_by_side": Phrase(
        "{sheet} has tables side by side with no headers. Make one table, with the headers Name and Price.",
        "{sheet} tiene tablas contiguas sin encabezados. Haz una sola, con los encabezados Nombre y Precio.",
        "{sheet} tem tabelas lado a lado sem cabeçalho. Faça uma só, com os cabeçalhos Nome e Preço.",
    ),
    "scaled": Phrase(
        "The column {column} is in cents or thousands. Add a column Price with the full amounts.",
        "La columna {column} está en centavos o miles. Añade una columna Precio con los importes completos.",
        "A coluna {column} está em centavos ou milhares. Crie uma coluna Preço com os valores completos.",
    ),
    "no_prices": Phrase(
        "I found no prices. The table needs a column Name and a column Price, with one amount in each cell.",
        "No encontré precios. La tabla necesita las columnas Nombre y Precio, con un importe por celda.",
        "Não encontrei preços. A tabela precisa das colunas Nome e Preço, com um valor em cada célula.",
    ),
    "only_ambiguous": Phrase(
        "No price is certain: amounts such as 1.500 can be read in two ways. Say which, or write 1500.",
        "Ningún precio es seguro: importes como 1.500 se leen de dos formas. Indica cuál, o escribe 1500.",
        "Nenhum preço é certo: valores como 1.500 têm duas leituras. Diga qual vale, ou escreva 1500.",
    ),
    "only_currency": Phrase(
        "The prices are in another currency than the setting whatsapp.currency. Change one of the two.",
        "Los precios están en una moneda distinta del ajuste whatsapp.currency. Cambia uno de los dos.",
        "Os preços estão em moeda diferente do ajuste whatsapp.currency. Mude um dos dois.",
    ),
    "only_repeated": Phrase(
        "Every name is listed with several prices. Choose the columns that tell the rows apart.",
        "Cada nombre aparece con varios precios. Elige las columnas que distinguen las filas.",
        "Cada nome aparece com vários preços. Escolha as colunas que distinguem as linhas.",
    ),
    "only_split": Phrase(
        "The rows have more cells than the header. Put prices with a comma in quotes, or save as XLSX.",
        "Las filas tienen más celdas que el encabezado. Pon los precios entre comillas o guarda como XLSX.",
        "As linhas têm mais células que o cabeçalho. Ponha os preços entre aspas ou salve como XLSX.",
    ),
    "no_preview": Phrase(
        "That preview is no longer current. Send the file again.",
        "Esa vista previa ya no está vigente. Envía el archivo de nuevo.",
        "Essa prévia não vale mais. Envie o arquivo de novo.",
    ),
    "unanswered": Phrase(
        "A question needs your answer: {question}",
        "Hay una pregunta por responder: {question}",
        "Há uma pergunta a responder: {question}",
    ),
    "no_choice": Phrase("That is not a choice.", "Esa no es una opción.", "Essa não é uma opção."),
    "unknown": Phrase("{name} is not published.", "{name} no está publicado.", "{name} não está publicado."),
    "linked": Phrase(
        "That price comes from a link. Change it in the sheet.",
        "Ese precio viene de un enlace. Cámbialo en la hoja.",
        "Esse preço vem de um link. Mude na planilha.",
    ),
    "bad_price": Phrase(
        "{text} is not one clear amount in your currency. Write it like 1500 or 12.50.",
        "{text} no es un importe claro en tu moneda. Escríbelo como 1500 o 12,50.",
        "{text} não é um valor claro na sua moeda. Escreva como 1500 ou 12,50.",
    ),
    "download": Phrase(
        "The link could not be read ({cause}).",
        "No se pudo leer el enlace ({cause}).",
        "Não foi possível ler o link ({cause}).",
    ),
    "headers_changed": Phrase(
        "Its headers have changed.", "Sus encabezados han cambiado.", "Os cabeçalhos mudaram."
    ),
    "new_question": Phrase(
        "Some prices are now in doubt.", "Ahora hay precios dudosos.", "Agora há preços duvidosos."
    ),
    "new_doubt": Phrase(
        "The price of {name} cannot be read.",
        "No se puede leer el precio de {name}.",
        "Não dá para ler o preço de {name}.",
    ),
    "refresh_failed": Phrase(
        "⚠️ I could not refresh {name}, so I use its last good copy. {cause} Fix it, or publish it again.",
        "⚠️ No pude actualizar {name} y uso su última copia buena. {cause} Corrígelo o publícalo de nuevo.",
        "⚠️ Não consegui atualizar {name} e sigo com a última cópia boa. {cause} Corrija ou publique de novo.",
    ),
    "no_column": Phrase(
        "No single column is named {name}. The columns are: {columns}",
        "No hay una única columna llamada {name}. Las columnas son: {columns}",
        "Não há uma única coluna chamada {name}. As colunas são: {columns}",
    ),
    "no_country": Phrase(
        "{name} is not a country code such as BR.",
        "{name} no es un código de país como MX.",
        "{name} não é um código de país como BR.",
    ),
    "no_numbers": Phrase(
        "No row has a whole phone number. If they lack a country code, give the country.",
        "Ninguna fila tiene un teléfono completo. Si les falta el código de país, indica el país.",
        "Nenhuma linha tem um telefone completo. Se falta o código do país, informe o país.",
    ),
    "which_price": Phrase(
        "Which column has the price that customers pay?",
        "¿Qué columna tiene el precio que pagan los clientes?",
        "Qual coluna tem o preço que os clientes pagam?",
    ),
    "which_name": Phrase(
        "Which column names the item?", "¿Qué columna nombra el artículo?", "Qual coluna dá nome ao item?"
    ),
    "which_detail": Phrase(
        "{name} is listed with different prices. Which column tells such rows apart? Customers will see it.",
        "{name} aparece con precios distintos. ¿Qué columna distingue esas filas? Los clientes la verán.",
        "{name} aparece com preços diferentes. Qual coluna distingue essas linhas? Os clientes a verão.",
    ),
    "which_amount": Phrase(
        "How much is {cell}? Prices written this way: {count}.",
        "¿Cuánto es {cell}? Precios escritos así: {count}.",
        "Quanto é {cell}? Preços escritos assim: {count}.",
    ),
    "which_currency": Phrase(
        "Some prices ({count}) are marked {marks}, but your currency is {currency}. What should I do?",
        "Hay precios ({count}) marcados con {marks}, pero tu moneda es {currency}. ¿Qué hago?",
        "Há preços ({count}) marcados com {marks}, mas sua moeda é {currency}. O que eu faço?",
    ),
    "thousands": Phrase("{amount} (thousands)", "{amount} (miles)", "{amount} (milhares)"),
    "decimals": Phrase("{amount} (decimals)", "{amount} (decimales)", "{amount} (decimais)"),
    "own_currency": Phrase("They are in {currency}", "Están en {currency}", "Estão em {currency}"),
    "leave_prices": Phrase("Leave them without a price", "Dejarlos sin precio", "Deixar sem preço"),
    "leave_table": Phrase(
        "None: leave this table out", "Ninguna: omitir la tabla", "Nenhuma: omitir a tabela"
    ),
    "each_column": Phrase("Each of: {columns}", "Cada una de: {columns}", "Cada uma de: {columns}"),
    "together": Phrase("Together: {columns}", "Juntas: {columns}", "Juntas: {columns}"),
}


def say(key: str, language: Language, /, **values: object) -> str:
    return _PHRASES[key](language, **values)


class Refusal(DeskhandError):
    """Its message is in English. `said` gives it in the owner's language."""

    def __init__(self, key: str, /, **values: object) -> None:
        super().__init__(say(key, "en", **values))
        self.key, self._values = key, values

    def said(self, language: Language) -> str:
        return say(self.key, language, **self._values)
