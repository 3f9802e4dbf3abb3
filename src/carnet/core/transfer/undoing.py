"""Taking an import back."""

from dataclasses import dataclass, replace

from carnet.core.reading.versions import earlier_versions
from carnet.core.results import Outcome
from carnet.core.review.deciding import Reject
from carnet.core.transfer.plan import UNDONE
from carnet.core.workspace import Book, Workspace
from carnet.core.writing.change import Change, write
from carnet.core.writing.edit import Edit
from carnet.core.writing.saving import Forget
from carnet.core.writing.twins import is_arrival
from carnet.domain.errors import NotFound
from carnet.stores.protocol import Log, LogEntry


def undo_import(workspace: Workspace, batch: str) -> list[Outcome]:
    workspace = replace(workspace, scope="all")
    workspace.actor.require_person("undo an import")
    outcomes: list[Outcome] = []
    for book in workspace.books():
        waiting = tuple(each.id for each in book.catalog.queue.proposals() if each.batch == batch)
        if waiting:
            outcomes += write(workspace, Reject(waiting, remember=False), book.scope)
        audit, now = book.store.log(Log.AUDIT), workspace.now().timestamp()
        added = _added(workspace, book, audit, batch)
        entries = filter(None, map(book.catalog.entries.get, sorted(added)))
        if live := tuple(e.id for e in entries if book.catalog.status(e, now) != "ended"):
            write(workspace, Forget(live, UNDONE), book.scope)
            outcomes += [Outcome(memory_id, "ended", book.scope) for memory_id in live]
            if links := _superseded(audit, added, set(live)):
                write(workspace, Reopen(links), book.scope)
    if not outcomes:
        raise NotFound(f"Nothing is left of an import named {batch}. `carnet audit` names each.")
    return outcomes


@dataclass(frozen=True)
class Link:
    older: str
    successor: str


@dataclass(frozen=True)
class Reopen(Change[None]):
    """Make current again the notes that an import's notes had ended."""

    verb = "undo an import"

    links: tuple[Link, ...]

    def apply(self, edit: Edit) -> None:
        for link in self.links:
            older = edit.latest(link.older)
            if older and older.end_reason == f"superseded by {link.successor}":
                edit.put(replace(older, valid_to=None, end_reason=None), vouch=False)
                edit.audit("undo", link.older)


def _added(
    workspace: Workspace, book: Book, audit: list[LogEntry], batch: str
) -> dict[str, object]:
    """When an import made each note current, leaving out ids that another note has taken since."""
    added = {}
    for logged in audit:
        memory_id = str(logged.get("id"))
        if logged.get("batch") == batch and _made_current(workspace, book, logged):
            added[memory_id] = logged.get("at")
        elif is_arrival(logged):
            added.pop(memory_id, None)
    return added


def _made_current(workspace: Workspace, book: Book, logged: LogEntry) -> bool:
    """As against bringing a current note up to date."""
    if logged.get("action") not in ("import", "accept") or logged.get("proposes") != "update":
        return is_arrival(logged)
    earlier = earlier_versions(workspace, book, str(logged.get("id")))
    return bool(earlier) and earlier[-1].memory.end_reason == UNDONE


def _superseded(
    audit: list[LogEntry], added: dict[str, object], live: set[str]
) -> tuple[Link, ...]:
    """The notes that were here before, and that the import ended as its own arrived."""
    endings = (each for each in audit if each.get("action") == "supersede")
    links = ((Link(str(e.get("id")), str(e.get("successor"))), e.get("at")) for e in endings)
    return tuple(
        link
        for link, at in links
        if link.successor in live and added[link.successor] == at and link.older not in added
    )
