"""A program that reads a page's address and HTML on standard input, and prints its text.

It runs apart because a few kilobytes of tables can keep the extractor busy for minutes, and a thread cannot
be stopped. The daemon is spared the extractor's memory too.
"""

import logging
import signal
import sys
from contextlib import suppress
from typing import Any, NoReturn
from urllib.parse import urljoin

import trafilatura

_ARTICLE_CPU_SECONDS = 3
_MAX_OTHER_LINKS = 100
_LABEL_CHARS = 100
_OUTSIDE_MENUS = "//a[@href][not(ancestor::nav or ancestor::footer or ancestor::*[@role='navigation'])]"


class _TooSlow(BaseException):
    """Not an Exception, which the extractor would catch."""


def _give_up(*_: object) -> NoReturn:
    raise _TooSlow


def page_text(html: str | bytes, url: str) -> str:
    """The article or, where none is found in time, all of the text."""
    # A bare fragment is a page to a browser, but not to the extractor.
    tree = trafilatura.load_html(b"<html>" + html if isinstance(html, bytes) else "<html>" + html)
    if tree is None:
        return "(empty)"
    title = " ".join((tree.findtext(".//title") or "").split())
    links = _links(tree, url)
    everything = trafilatura.html2txt(tree)
    signal.signal(signal.SIGPROF, _give_up)
    try:
        signal.setitimer(signal.ITIMER_PROF, _ARTICLE_CPU_SECONDS)
        text = trafilatura.extract(tree, url, output_format="markdown", include_links=True, favor_recall=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
    except _TooSlow:
        text = None
    text = text or everything or "(No text. It may need scripts: try browser_open.)"
    return f"{title}\n\n{text}\n\n{_other_links(links, text)}".strip()


def _links(tree: Any, url: str) -> dict[str, str]:
    """The label of each address that the page links to, apart from its menus."""
    links: dict[str, str] = {}
    bases = tree.xpath("//base/@href")
    for link in tree.xpath(_OUTSIDE_MENUS):
        target = link.get("href").strip()
        label = " ".join((link.text_content().strip() or " ".join(link.xpath(".//@alt | @title"))).split())
        with suppress(ValueError):
            address = urljoin(urljoin(url, bases[0]) if bases else url, target)
            if target[:1] not in "#" and address.lower().startswith(("http:", "https:", "mailto:", "tel:")):
                links[address] = links.get(address) or label[:_LABEL_CHARS]
    return links


def _other_links(links: dict[str, str], text: str) -> str:
    """The extractor drops lists of links, and the addresses on a short page."""
    lines = [f"[{label}]({address})" for address, label in links.items() if f"({address})" not in text]
    if len(lines) > _MAX_OTHER_LINKS:
        lines[_MAX_OTHER_LINKS:] = [f"({len(lines) - _MAX_OTHER_LINKS} more were left out.)"]
    return "\n".join(["Other links:", *lines]) if lines else ""


if __name__ == "__main__":
    logging.disable()
    address, charset = (sys.stdin.buffer.readline().decode().strip() for _ in range(2))
    body = sys.stdin.buffer.read()
    # Without a charset from the server, the extractor finds the page's own.
    sys.stdout.buffer.write(
        page_text(body.decode(charset) if charset else body, address).encode(errors="replace")
    )
