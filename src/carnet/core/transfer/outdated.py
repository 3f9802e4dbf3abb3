"""Notes from an instruction file that the file no longer holds when it is imported again."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from carnet.core.transfer.plan import file_of
from carnet.core.transfer.report import ImportReport
from carnet.core.workspace import Book
from carnet.core.writing.change import Change
from carnet.core.writing.edit import Edit
from carnet.core.writing.policy import draft_proposal, rejection_key
from carnet.stores.protocol import Shelf


def outdated_notes(
    book: Book, files: Collection[str], kept: Collection[str], now: float
) -> tuple[str, ...]:
    """The current notes from these files that this import did not meet. Edited ones stay."""
    return tuple(
        entry.id
        for entry in (book.catalog.all() if files else ())
        if entry.source_type == "import"
        and entry.id not in kept
        and book.catalog.status(entry, now) == "current"
        and book.catalog.is_verified(entry)
        and file_of(entry.memory) in files
        and not entry.memory.updated_at
    )


@dataclass(frozen=True)
class ProposeOutdated(Change[ImportReport]):
    """It always waits: text may have left a file just because it lives in Carnet now."""

    verb = "import"
    person_only = False

    ids: tuple[str, ...]

    def apply(self, edit: Edit) -> ImportReport:
        asked = {t.id for each in edit.catalog.queue.proposals() for t in each.targets}
        entries = (edit.entry(name) for name in sorted(set(self.ids) - asked))
        for entry in (each for each in entries if each.source_type == "import"):
            reason = f"{file_of(entry.memory)} no longer says this."
            proposal = draft_proposal(edit, "forget", entry.memory, [entry], reason=reason)
            if not edit.store.stamp(Shelf.REJECTED, rejection_key(proposal)):
                edit.propose(replace(proposal, by_agent=False))
                edit.audit("propose", entry.id, proposal=proposal.id, proposes="forget")
        return ImportReport(outdated=len(edit.batch.documents))
