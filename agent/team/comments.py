"""A comment that mentions an agent hands it the task."""

from collections.abc import Sequence
from dataclasses import replace

from agent.jobs.handoffs import HandoffRequest, Handoffs
from agent.jobs.peers import Peer, Peers, mentions
from agent.jobs.store import OWNER, shortened
from agent.projects.registry import Projects
from agent.system.errors import DeskhandError
from agent.tasks.board import TaskBoard, in_full, repeats_outside_text
from agent.turn import Delegation

_REQUEST = "The last comment on this task is for you. Your answer is added to it as a comment.\n\n{}"


class Comments:
    def __init__(self, board: TaskBoard, handoffs: Handoffs, peers: Peers, projects: Projects) -> None:
        self._board = board
        self._handoffs = handoffs
        self._peers = peers
        self._projects = projects

    async def mentioned(self, id: int, author: str, text: str) -> list[Peer]:
        """The agents that the comment mentions. Any other name after an @ is plain text."""
        task = await self._board.get(id)
        found = (self._peers.within(self._projects.find(task.project), name) for name in mentions(text))
        return [
            peer for peer in dict.fromkeys(found) if peer and peer.kind != "runtime" and peer.name != author
        ]

    async def add(
        self, id: int, author: str, text: str, delegation: Delegation, peers: Sequence[Peer]
    ) -> str:
        """Add the comment and hand the task to the peers. Return a line about each."""
        await self._board.comment(
            id, "Owner" if author == OWNER else self._peers.shown(author), text, delegation.outside
        )
        task = await self._board.get(id)
        comments = await self._board.comments(task)
        delegation = replace(delegation, outside=repeats_outside_text(task, *comments))
        request = _REQUEST.format(shortened(in_full(task, comments, self._projects)))
        lines = [f"Added to #{id}."]
        for peer in peers:
            try:
                handoff = HandoffRequest(author, peer, request, delegation, followup=True, task=id)
                job = await self._handoffs.leave_running(handoff)
                lines.append(f"{self._peers.shown(peer.name)} has it as job {job.id}.")
            except DeskhandError as error:
                lines.append(f"{self._peers.shown(peer.name)} does not have it. {error}")
        return "\n".join(lines)
