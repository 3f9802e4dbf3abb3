"""Purging: the only thing that erases."""

import hashlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from carnet.core.reading.versions import earlier_versions
from carnet.core.results import Outcome
from carnet.core.upkeep.snapshots import in_snapshots, scrub_snapshots
from carnet.core.workspace import Book, Operations
from carnet.core.writing.change import Change, take_inbox, write
from carnet.core.writing.edit import Edit
from carnet.domain.codec import dumps, loads
from carnet.domain.errors import BadInput, Malformed
from carnet.domain.memory import Memory
from carnet.domain.proposal import Proposal, Rejection
from carnet.domain.scope import split_reference
from carnet.stores.protocol import Log, LogEntry, Shelf

GIT_WARNING = "If it was ever committed, git's history still holds it, as does every clone."

_ENDED_FOR_ANOTHER = ("superseded by", "replaced by", "merged into")


class Purging(Operations):
    def purge(self, memory_id: str) -> Outcome:
        """Erase a memory with its history, sources and proposals, also from logs and the index."""
        workspace = self._workspace
        workspace.actor.require_person("purge")
        take_inbox(workspace)
        scope, name = split_reference(memory_id.strip())
        books = workspace.books(scope)
        # Each scope that holds text under this name has a note of its own. A trace is this one's.
        filed = [book for book in books if book.store.stamp(Shelf.MEMORIES, name)]
        holding = [book for book in books if book in filed or _has_remains(book, name)]
        traced = [book for book in books if book not in holding and _has_traces(book, name)]
        if not holding and not traced:
            raise workspace.not_found(name, books)
        if filed and filed[0] is not holding[0]:
            raise BadInput(
                f"{name} names a memory in the {filed[0].scope} scope, and a proposal or a deleted "
                f"note in the {holding[0].scope} scope. Say which to erase: "
                f"{filed[0].scope}/{name} or {holding[0].scope}/{name}"
            )
        outcomes = [write(workspace, Purge(name), book.scope) for book in (*traced, *holding[:1])]
        notice = "\n".join(filter(None, (GIT_WARNING, outcomes[-1].notice)))
        return replace(outcomes[-1], notice=notice)


@dataclass(frozen=True)
class Purge(Change[Outcome]):
    verb = "purge"

    id: str

    def apply(self, edit: Edit) -> Outcome:
        edit.batch.erase = True
        queued = _queued(edit.book, self.id)
        latest, alias = edit.latest(self.id), purged_alias(self.id)
        if latest:
            edit.keep_predecessor_ended(latest, alias)
        versions = [
            *(entry.memory for entry in earlier_versions(edit.workspace, edit.book, self.id)),
            *(proposal.memory for proposal in queued.values() if proposal.memory.id == self.id),
            *([latest] if latest else []),
        ]
        edit.drop_sources(versions)
        for key in edit.store.stamps(Shelf.HISTORY, under=self.id):
            edit.write(Shelf.HISTORY, key, None)
        for shelf, key in queued:
            edit.write(shelf, key, None)
        scrub_snapshots(edit, self.id)
        # The note goes after its copies, so that an interrupted purge can be run again,
        # and before the links to it, which may be all that keeps it ended.
        edit.write(Shelf.MEMORIES, self.id, None)
        for other in filter(None, map(edit.latest, _linking(edit.book, self.id))):
            # Under its old counter, so that every copy that repeats the purge ends up the same.
            edit.put(unlinked(other, {self.id}), vouch=False, counter=other.revision)
        if latest:
            edit.approve(latest, "", only=True)
        for log in Log:
            entries = edit.store.log(log)
            kept = [
                _renamed(each, self.id, alias) for each in entries if _is_kept(log, each, self.id)
            ]
            if kept != entries:
                edit.batch.rewritten_logs[log] = kept
        edit.audit("purge", alias)
        notice = edit.lingering_ends(latest) if latest else None
        return Outcome(self.id, "purged", edit.book.scope, notice=notice)


def purged_alias(memory_id: str) -> str:
    """What logs call a purged note. A generated id is made of the note's own words."""
    return "purged-" + hashlib.sha256(memory_id.encode(errors="replace")).hexdigest()[:12]


def unlinked(other: Memory, purged: Collection[str]) -> Memory:
    """A note whose header names none of the purged ones."""
    if other.supersedes in purged:
        other = replace(other, supersedes=None)
    how, _, name = (other.end_reason or "").rpartition(" ")
    if how in _ENDED_FOR_ANOTHER and name in purged:
        other = replace(other, end_reason=f"{how} {purged_alias(name)}")
    return other


def _has_remains(book: Book, memory_id: str) -> bool:
    """Whether a store without the note's file has its text, which a move would have taken."""
    history = memory_id and book.store.stamps(Shelf.HISTORY, under=memory_id)
    proposed = (each.action == "save" for each in _queued(book, memory_id).values())
    return bool(history or any(proposed) or in_snapshots(book.store, memory_id))


def _has_traces(book: Book, memory_id: str) -> bool:
    logged = (
        entry.get("id") for entry in book.store.log(Log.AUDIT) if entry.get("action") == "move-out"
    )
    return bool(_queued(book, memory_id) or _linking(book, memory_id) or memory_id in logged)


def _linking(book: Book, memory_id: str) -> list[str]:
    """The other notes whose headers name this one."""
    spelled = dumps(memory_id).decode()[1:-1]
    others = (e.peek() for e in book.catalog.all() if e.id != memory_id and spelled in e.encoded)
    return [other.id for other in others if unlinked(other, {memory_id}) != other]


def _queued(book: Book, memory_id: str) -> dict[tuple[Shelf, str], Proposal]:
    """The waiting and rejected proposals that hold a note's text."""
    found = {(Shelf.PROPOSALS, each.id): each for each in book.catalog.queue.proposals()}
    for key in book.store.stamps(Shelf.REJECTED):
        with suppress(Malformed):
            found[Shelf.REJECTED, key] = loads(
                Rejection, book.store.read(Shelf.REJECTED, key) or b""
            ).proposal
    return {place: each for place, each in found.items() if each.memory.id == memory_id}


def _is_kept(log: Log, entry: LogEntry, memory_id: str) -> bool:
    """Feedback on the note, and searches that missed, may repeat its words."""
    return log is not Log.MISSES and not (log is Log.FEEDBACK and entry.get("id") == memory_id)


def _renamed(entry: LogEntry, memory_id: str, alias: str) -> LogEntry:
    def rename(key: str, value: object) -> object:
        if isinstance(value, list):
            return [rename("id", item) for item in value]
        names_note = key in ("id", "successor") and isinstance(value, str)
        return alias if names_note and split_reference(str(value))[1] == memory_id else value

    return {key: rename(key, value) for key, value in entry.items()}
