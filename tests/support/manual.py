"""The README and docs/, taken apart into links, code blocks and command lines."""

import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]


@dataclass
class Page:
    path: Path

    @cached_property
    def _tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text())

    def _inline(self, *kinds):
        return [child for token in self._tokens for child in token.children or () if child.type in kinds]

    @property
    def links(self):
        """Those into the repository, as (file, anchor)."""
        targets = [each.attrs.get("href") or each.attrs["src"] for each in self._inline("link_open", "image")]
        parts = [target.partition("#") for target in targets if "://" not in target]
        return [((self.path.parent / (file or self.path)).resolve(), anchor) for file, _, anchor in parts]

    @property
    def anchors(self):
        tokens = self._tokens
        titles = [tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open"]
        return [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]

    @property
    def spans(self):
        return [each.content for each in self._inline("code_inline")]

    def blocks(self, language):
        return [token.content for token in self._tokens if token.type == "fence" and token.info == language]

    @property
    def commands(self):
        """The arguments of each `deskhand` in a shell block, in order."""
        text = "".join(self.blocks("sh")).replace("\\\n", "").replace("$(which deskhand)", "deskhand")
        lines = [*text.splitlines(), *re.findall(r"\$\((deskhand .*?)\)", text)]
        return [found for line in lines if (found := _arguments(line))]


def _arguments(line):
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    # In `docker compose exec deskhand deskhand doctor`, the first names the container.
    words = [word for word, same in groupby(lexer) for word in ([word] if word == "deskhand" else same)]
    after = words[words.index("deskhand") + 1 :] if "deskhand" in words else []
    return list(takewhile(lambda word: word not in ("|", "<", ">", "&", "&&"), after))


PAGES = {path: Page(path) for path in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))}
