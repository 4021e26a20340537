import json

import pytest

from gateway.web.markdown import MAX_MARKDOWN_CHARS, tree_of


def test_structure_is_kept():
    assert tree_of("3. *a* `b`") == [
        ["ol", {"start": 3}, ["li", {}, ["em", {}, "a"], " ", ["code", {}, "b"]]]
    ]


@pytest.mark.parametrize(
    "target", ["javascript:alert(1)", "data:image/png;base64,AA", "/api/health", "//host"]
)
def test_only_web_and_mail_addresses_become_links(target):
    assert '"href"' not in json.dumps(tree_of(f"[x]({target}) ![y]({target})"))


@pytest.mark.parametrize(
    "text", ["a" * (MAX_MARKDOWN_CHARS + 1), "*" * 3000 + "a" + "*" * 3000], ids=["long", "deep"]
)
def test_what_is_too_long_or_too_deep_is_shown_as_it_is(text):
    assert tree_of(text) == [["p", {"class": "literal"}, text]]
