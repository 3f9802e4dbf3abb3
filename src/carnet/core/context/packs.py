"""Blocks of memories within a budget: a pack, a block for one task, and the index."""

import hashlib
import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from carnet.core.context.brief import index_line, unchecked_note
from carnet.core.context.presenting import CHARS_PER_TOKEN, MIN_PREVIEW, note_line, tokens_in
from carnet.core.entry import Entry
from carnet.core.reading.filters import Words, selector, words_of
from carnet.core.reading.finding import consult
from carnet.core.reading.notes import MAX_QUERY, selected
from carnet.core.reading.synonyms import synonyms_of
from carnet.core.results import Note
from carnet.core.workspace import Book, Operations, Workspace, have_changed
from carnet.domain.actor import Actor
from carnet.domain.errors import BadInput
from carnet.domain.fence import fence
from carnet.domain.text import canonical, printable

PACK_CHARS = 8000
TASK_TOKENS = 1500
_CONVENTIONS = frozenset({"conventions", "run:conventions"})
_MOST_MATCHES = 50

Chosen = list[tuple[Book, Entry]]


@dataclass(frozen=True, slots=True)
class Block:
    """Memories as an agent is given them, whoever asks."""

    text: str  # Empty if no memory qualifies.
    hash: str  # The SHA-256 of the text.
    tokens: int  # This and the next are estimates.
    tokens_saved: int  # Against the whole text of every memory that it drew on.
    notes: tuple[Note, ...] = ()
    left_out: int = 0
    next_offset: int | None = None
    newest: bool = False  # Nothing matched the task, so these are the newest memories.

    @property
    def summary(self) -> str:
        """One line to follow the text."""
        if not self.text:
            return "There are no such memories."
        more = f" {self.left_out:,} more left out" if self.left_out else ""
        ending = f"; go on with offset {self.next_offset}." if self.next_offset else "."
        return (
            ("Nothing matched, so these are the newest. " if self.newest else "")
            + f"About {self.tokens:,} tokens, hash {self.hash[:12]}."
            + (more and more + ending)
        )


class Contexts(Operations):
    def pack(
        self,
        *,
        tags: Words | None = None,
        conventions: bool = False,
        limit: int | None = None,
        max_chars: int | None = None,
        offset: int = 0,
    ) -> Block:
        """The memories with all of some tags, oldest first. The same memories give the same bytes.

        Args:
            conventions: Add those tagged `conventions` or `run:conventions`, unless another app's.
            max_chars: By default 8,000.
        """
        workspace = _agents_view(self._workspace)
        room = PACK_CHARS if max_chars is None else max_chars
        wanted = {tag.casefold() for tag in words_of(tags)}

        def belongs(entry: Entry) -> bool:
            own = {tag.casefold() for tag in entry.tags}
            return wanted <= own or (conventions and _is_convention(own, wanted))

        def choose() -> Chosen:
            chosen = [each for each in selected(workspace, {}) if belongs(each[1])]
            return sorted(chosen, key=lambda each: (each[1].start, each[0].scope, each[1].id))

        return _page(choose, workspace.note, _previews(room), room, offset, limit)

    def task_context(
        self, task: str, *, tokens: int = TASK_TOKENS, tags: Words | None = None
    ) -> Block:
        """The best matches for a task within a budget, or the newest memories if none matches."""
        from carnet.search.ranking import search

        workspace = _agents_view(self._workspace)
        query, books = printable(canonical(task[:MAX_QUERY])), workspace.books_to_search()
        if not query.strip():
            raise BadInput("The `task` is empty. Say in a sentence what is to be done.")
        matches = consult(
            workspace,
            books,
            selector(workspace, {"tags": tags}),
            lambda sources, encoder: search(
                query, sources, encoder, limit=_MOST_MATCHES, synonyms=synonyms_of(books)
            ),
        )
        room = tokens * CHARS_PER_TOKEN
        if not matches:
            block = _page(lambda: _newest(workspace, tags), workspace.note, _previews(room), room)
            return replace(block, next_offset=None, newest=bool(block.notes))
        best = [(book, entry) for book, entry, _ in matches]
        block = _block(best, workspace.note, _previews(room), room)
        saved = _tokens_of(selected(workspace, {"tags": tags})) - block.tokens
        return replace(block, tokens_saved=max(saved, 0), left_out=len(best) - len(block.notes))

    def index_context(
        self,
        *,
        tags: Words | None = None,
        limit: int | None = None,
        max_chars: int | None = None,
        offset: int = 0,
    ) -> Block:
        """One line for each memory, by scope and then newest first."""
        workspace = _agents_view(self._workspace)
        order = {book.scope: place for place, book in enumerate(workspace.books())}
        return _page(
            lambda: sorted(_newest(workspace, tags), key=lambda e: order.get(e[0].scope, 0)),
            lambda book, entry: unchecked_note(workspace, book, entry),
            [index_line],
            max_chars,
            offset,
            limit,
        )


def _agents_view(workspace: Workspace) -> Workspace:
    is_person = workspace.actor.is_person
    return replace(workspace, actor=Actor.agent("context")) if is_person else workspace


def _is_convention(own: set[str], wanted: set[str]) -> bool:
    apps, wanted_apps = ({tag for tag in tags if tag.startswith("app:")} for tags in (own, wanted))
    another_apps = apps and wanted_apps and not apps & wanted_apps
    return bool(own & _CONVENTIONS) and not another_apps


def _newest(workspace: Workspace, tags: Words | None) -> Chosen:
    chosen = selected(workspace, {"tags": tags})
    return sorted(chosen, key=lambda each: (-each[1].changed_at, each[1].id))


def _previews(room: int) -> list[Callable[[Note], str]]:
    """No note takes over half the room, and one that no longer fits is cut to its start.

    A note's form depends on no later note, so a new memory leaves the bytes before it as they are.
    """
    return [
        lambda note: note_line(note, preview=room // 2),
        lambda note: note_line(note, preview=MIN_PREVIEW),
    ]


def _page(
    choose: Callable[[], Chosen],
    read: Callable[[Book, Entry], Note],
    forms: Sequence[Callable[[Note], str]],
    room: int | None,
    offset: int = 0,
    most: int | None = None,
) -> Block:
    if offset < 0 or (most is not None and most < 1):
        raise BadInput("`offset` cannot be negative, and `limit` is at least 1.")
    for _ in range(3):
        chosen = choose()
        block = _block(chosen[offset:][:most], read, forms, room)
        end = offset + len(block.notes)
        if not have_changed(chosen[offset:end]):
            break
    return replace(
        block,
        tokens_saved=max(_tokens_of(chosen) - block.tokens, 0),
        left_out=max(len(chosen) - end, 0),
        next_offset=end if end < len(chosen) else None,
    )


def _block(
    chosen: Chosen,
    read: Callable[[Book, Entry], Note],
    forms: Sequence[Callable[[Note], str]],
    room: int | None,
) -> Block:
    notes: list[Note] = []
    lines: list[str] = []
    size = len(fence("")) - 1
    for note in (read(book, entry) for book, entry in chosen):
        candidates = [form(note) for form in forms]
        fitting = [each for each in candidates if room is None or size + len(each) < room]
        if not fitting and not notes:
            needed = size + len(candidates[-1]) + 1
            raise BadInput(
                f"The budget has no room for even one memory. Allow at least {needed:,} "
                f"characters ({tokens_in(' ' * needed):,} tokens)."
            )
        if not fitting:
            break
        notes.append(note)
        lines.append(fitting[0])
        size += len(fitting[0]) + 1
    text = fence("\n".join(lines)) if lines else ""
    return Block(text, hashlib.sha256(text.encode()).hexdigest(), tokens_in(text), 0, tuple(notes))


def _tokens_of(chosen: Iterable[tuple[Book, Entry]]) -> int:
    return sum(tokens_in(json.loads(entry.encoded)["text"]) for _, entry in chosen)
