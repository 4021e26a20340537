"""A model's Markdown, rewritten in WhatsApp's own marks."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

_HEADING = re.compile(r" {0,3}#{1,6} +(\S.*)")
_BULLET = re.compile(r"^( *)(?:\*|\+(?! +\d)) +(?=\S)")
_MAY_BE_MARKED = re.compile(r"\*\*|__|~~|\]\(|``|<\S+>")
# Marks that touch these belong to an address or a name, as in pkg/__init__.py or 2**3**4.
_NAME_BEFORE = re.compile(r"[A-Za-z0-9/=@\\]$|\w[.?#&-]$")
_NAME_AFTER = re.compile(r"[/@]|\.\w|\(\)")
_SCHEME = re.compile(r"^(?:https?://|mailto:|tel:)")
_MARKS = {"strong": "*", "s": "~"}


def in_whatsapp_marks(text: str) -> str:
    """`**a**` becomes `*a*`, and `[a](b)` becomes `a (b)`. What WhatsApp understands already is kept."""
    lines, in_fence = [], False
    for line in text.split("\n"):
        is_fence = line.count("```") % 2 == 1
        lines.append(line if in_fence or "```" in line else _line(line))
        in_fence ^= is_fence
    return "\n".join(lines)


def _line(line: str) -> str:
    if heading := _HEADING.fullmatch(line):
        words = _inline(heading[1].rstrip().removesuffix(f" {line.split()[0]}"))
        return words if "*" in words else f"*{words}*"
    return _inline(_BULLET.sub(r"\1- ", line))


def _inline(text: str) -> str:
    if not _MAY_BE_MARKED.search(text):
        return text
    from markdown_it.tree import SyntaxTreeNode

    return _inside(SyntaxTreeNode(_parser().parseInline(text)).children[0])


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class KeepsAddresses(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url

    return KeepsAddresses("zero").enable(
        ["emphasis", "strikethrough", "backticks", "link", "image", "autolink"]
    )


def _inside(node: "SyntaxTreeNode") -> str:
    parts = [""]
    for index, child in enumerate(node.children):
        after = "".join(each.content for each in node.children[index + 1 : index + 2] if each.type == "text")
        is_in_name = _NAME_BEFORE.search(parts[-1][-2:]) or _NAME_AFTER.match(after)
        parts.append(_written(child, bool(is_in_name)))
    return "".join(parts)


def _written(node: "SyntaxTreeNode", is_in_name: bool) -> str:
    if node.type == "text":
        return node.content
    if node.type == "code_inline":
        return f"`{node.content}`"
    words = _inside(node)
    if node.type in ("link", "image"):
        address = str(node.attrs.get("href") or node.attrs.get("src") or "")
        shown = address if address.startswith("http") else _SCHEME.sub("", address)
        is_same = _SCHEME.sub("", words).rstrip("/") in ("", _SCHEME.sub("", address).rstrip("/"))
        return shown if is_same else f"{words} ({shown})" if shown else words
    if is_in_name:
        return f"{node.markup}{words}{node.markup}"
    # A single star is WhatsApp's bold, so beside real bold it has to become WhatsApp's italic.
    meets_bold = any(each and each.type == "strong" for each in (node.parent, *node.children))
    mark = _MARKS.get(node.type) or ("_" if meets_bold else node.markup)
    return f"{mark}{words}{mark}"
