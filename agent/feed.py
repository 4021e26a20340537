"""Publishes live frames about what Deskhand is doing to every subscriber."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

Frame = dict[str, Any]
"""JSON data with a `type`."""

_BACKLOG = 2000


class Feed:
    def __init__(self) -> None:
        self._queues: set[asyncio.Queue[Frame]] = set()

    @property
    def is_followed(self) -> bool:
        return bool(self._queues)

    def publish(self, frame: Frame) -> None:
        for queue in self._queues:
            # A slow reader loses its oldest frames, so that it blocks nobody.
            if queue.full():
                queue.get_nowait()
            queue.put_nowait(frame)

    @contextmanager
    def follow(self) -> Iterator[asyncio.Queue[Frame]]:
        queue: asyncio.Queue[Frame] = asyncio.Queue(_BACKLOG)
        self._queues.add(queue)
        try:
            yield queue
        finally:
            self._queues.discard(queue)
