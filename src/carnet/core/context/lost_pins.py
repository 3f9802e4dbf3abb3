"""Pinned rules that agents no longer get, although nobody has unpinned them through Carnet."""

import json
from contextlib import suppress
from typing import Literal

from carnet.core.workspace import Book
from carnet.core.writing.edit import Edit
from carnet.core.writing.purging import purged_alias
from carnet.domain.errors import CarnetError
from carnet.domain.ids import random_token
from carnet.stores.protocol import Log, LogEntry, Shelf

Loss = Literal["held back", "vanished"]

_CACHE = "pins"
_MARK = "pins-changed"
_NAMED_SECONDS = 14 * 24 * 3600  # A teammate may have removed it on purpose.
_LEAVING = ("unpin", "forget", "supersede", "move-out")

Known = dict[str, float]  # Each known pin, with when it was first missed, or 0.


def mark_pins_changed(edit: Edit) -> None:
    """Tell the next brief that the audit log has news of a pin."""
    edit.write(Shelf.STATE, _MARK, json.dumps(random_token(12)).encode())


def lost_pins(book: Book, now: float) -> dict[str, Loss]:
    """Only a note that once was a verified pin is named: any other file's name is unvetted text.

    The cache knows the pins that came by git or an import, and the audit log those made since.
    """
    catalog, before = book.catalog, book.store.read_cache(_CACHE)
    read, seen_mark, known = _cached(before)
    mark = book.store.stamp(Shelf.STATE, _MARK) or ""
    catalog.recheck({*known, *(entry.id for entry in catalog.all() if entry.pinned)})
    kept: Known = {
        entry.id: 0
        for entry in catalog.all()
        if entry.pinned and catalog.status(entry, now) != "ended" and catalog.is_verified(entry)
    }
    if mark != seen_mark or known.keys() - kept.keys():  # The log is long, so it is seldom read.
        with suppress(CarnetError):
            log = book.store.log(Log.AUDIT)
            for event in log[read if read <= len(log) else 0 :]:
                _replay(event, known)
            read, seen_mark = len(log), mark
    lost: dict[str, Loss] = {}
    for name in sorted(known.keys() - kept.keys()):
        entry = catalog.entries.get(name)
        if name in catalog.problems or (entry and not catalog.is_verified(entry)):
            kept[name], lost[name] = 0, "held back"
        elif not entry and now - (known[name] or now) < _NAMED_SECONDS:
            kept[name], lost[name] = known[name] or now, "vanished"
    after = json.dumps([read, seen_mark, kept], sort_keys=True).encode()
    if after != before and (before or kept or mark):
        book.store.write_cache(_CACHE, after)
    return lost


def _cached(data: bytes | None) -> tuple[int, str, Known]:
    try:
        read, mark, known = json.loads(data or b"")
        return int(read), str(mark), {name: float(missed) for name, missed in known.items()}
    except (ValueError, TypeError, AttributeError, RecursionError):
        return 0, "", {}


def _replay(event: LogEntry, known: Known) -> None:
    action, name = event.get("action"), str(event.get("id"))
    if action == "pin":
        known[name] = 0
    elif action in _LEAVING or (action == "accept" and event.get("proposes") == "forget"):
        known.pop(name, None)
    elif action == "purge":
        for purged in [each for each in known if name in (each, purged_alias(each))]:
            del known[purged]
