"""A program that reads a page's address and HTML on standard input, and prints its text.

It runs apart because a few kilobytes of tables can keep the extractor busy for minutes, and a thread cannot
be stopped. The daemon is spared the extractor's memory too.
"""

import logging
import signal
import sys
from typing import NoReturn

import trafilatura

_ARTICLE_CPU_SECONDS = 3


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
    everything = trafilatura.html2txt(tree)
    signal.signal(signal.SIGPROF, _give_up)
    try:
        signal.setitimer(signal.ITIMER_PROF, _ARTICLE_CPU_SECONDS)
        text = trafilatura.extract(tree, url, output_format="markdown", include_links=True, favor_recall=True)
        signal.setitimer(signal.ITIMER_PROF, 0)
    except _TooSlow:
        text = None
    return f"{title}\n\n{text or everything or '(No text. It may need scripts: try browser_open.)'}".strip()


if __name__ == "__main__":
    logging.disable()
    address, charset = (sys.stdin.buffer.readline().decode().strip() for _ in range(2))
    body = sys.stdin.buffer.read()
    # Without a charset from the server, the extractor finds the page's own.
    sys.stdout.buffer.write(
        page_text(body.decode(charset) if charset else body, address).encode(errors="replace")
    )
