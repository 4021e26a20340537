"""public.md: what the owner lets the assistant tell anyone."""

from agent.system.errors import DeskhandError
from agent.system.files import read_owner_file, write_private
from agent.system.home import Home

# Every thread's turn carries all of it.
MAX_FACTS_BYTES = 64_000


def read_facts(home: Home) -> str:
    return read_owner_file(home.public_facts, MAX_FACTS_BYTES).strip()


def write_facts(home: Home, text: str) -> None:
    text = f"{text.strip()}\n".lstrip()
    if len(text.encode()) > MAX_FACTS_BYTES:
        raise DeskhandError(f"{home.public_facts} may hold at most {MAX_FACTS_BYTES:,} bytes")
    write_private(home.public_facts, text)


def add_fact(home: Home, fact: str) -> None:
    facts = read_facts(home)
    if f"\n{fact}\n" not in f"\n{facts}\n":
        write_facts(home, f"{facts}\n{fact}")
