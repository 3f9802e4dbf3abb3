"""Getting, listing and searching memories."""

import builtins
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING, Unpack

from carnet.core.catalog import document_of
from carnet.core.entry import Entry
from carnet.core.reading.filters import Filters, moment_of, selector
from carnet.core.reading.finding import consult
from carnet.core.reading.synonyms import synonyms_of
from carnet.core.reading.versions import earlier_versions, version_at
from carnet.core.results import Note
from carnet.core.workspace import Book, Operations, Workspace, have_changed
from carnet.domain.errors import BadInput
from carnet.domain.scope import split_reference
from carnet.domain.text import canonical, printable
from carnet.domain.times import format_time
from carnet.guard.secrets import mask_secrets
from carnet.stores.protocol import Log, LogEntry

if TYPE_CHECKING:
    from carnet.search.encoder import Encoder
    from carnet.search.ranking import Hit

MAX_QUERY = 20_000

Notes = builtins.list[Note]


class Reading(Operations):
    def get(self, memory_id: str) -> Note:
        """The memory with this `id` or `scope/id`, current or ended."""
        return self._workspace.note(*self._workspace.find(memory_id))

    def search(
        self, query: str, *, limit: int = 10, offset: int = 0, **filters: Unpack[Filters]
    ) -> Notes:
        """The best matches by words and by meaning, best first."""
        from carnet.search.ranking import search

        _check_page(limit, offset)
        workspace, query = self._workspace, printable(canonical(query[:MAX_QUERY]))
        books, wanted = workspace.books_to_search(), selector(workspace, filters)
        synonyms = synonyms_of(books)
        if (as_of := moment_of(filters.get("as_of"))) is not None:
            return _search_the_past(workspace, query, books, wanted, as_of, offset + limit)[offset:]
        found = consult(
            workspace,
            books,
            wanted,
            lambda sources, encoder: search(
                query, sources, encoder, limit=offset + limit, synonyms=synonyms
            ),
        )
        if books and not any(filters.values()) and not offset and not found:
            masked = mask_secrets(query[:1000], workspace.surroundings.known_secrets)[:200]
            books[0].store.jot(Log.MISSES, {"at": format_time(workspace.now()), "query": masked})
        return [
            workspace.note(book, entry, score=hit.score, why=hit.why)
            for book, entry, hit in found[offset:]
        ]

    def list(
        self, *, limit: int | None = None, offset: int = 0, **filters: Unpack[Filters]
    ) -> Notes:
        """Every current memory, the most recently written first."""
        _check_page(limit or 0, offset)
        workspace = self._workspace
        while True:
            chosen = sorted(
                selected(workspace, filters), key=lambda each: (-each[1].changed_at, each[1].id)
            )
            page = chosen[offset : None if limit is None else offset + limit]
            if not have_changed(page):
                break
        if (as_of := moment_of(filters.get("as_of"))) is not None:
            page = [(book, version_at(workspace, book, entry, as_of)) for book, entry in page]
        return [workspace.note(book, entry) for book, entry in page]

    def count(self, **filters: Unpack[Filters]) -> int:
        """How many memories `list` would give."""
        return len(selected(self._workspace, filters))

    def tags(self) -> dict[str, int]:
        """Each tag of a current memory with its count, the commonest first."""
        counts = Counter(tag for _, entry in selected(self._workspace, {}) for tag in entry.tags)
        return dict(sorted(counts.items(), key=lambda each: (-each[1], each[0])))

    def pins(self) -> Notes:
        """The current pinned memories, by scope and then oldest first."""
        workspace = self._workspace
        wanted = selector(workspace, {})
        found = []
        for book in workspace.books():
            book.catalog.recheck([entry.id for entry in book.catalog.all() if entry.pinned])
            pinned = [entry for entry in book.catalog.all() if entry.pinned and wanted(book, entry)]
            found += [
                workspace.note(book, e) for e in sorted(pinned, key=lambda e: (e.start, e.id))
            ]
        return found

    def history(self, memory_id: str) -> Notes:
        """Every version of a memory and of those before and after it, oldest first."""
        workspace = self._workspace
        book, entry = workspace.find(memory_id)
        notes = []
        for member in _lineage(book, entry):
            if workspace.may_see(book, member):
                earlier = earlier_versions(workspace, book, member.id)
                notes += [workspace.note(book, version, status="replaced") for version in earlier]
                notes.append(workspace.note(book, member))
        return notes

    def audit(
        self, memory_id: str | None = None, *, limit: int | None = None
    ) -> builtins.list[LogEntry]:
        """What was done to the stores, or to one memory, oldest first."""
        scope, wanted = split_reference(memory_id) if memory_id else (None, None)
        entries = [
            {**entry, "scope": book.scope}
            for book in self._workspace.books(scope)
            for entry in book.store.log(Log.AUDIT)
            if wanted in (None, entry.get("id"))
        ]
        return [
            *sorted(entries, key=lambda entry: str(entry.get("at")).rstrip("Z"))[-(limit or 0) :]
        ]


def selected(workspace: Workspace, filters: Filters) -> list[tuple[Book, Entry]]:
    wanted = selector(workspace, filters)
    return [(book, e) for book in workspace.books() for e in book.catalog.all() if wanted(book, e)]


def _check_page(limit: int, offset: int) -> None:
    if limit < 0 or offset < 0:
        raise BadInput("`limit` and `offset` cannot be negative.")


def _lineage(book: Book, entry: Entry) -> list[Entry]:
    chain = {entry.id: entry}
    while (earlier := book.catalog.entries.get(entry.supersedes or "")) and earlier.id not in chain:
        entry = earlier
        chain = {entry.id: entry} | chain
    members = list(chain.values())
    for member in members:
        later = [each for each in book.catalog.successors(member.id) if each.id not in chain]
        chain |= {each.id: each for each in later}
        members += sorted(later, key=lambda each: each.start)
    return members


def _search_the_past(
    workspace: Workspace,
    query: str,
    books: list[Book],
    wanted: Callable[[Book, Entry], bool],
    moment: float,
    limit: int,
) -> list[Note]:
    """Search each note as it read at a moment. The index holds only today's wording."""
    from carnet.search.ranking import Source, search
    from carnet.search.sqlite_index import SqliteIndex

    reworded = {
        f"{book.scope}/{entry.id}": (book, version)
        for book in books
        for entry in book.catalog.all()
        if wanted(book, entry)
        and (version := version_at(workspace, book, entry, moment)) is not entry
    }
    past = SqliteIndex(None)
    past.put(replace(document_of(version), key=key) for key, (_, version) in reworded.items())
    ranked: list[Hit] = []

    def ask(sources: list[Source], encoder: "Encoder | None") -> "list[Hit]":
        if encoder:
            past.embed(encoder, len(reworded))
        every = [*sources, Source(past, lambda _: True)]
        ranked[:] = search(query, every, encoder, limit=limit, synonyms=synonyms_of(books))
        return [hit for hit in ranked if hit.source < len(sources)]

    with closing(past):
        unchanged = consult(
            workspace,
            books,
            lambda book, e: wanted(book, e) and f"{book.scope}/{e.id}" not in reworded,
            ask,
        )
    found = {(hit.source, hit.key): (book, entry) for book, entry, hit in unchanged}
    pairs = ((found.get((hit.source, hit.key)) or reworded.get(hit.key), hit) for hit in ranked)
    return [workspace.note(*pair, score=hit.score, why=hit.why) for pair, hit in pairs if pair]
