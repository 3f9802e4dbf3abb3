"""The pairs of current notes in one store that repeat or contradict each other."""

import json
from typing import TYPE_CHECKING, Literal, NamedTuple

from carnet._version import __version__
from carnet.core.entry import Entry
from carnet.core.reading.finding import Match, consult
from carnet.core.workspace import Book, Workspace
from carnet.guard.copies import relation

if TYPE_CHECKING:
    from carnet.search.encoder import Encoder
    from carnet.search.ranking import Source

_CACHE = "pairs"
_FLOOR = 0.6  # The cosine under which a pair is not looked at.
_FEW, _NEIGHBOURS = 10, 20  # Up to so many new notes are each compared with their closest.

_Verdicts = dict[tuple[str, str], str | None]  # What the guard says of two ids, the older first.


class Pair(NamedTuple):
    older: Entry
    newer: Entry
    relation: Literal["duplicate", "conflict"]


def pairs_in(workspace: Workspace, book: Book) -> list[Pair]:
    """The pairs that this caller may see. Only new or reworded notes make it compare again."""
    now = workspace.now().timestamp()
    current = {e.id: e for e in book.catalog.all() if book.catalog.status(e, now) == "current"}
    if len(current) < 2:
        return []
    wordings, verdicts = _remembered(workspace, book, current)
    if new := current.keys() - wordings:
        few = new if wordings and len(new) <= _FEW else None
        verdicts = _compared(workspace, book, current, verdicts, only=few)
    return [
        Pair(current[older], current[newer], "conflict" if kind == "conflict" else "duplicate")
        for (older, newer), kind in sorted(verdicts.items())
        if kind in ("conflict", "duplicate")
        and all(workspace.may_see(book, current[key]) for key in (older, newer))
    ]


def _compared(
    workspace: Workspace,
    book: Book,
    current: dict[str, Entry],
    known: _Verdicts,
    *,
    only: set[str] | None,
) -> _Verdicts:
    from carnet.search.ranking import neighbours, similar_pairs

    close: list[tuple[str, str, float | None]] = []
    settled = []

    def ask(sources: list["Source"], encoder: "Encoder | None") -> list[Match]:
        if only is None:
            close[:] = similar_pairs(sources[0], encoder, floor=_FLOOR)
        else:
            close[:] = (
                (key, other.key, other.similarity)
                for key in only
                for other in neighbours(
                    current[key].memory.text, sources, encoder, limit=_NEIGHBOURS
                )
                if other.key != key and (other.similarity is None or other.similarity >= _FLOOR)
            )
        settled.append(not encoder or not sources[0].index.backlog(encoder))
        return []

    consult(workspace, [book], lambda _, entry: entry.id in current, ask)
    verdicts = dict(known)
    for first, second, cosine in close:
        older, newer = sorted((current[first], current[second]), key=_age)
        if (older.id, newer.id) not in verdicts and (newer.id, older.id) not in verdicts:
            verdicts[older.id, newer.id] = relation(newer.memory.text, older.memory.text, cosine)
    if settled and settled[-1]:  # While vectors are still to come, so are better answers.
        kept = {
            "method": _method(workspace),
            "wordings": {entry.id: entry.copy_key for entry in current.values()},
            "verdicts": [[*ids, kind] for ids, kind in verdicts.items()],
        }
        book.store.write_cache(_CACHE, json.dumps(kept).encode())
    return verdicts


def _remembered(
    workspace: Workspace, book: Book, current: dict[str, Entry]
) -> tuple[set[str], _Verdicts]:
    """The notes that read as they did at the last comparison, and what it said of them."""
    try:
        kept = json.loads(book.store.read_cache(_CACHE) or b"")
        if kept["method"] == _method(workspace):
            same = {key for key, e in current.items() if kept["wordings"].get(key) == e.copy_key}
            return same, {(a, b): kind for a, b, kind in kept["verdicts"] if {a, b} <= same}
    except (ValueError, TypeError, KeyError, AttributeError):
        pass
    return set(), {}


def _method(workspace: Workspace) -> str:
    return f"{__version__} {'words' if workspace.model_problem() else workspace.settings.model}"


def _age(entry: Entry) -> tuple[float, str]:
    return entry.changed_at, entry.id
