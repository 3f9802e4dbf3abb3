"""What one context of an agent has been given, as an empty file for each mark.

Making a file is atomic, so hooks that run side by side need no lock. A mark is a hash keyed by
the session's id, and tells nothing about a note.
"""

# No pathlib: its import would cost a hook a fifth of its time.
# ruff: noqa: PTH103, PTH108, PTH118, PTH208

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from carnet.hooks.places import short_hash

BRIEF_OWED = "brief-owed"
PROMPTED = "prompted"
SHUT_OUT = "shut-out"  # Without a server, the stores are locked or too slow to open.
TOLD_LOCKED = "told-locked"

_KEPT_SECONDS = 30 * 24 * 3600


class Marked:
    """The notes, by digest, that have one kind of mark in one session."""

    def __init__(self, kind: str, session: str, marks: Collection[str]) -> None:
        self._kind, self._session, self._marks = kind, session, marks

    def __contains__(self, digest: object) -> bool:
        return self.mark(str(digest)) in self._marks

    def mark(self, digest: str) -> str:
        return short_hash(self._kind, self._session, digest)


class Ledger:
    """Without a session, or where nothing can be written, it stays empty."""

    def __init__(self, scratch: str, session: str, agent: str = "") -> None:
        self._all = os.path.join(scratch, "contexts")
        self._folder = os.path.join(self._all, short_hash(session, agent)) if session else None

    def marks(self) -> set[str]:
        with suppress(OSError):
            return set(os.listdir(self._folder) if self._folder else ())
        return set()

    def add(self, marks: Iterable[str]) -> list[str]:
        """Make marks, and return those that this call made."""
        made = []
        for mark in marks if self._folder else ():
            with suppress(OSError):
                os.makedirs(str(self._folder), mode=0o700, exist_ok=True)
                os.close(os.open(self._path(mark), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
                made.append(mark)
        return made

    def remove(self, marks: Iterable[str]) -> None:
        for mark in marks if self._folder else ():
            with suppress(OSError):
                os.unlink(self._path(mark))

    def clear(self) -> None:
        """The context has lost what it was given. The person still knows what they were told."""
        self.remove(self.marks() - {TOLD_LOCKED})

    def drop_old_contexts(self) -> None:
        import shutil

        with suppress(OSError), os.scandir(self._all) as contexts:
            for context in contexts:
                if time.time() - context.stat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(context.path, ignore_errors=True)

    def _path(self, mark: str) -> str:
        return os.path.join(str(self._folder), mark)
