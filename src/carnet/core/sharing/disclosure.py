"""What a caller's mirror may hold. An agent's gets no text that a person has not let through."""

from dataclasses import replace

from carnet.domain.actor import Actor
from carnet.domain.codec import dumps, loads
from carnet.domain.errors import Malformed
from carnet.domain.memory import Memory
from carnet.domain.proposal import Proposal
from carnet.stores.protocol import Log, LogEntry, Shelf
from carnet.stores.remote.wire import AGENT_SHELVES, SHARED_LOGS

_UNREADABLE = "(Only a reviewer's token can read what waits.)"
_FEEDBACK_FACTS = ("at", "id", "signal", "by")


class Disclosure:
    def __init__(self, actor: Actor) -> None:
        self._actor = actor
        self.shelves = tuple(Shelf) if actor.is_person else AGENT_SHELVES
        self.logs = SHARED_LOGS if actor.is_person else (Log.FEEDBACK,)

    def withholds_text(self, shelf: Shelf) -> bool:
        return shelf is Shelf.PROPOSALS and not self._actor.is_person

    def document(self, shelf: Shelf, data: bytes | None) -> bytes | None:
        if data is None or not self.withholds_text(shelf):
            return data
        try:
            proposal = loads(Proposal, data)
        except Malformed:
            return b""
        # A new note's id is made of its first words, so only the token that wrote it is told.
        own = proposal.author.rpartition("@")[2] == self._actor.name.rpartition("@")[2]
        named = proposal.memory.id if own or proposal.action != "save" else proposal.id
        return dumps(replace(proposal, memory=Memory(named, _UNREADABLE), reason=None, history=()))

    def entry(self, entry: LogEntry) -> LogEntry:
        if self._actor.is_person:
            return entry
        return {key: value for key, value in entry.items() if key in _FEEDBACK_FACTS}
