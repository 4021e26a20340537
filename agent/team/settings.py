from typing import Annotated

from pydantic import AfterValidator

from agent.config.section import Section

PROMPT = "{prompt}"


def _prompt_stands_alone(command: tuple[str, ...]) -> tuple[str, ...]:
    if PROMPT in command[:1] or any(PROMPT in word and word != PROMPT for word in command):
        raise ValueError(f"must have {PROMPT} as a whole argument, or leave it out to use standard input")
    return command


class RuntimeSettings(Section):
    command: Annotated[tuple[str, ...], AfterValidator(_prompt_stands_alone)] = ()
    """The program and its arguments. One may be `{prompt}`; otherwise the prompt goes to standard input."""
    env: tuple[str, ...] = ()
    """The names of further environment variables that it is given, such as its key."""
