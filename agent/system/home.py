"""Where an owner's files live. Standard library only: the thin client imports this on every command."""

import os
from pathlib import Path


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / "config.json"
        self.dotenv = root / ".env"
        self.pause_order = root / "pause-order"
        self.identity = root / "identity.json"
        self.memory = root / "memory.md"
        self.public_facts = root / "public.md"
        self.database = root / "deskhand.db"
        self.tokens = root / "tokens"
        self.usage = root / "usage"
        self.media = root / "media"
        self.results = root / "results"
        self.outside_results = self.results / "outside"
        self.skills = root / "skills"
        self.workspace = root / "workspace"
        self.run = root / "run"
        self.log = self.run / "daemon.log"

    @classmethod
    def locate(cls) -> "Home":
        return cls(Path(os.environ.get("DESKHAND_HOME") or "~/.deskhand").expanduser().resolve())

    def create(self) -> "Home":
        for folder in (self.root, self.tokens, self.run, self.workspace):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self
