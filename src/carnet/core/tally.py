"""What the usage log says that agents were shown."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from carnet.core.workspace import Book
from carnet.domain.errors import BadInput
from carnet.domain.times import parse_time
from carnet.stores.protocol import Log, LogEntry


class Showing(NamedTuple):
    at: datetime
    references: list[str]
    session: str
    via: str
    tokens: int


def showings(books: Iterable[Book]) -> list[Showing]:
    """Oldest first. The log is disposable, so an entry of another shape is passed over."""
    found = []
    for book in books:
        for logged in book.store.log(Log.SHOWN):
            with suppress(BadInput, TypeError, ValueError, OverflowError):
                found.append(_showing(logged))
    return sorted(found, key=lambda each: each.at)


def _showing(logged: LogEntry) -> Showing:
    return Showing(
        parse_time(str(logged.get("at"))),
        [*map(str, logged.get("ids") or ())],
        str(logged.get("session") or ""),
        str(logged.get("via") or "other"),
        int(logged.get("tokens") or 0),
    )
