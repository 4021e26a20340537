"""Several agents and the owner in one conversation."""

import asyncio
import json
import re
import secrets
from collections import deque
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass
from weakref import WeakValueDictionary

from agent.assistant import Assistant, TurnRequest
from agent.channels import CHANNELS
from agent.events import Listener
from agent.identity import ASSISTANT
from agent.jobs.peers import Peers, agent_named, mentions
from agent.messages import AssistantMessage
from agent.owner import Owner
from agent.projects.registry import Project
from agent.store.conversations import Conversations
from agent.store.database import Database
from agent.system.errors import DeskhandError
from agent.transcript import starts_turn
from agent.turn import Delegation, Ending, Outcome, Turn

MAX_REPLIES = 10
_EVERYBODY = "all"


@dataclass(frozen=True)
class Room:
    project: int
    name: str
    members: Sequence[str]
    """The first member answers a line that mentions nobody."""
    conversation: str


@dataclass(frozen=True)
class RoomReply:
    name: str
    outcome: Outcome
    error: str | None = None


class Rooms:
    def __init__(
        self, database: Database, assistant: Assistant, conversations: Conversations, peers: Peers
    ) -> None:
        self._database = database
        self._assistant = assistant
        self._conversations = conversations
        self._peers = peers
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def create(self, project: Project, name: str, members: Sequence[str]) -> Room:
        if not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise DeskhandError(f"{name[:80]!r} cannot name a room: use up to 64 letters, digits, - and _")
        peers = list(dict.fromkeys(self._peers.find(project, member) for member in members))
        if not 0 < len(peers) <= MAX_REPLIES or any(peer.kind == "runtime" for peer in peers):
            raise DeskhandError(f"A room must have 1 to {MAX_REPLIES} agents, and no runtime")
        room = Room(project.id, name, [peer.name for peer in peers], f"room:{secrets.token_hex(6)}")
        row = [room.project, name, json.dumps(room.members), room.conversation]
        if not await self._database.run("INSERT OR IGNORE INTO rooms VALUES (?, ?, ?, ?)", row):
            raise DeskhandError(f"There is already a room {name}")
        return room

    async def all(self) -> list[Room]:
        rows = await self._database.all("SELECT * FROM rooms ORDER BY name")
        return [Room(**dict(row) | {"members": json.loads(row["members"])}) for row in rows]

    async def find(self, name: str) -> Room | None:
        return next((room for room in await self.all() if room.name.casefold() == name.casefold()), None)

    async def lines(self, room: Room) -> list[tuple[str, str]]:
        """Who said what, without the members' tool calls."""
        said = []
        for stored in await self._conversations.messages(room.conversation):
            message = stored.message
            if starts_turn(message):
                said.append(("Owner", message.text))
            elif isinstance(message, AssistantMessage) and not message.calls:
                said.append((self._peers.shown(stored.authorship.speaker or ASSISTANT), message.text))
        return said

    async def remove(self, room: Room) -> None:
        if (lock := self._locks.get(room.conversation)) and lock.locked():
            raise DeskhandError(f"Somebody is speaking in {room.name}: abort that first")
        await self._database.run("DELETE FROM rooms WHERE conversation = ?", [room.conversation])
        await self._conversations.delete(room.conversation)

    async def say(
        self, room: Room, text: str, given: Delegation, owner: Owner | None, listener: Listener | None
    ) -> AsyncGenerator[RoomReply, None]:
        """The replies to the owner's line. An abort ends them all."""
        async with self._locks.setdefault(room.conversation, asyncio.Lock()):
            queue = deque((name, given) for name in self._mentioned(room, text) or room.members[:1])
            taken: list[Turn] = []

            async def work(turn: Turn) -> None:
                taken.append(turn)
                turn.system += f"\n\nIn this room: {', '.join(f'@{name}' for name in room.members)}."
                await self._assistant.work(turn)

            for left in reversed(range(MAX_REPLIES)):
                name, delegation = queue.popleft()
                request = TurnRequest(
                    f"It is your turn, {name}." if taken else text,
                    CHANNELS["group"],
                    room.conversation,
                    room.project,
                    agent_named(name),
                    owner=owner,
                    listener=listener,
                    delegation=delegation,
                    watched=True,
                    internal=bool(taken),
                    work=work,
                )
                reply = await self._reply(name, request)
                waiting = [name, *(other for other, _ in queue)]
                for other in self._mentioned(room, reply.outcome.text):
                    if other not in waiting:
                        queue.append((other, taken[-1].authority.handed_on()))
                if queue and not left:
                    reply.outcome.notes.append(f"That makes {MAX_REPLIES} replies, the most for one line.")
                yield reply
                if not queue or reply.outcome.ending is Ending.ABORTED:
                    return

    async def _reply(self, name: str, request: TurnRequest) -> RoomReply:
        try:
            answer = await self._assistant.answer(request)
        except DeskhandError as error:
            return RoomReply(self._peers.shown(name), Outcome(ending=Ending.EMPTY), str(error))
        return RoomReply(answer.name, answer.outcome)

    def _mentioned(self, room: Room, text: str) -> list[str]:
        members = {member.casefold(): [member] for member in room.members}
        aliases = {alias: [name] for name in room.members for alias in self._peers.aliases(name)}
        members_by_mention = {_EVERYBODY: list(room.members)} | aliases | members
        return list(
            dict.fromkeys(name for mention in mentions(text) for name in members_by_mention.get(mention, ()))
        )
