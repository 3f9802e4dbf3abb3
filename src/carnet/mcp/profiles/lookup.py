"""Finding notes as other tools name them. It loads the core, so profiles import it late."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from carnet.core.carnet import Carnet
from carnet.core.reading.filters import Filters, selector
from carnet.core.reading.finding import consult
from carnet.core.reading.notes import MAX_QUERY, selected
from carnet.core.reading.synonyms import synonyms_of
from carnet.core.results import Note
from carnet.core.workspace import workspace_of
from carnet.domain.errors import NotFound
from carnet.domain.ids import portable_id
from carnet.domain.memory import Memory
from carnet.domain.scope import split_reference
from carnet.domain.text import canonical, printable

SHORT_ID = 8  # epost's packs show this much of a UUID.


def find(carnet: Carnet, given: str) -> Note:
    """The note with an id in any spelling, or that had it before an import, or a UUID's start."""
    name = given.strip().strip("[]")[:400]
    with suppress(NotFound):
        return carnet.get(name)
    scope, name = split_reference(name)
    carnet = carnet.within(scope)
    matches = [
        f"{book.scope}/{entry.id}"
        for book, entry in selected(workspace_of(carnet), {"include_ended": True})
        if ('"original_id"' in entry.encoded and entry.memory.original_id == name)
        or (len(name) == SHORT_ID and is_uuid(entry.id) and entry.id.startswith(name.lower()))
    ]
    return carnet.get(matches[0] if len(matches) == 1 else portable_id(name))


def is_uuid(name: str) -> bool:
    return [len(part) for part in name.split("-")] == [8, 4, 4, 4, 12]


def address(note: Note) -> str:
    """A name for a note that no note of another scope can shadow."""
    return f"{note.scope}/{note.id}"


def current(carnet: Carnet, filters: Filters) -> Iterator[Memory]:
    """Every note that `list` would give, for counting: no citation is checked."""
    return (entry.peek() for _, entry in selected(workspace_of(carnet), filters))


def search_in(
    carnet: Carnet,
    scopes: Iterable[str],
    query: str,
    filters: Filters,
    *,
    limit: int,
    same_words: bool = False,
) -> list[Note]:
    """One ranking over several scopes, whose separate rankings could not be compared.

    Args:
        same_words: Leave out what matches only by meaning or by a synonym.
    """
    from carnet.search.ranking import search

    workspace, query = workspace_of(carnet), printable(canonical(query[:MAX_QUERY]))
    books = list({book.scope: book for each in scopes for book in workspace.books(each)}.values())
    synonyms = synonyms_of([] if same_words else books)
    found = consult(
        workspace,
        books,
        selector(workspace, filters),
        lambda sources, encoder: search(
            query, sources, None if same_words else encoder, limit=limit, synonyms=synonyms
        ),
    )
    return [workspace.note(book, entry, score=hit.score) for book, entry, hit in found]
