"""Recognises a tool call that a model wrote as text, as small models do.

Such a call is never run, because the text could be a quotation from a web page or a contact.
"""

import re
from collections.abc import Collection
from functools import lru_cache

# The marks that chat templates put around a call. They reach us when the server fails to parse the call.
_MARKUP = (
    r"(?<!`)(?:<(?:\w+:)?(?:tool_calls?|tool_use|function_calls?|TOOLCALL)>|<function[= ]|<invoke name="
    r"|\[TOOL_(?:CALLS|REQUEST)\]|<[|\uff5c](?:python_tag|tool.call|DSML)|to=functions\.|```tool_(?:code|call))"
)
_NAME_KEY = r"""["'](?:name|tool|tool_name|function|action|recipient_name)["']\s*:\s*["'](?:functions\.)?"""
_ARGUMENTS_KEY = r"""["'](?:arguments|parameters|args|params|input|action_input|tool_input)["']\s*:"""
_ANY_TOOL = rf"""{_NAME_KEY}[a-z][\w.]*["']\s*,\s*{_ARGUMENTS_KEY}"""
_FENCE = re.compile(r"```\w*")


def has_written_call(text: str, tools: Collection[str]) -> bool:
    if not tools:
        return False
    # A tool that the turn has not loaded counts only if the text says nothing else.
    return bool(_call_to(tuple(tools)).search(text) or (_is_bare(text) and re.search(_ANY_TOOL, text)))


@lru_cache(maxsize=64)
def _call_to(tools: tuple[str, ...]) -> re.Pattern[str]:
    names = "(?:{})".format("|".join(map(re.escape, tools)))
    forms = (
        _MARKUP,
        # A tool's description is not a call.
        rf"""{_NAME_KEY}{names}["']\s*(?:\}}|,(?!\s*["']description))""",
        rf"""\{{\s*["']{names}["']\s*:\s*\{{""",
        rf"""^[ \t\[]*(?:functions\.)?{names}(?:\(\s*(?:\w+\s*[=:]|["'{{)])|(?:\[ARGS\]|:? ?)\{{\s*")""",
    )
    return re.compile("|".join(forms), re.M)


def is_only_a_call(text: str, tools: Collection[str]) -> bool:
    """Whether the text is a written call, with no words for a reader around it."""
    return has_written_call(text, tools) and _is_bare(text)


def _is_bare(text: str) -> bool:
    text = _FENCE.sub("", text).strip()
    return bool(re.match(r"[\[{<]|[\w.]+(?:[(\[]|:? ?\{)", text)) and text.endswith(("}", "]", ">", ")"))
