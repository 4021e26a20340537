"""What a column's header says that the column holds, in English, Spanish or Portuguese."""

import re
from enum import Enum, auto
from functools import lru_cache

from agent.store.words import folded
from gateway.shop.amounts import mark_in


class Role(Enum):
    PRIVATE = auto()
    """Costs, margins and suppliers."""
    FORMER_PRICE = auto()
    SALE_DATES = auto()
    SALE_PRICE = auto()
    PRICE = auto()
    OTHER_PRICE = auto()
    """A price with a condition, such as "wholesale price". Only the owner knows if it applies."""
    CURRENCY = auto()
    SHOWN = auto()
    ARCHIVED = auto()
    AVAILABLE = auto()
    CODE = auto()
    SECTION = auto()
    DESCRIPTION = auto()
    VARIANT = auto()
    MEASURE = auto()
    BRAND = auto()
    NAME = auto()
    UNKNOWN = auto()


_PRICE = r"(?:prices?|precios?|precos?|valor(?:es)?|pvp|prix|preis|prezzo|tarifa|mrp)"
_THING = (
    r"(?:items?|itens|products?|productos?|produtos?|articulos?|artigos?|services?|servicios?|servicos?"
    r"|dish(?:es)?|platos?|platillos?|pratos?|treatments?|tratamientos?|mercadoria|article|produit)"
)
_OF_THING = rf"(?:(?:de|del|do|da|of) )?{_THING}"
_USUAL = (
    r"(?:variant|unit|unitario|unit|each|regular|normal|retail|selling|list|lista|base|final|venta|venda"
    rf"|publico|al|de|do|del|en|em|in|{_THING})"
)
# The first pattern that matches the whole header wins.
_PATTERNS = {
    Role.PRIVATE: r".*\b(?:cost[eo]?s?|custos?|compras?|purchase|buy(?:ing)?|margin|margen|margem|markup"
    r"|profit|ganancia|lucro|utilidad|suppliers?|proveedor(?:es)?|fornecedor(?:es)?|intern[ao]l?)\b.*",
    Role.FORMER_PRICE: r".*\b(?:compare at|comparacion|comparacao)\b.*",
    Role.SALE_DATES: r"(?=.*\b(?:date|data|dia|fecha)\b)"
    r".*\b(?:sale|rebajado|promocional|promocao|oferta)\b.*",
    Role.SALE_PRICE: r"(?:online )?sale price|precio (?:rebajado|promocional|(?:de )?oferta)"
    r"|preco promocional",
    Role.PRICE: rf"(?:{_USUAL} )*{_PRICE}(?: {_USUAL})*",
    Role.OTHER_PRICE: rf".*\b{_PRICE}\b.*",
    Role.CURRENCY: r"currency(?: code)?|moneda|moeda|divisa",
    Role.SHOWN: r"published|publicado|visible|visivel|activ[eo]|ativo|status|estado|.*\bvisibili\w+.*",
    Role.ARCHIVED: r"archived|archivado|arquivado|hidden|oculto|discontinued",
    Role.AVAILABLE: r"availab\w+|disponi\w+|in stock|en stock|em estoque|en inventario",
    Role.CODE: r".*\b(?:id|sku|code|codigo|cod|ref|referencia|ean|gtin|barcode|token|handle|stock|estoque"
    r"|inventory|url|link|image|imagen|imagem|seo|number|no)\b.*",
    Role.SECTION: rf"(?:{_THING} )?(?:categor\w+|section|seccion|secao|rubro|group|grupo|familia|department)"
    r"(?: name)?",
    Role.DESCRIPTION: rf"(?:{_THING} )?(?:description|descripcion|descricao|detalle|details|body html"
    rf"|ingredient\w+)(?: {_OF_THING})?",
    Role.VARIANT: r"variation(?: name)?|variante?|variacao|option ?\d value|size|talle|talla|tamano|tamanho"
    r"|colou?r|cor|presentacion|apresentacao|embalagem|formato|porcion|porcao|portion",
    Role.MEASURE: r"(?:peso|weight|volume|volumen|duration|duracion|duracao|contenido)(?: \w+)?|units?|uom"
    r"|unidad(?:es?)?(?: de medida)?|un|und|unid|medida|per|pack|cantidad|quantidade|quantity|qty",
    Role.BRAND: r"brand|marca",
    Role.NAME: rf"(?:(?:menu )?{_THING} )?(?:name|nombre|nome|title|titulo)(?: {_OF_THING})?"
    rf"|(?:menu )?{_THING}(?: (?:a|de|y|e|and|or|o|ou) .*| {_THING})?",
}
_COMPILED = {role: re.compile(pattern) for role, pattern in _PATTERNS.items()}

PRICES = (Role.PRICE, Role.SALE_PRICE, Role.OTHER_PRICE)


def words_of(text: str) -> str:
    """In lower case, without accents or punctuation."""
    return " ".join(re.findall(r"[^\W_]+", folded(text)))


@lru_cache(maxsize=4096)
def role_of(header: str) -> Role:
    if not header or len(header) > 60:
        return Role.UNKNOWN
    mark = mark_in(header)
    words = words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header.replace(mark, " ") if mark else header))
    if mark and not words:
        return Role.OTHER_PRICE
    return next((role for role, pattern in _COMPILED.items() if pattern.fullmatch(words)), Role.UNKNOWN)
