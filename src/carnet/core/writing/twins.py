"""Copies of a note that an import has put in the user's other stores.

Approvals are the user's and not a store's, so withdrawing a note's would also hide these.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from carnet.core.entry import read_entry
from carnet.core.workspace import Workspace
from carnet.domain.errors import CarnetError
from carnet.domain.memory import Memory
from carnet.stores.protocol import Log, LogEntry, Shelf, Standing, Store
from carnet.stores.scopes import LocalScopes


def is_arrival(logged: LogEntry) -> bool:
    """Whether an audit entry tells of a note that was new to its store."""
    action = logged.get("action")
    taken = action in ("import", "accept") and logged.get("proposes") == "save"
    return taken or action in ("save", "move-in")


class Twins:
    def __init__(self, workspace: Workspace, store: Store) -> None:
        self._workspace, self._store = workspace, store
        self._arrivals: dict[Store, dict[str, list[LogEntry]]] = {}

    def approved_versions(self, memory: Memory) -> Iterator[str]:
        """The digests that a note's copies rely on."""
        for other in self._others:
            # No other store may keep a note from being forgotten.
            with suppress(CarnetError, OSError):
                if other.stamp(Shelf.MEMORIES, memory.id) and self._came_apart(other, memory.id):
                    yield from self._versions_in(other, memory)

    @cached_property
    def _others(self) -> list[Store]:
        """Vaults and servers keep their own approvals."""
        scopes = getattr(self._workspace.scopes, "local", self._workspace.scopes)
        if not isinstance(scopes, LocalScopes) or self._store.is_encrypted:
            return []
        others = []
        for scope in scopes.everywhere():
            with suppress(CarnetError, OSError):
                if not scopes.vault(scope):
                    others.append(scopes.open(scope))
        return [each for each in others if each.location != self._store.location]

    def _came_apart(self, other: Store, memory_id: str) -> bool:
        """Whether each store took the note in by itself. A clone holds the very same note."""
        here, there = (self._arrivals_in(each)[memory_id] for each in (self._store, other))
        return bool(here and there) and here[-1] != there[-1]

    def _arrivals_in(self, store: Store) -> dict[str, list[LogEntry]]:
        if store not in self._arrivals:
            found = defaultdict(list)
            for logged in filter(is_arrival, store.log(Log.AUDIT)):
                found[str(logged.get("id"))].append(logged)
            self._arrivals[store] = found
        return self._arrivals[store]

    def _versions_in(self, other: Store, memory: Memory) -> Iterator[str]:
        history = ((Shelf.HISTORY, key) for key in other.stamps(Shelf.HISTORY, under=memory.id))
        for place in ((Shelf.MEMORIES, memory.id), *history):
            version = read_entry(memory.id, "", other.read(*place) or b"", ())
            is_approved = self._store.standing(version.digest) is Standing.APPROVED
            if is_approved and version.memory.created_at == memory.created_at:
                yield version.digest
