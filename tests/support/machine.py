"""What makes a process that runs many tests cheaper, without changing what the tests do."""

import gc
import os
import shutil
import tempfile
from contextlib import suppress

_MEMORY_FOLDER = "/dev/shm"
_ROOM_BYTES = 2_000_000_000


def folder_for_homes():
    """In memory if there is room, since every commit waits for the disk. Some tests run what they write."""
    with suppress(OSError, AttributeError):
        has_room = shutil.disk_usage(_MEMORY_FOLDER).free > _ROOM_BYTES
        runs_programs = not os.statvfs(_MEMORY_FOLDER).f_flag & (os.ST_NOEXEC | os.ST_RDONLY)
        if has_room and runs_programs and os.access(_MEMORY_FOLDER, os.W_OK):
            return _MEMORY_FOLDER
    return tempfile.gettempdir()


def tune_process():
    """Call it once everything is imported."""
    # Each garbage collection would otherwise walk every imported module and collected test again.
    gc.freeze()
    gc.set_threshold(100_000)
    # Linux lets a woken thread interrupt the one that woke it, only to wait for Python's global lock.
    # That would happen twice for each database statement.
    with suppress(OSError, AttributeError):
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
