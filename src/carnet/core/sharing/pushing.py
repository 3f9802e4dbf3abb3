"""`carnet push`: sending a server the notes that were kept on this machine."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from carnet.core.reading.synonyms import ChangeSynonyms, synonyms_of
from carnet.core.reading.versions import earlier_versions
from carnet.core.results import Progress
from carnet.core.sharing.syncing import catch_up
from carnet.core.transfer.plan import plan_import
from carnet.core.transfer.records import ImportNotes
from carnet.core.transfer.report import ImportReport, summed
from carnet.core.workspace import Book, Operations, Workspace
from carnet.core.writing.change import CHUNK, remote_of, write
from carnet.domain.errors import BadInput
from carnet.domain.ids import random_token
from carnet.domain.memory import BY_POLICY
from carnet.domain.record import NoteRecord

if TYPE_CHECKING:
    from carnet.stores.remote.scopes import RemoteScopes


class Pushing(Operations):
    def push(self, *, progress: Progress | None = None) -> ImportReport:
        """Send the server the notes that are kept on this machine. It can be repeated."""
        workspace = self._workspace
        workspace.actor.require_person("push notes to a server")
        remote = remote_of(workspace)
        if not remote:
            raise BadInput("No server is named. Name one first: carnet connect URL")
        catch_up(workspace, remote)
        books = replace(workspace, scopes=remote.local).books()
        shared = [book for book in books if remote.is_shared(book.scope)]
        if books and not shared:
            raise BadInput("Vaults, and projects without a git remote, stay on this machine.")
        batch = f"import-{random_token(6)}"
        reports = [
            report for book in shared for report in _push(workspace, remote, book, batch, progress)
        ]
        return summed(reports, batch)


def _push(
    workspace: Workspace, remote: "RemoteScopes", book: Book, batch: str, progress: Progress | None
) -> Iterator[ImportReport]:

    scope = workspace.target(book.scope)
    accept = remote.credentials.acting(workspace.actor).is_person
    records = list(_records(workspace, book))
    plan = plan_import(workspace, workspace.book(scope), records, accept=accept, source_ref=None)
    yield ImportReport(skipped=tuple(plan.skipped))
    for start in range(0, len(plan.records), CHUNK):
        chunk = tuple(plan.records[start : start + CHUNK])
        yield write(workspace, ImportNotes(chunk, batch, accept), scope)
        if progress:
            progress(start + len(chunk), len(plan.records))
    if accept and (synonyms := synonyms_of([book])):
        write(workspace, ChangeSynonyms(add=synonyms), scope)


def _records(workspace: Workspace, book: Book) -> Iterator[NoteRecord]:
    """What no person has read here must be read on the server. Raw sources stay here."""

    verified = book.catalog.is_verified
    for entry in sorted(book.catalog.all(), key=lambda each: (each.start, each.id)):
        history = filter(verified, earlier_versions(workspace, book, entry.id))
        yield NoteRecord(
            f"{book.scope}/{entry.id}",
            replace(entry.peek(), source_file=None),
            waiting=not verified(entry) or entry.peek().accepted_by == BY_POLICY,
            history=tuple(each.memory for each in history),
        )
    for proposal in book.catalog.queue.proposals():
        if proposal.action == "save":
            memory = replace(proposal.memory, source_file=None)
            yield NoteRecord(f"{book.scope}/{memory.id}", memory, waiting=True)
