"""A model's Markdown as a tree, from which the page builds nodes. No HTML is made anywhere."""

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

MAX_MARKDOWN_CHARS = 100_000

Node = str | list[Any]
"""Text, or [tag, attributes, *children]."""


def tree_of(text: str) -> list[Node]:
    from markdown_it.tree import SyntaxTreeNode

    plain: list[Node] = [["p", {"class": "literal"}, text]]
    if len(text) > MAX_MARKDOWN_CHARS:
        return plain
    try:
        return _children(SyntaxTreeNode(_parser().parse(text)))
    except RecursionError:  # This happens when emphasis is nested hundreds of levels deep.
        return plain


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # The browser would fetch an image unasked, and its address can carry whatever the model knows.
    return MarkdownIt("js-default").disable("image")


def _children(node: "SyntaxTreeNode") -> list[Node]:
    return [each for child in node.children for each in _nodes(child)]


def _nodes(node: "SyntaxTreeNode") -> list[Node]:
    match node.type:
        case "text":
            return [node.content]
        case "softbreak" | "hardbreak":
            return [["br", {}]]
        case "code_inline":
            return [["code", {}, node.content]]
        case "fence" | "code_block":
            return [["pre", {}, node.content]]
        case "link" if (
            (href := str(node.attrs["href"])).lower().startswith(("https://", "http://", "mailto:"))
        ):
            attributes = {"href": href, "title": href, "target": "_blank", "rel": "noopener noreferrer"}
            return [["a", attributes, *_children(node)]]
        case _ if node.hidden or node.type in ("inline", "link"):
            return _children(node)
    return [[node.tag, {"start": node.attrs["start"]} if "start" in node.attrs else {}, *_children(node)]]
