"""A quick way to know that no rule matches a tool call, without opening any store.

Each folder store keeps its rules' patterns as a cache. A project's sieve names those caches, and
both list the files whose change voids them. A vault allows no plain pattern, so it has no sieve.
"""

# No pathlib: its import would cost a hook a fifth of its time.
# ruff: noqa: PTH116, PTH118

from __future__ import annotations

import json
import os
import pathlib
import time
from collections.abc import Iterable, Mapping

from carnet.core.patterns import for_commands, for_files
from carnet.hooks.events import Event
from carnet.hooks.ledger import Marked
from carnet.hooks.places import own_variables, project_key, scratch_folder, short_hash

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from carnet.core.workspace import Workspace

_CACHE = "rules"
_WATCHED_NOTES = 300  # In a larger store, an edit in place shows at its approval or with age.
_MOST_SECONDS = 600


class Sieve:
    def __init__(self, cwd: str, environ: Mapping[str, str]) -> None:
        key = short_hash(project_key(cwd, environ), json.dumps(own_variables(environ)))
        self._file = os.path.join(scratch_folder(environ), "sieves", key)

    def may_match(self, event: Event) -> bool | None:
        """Whether a rule may be due, or None if the sieve is missing or out of date."""
        try:
            sieve = _fresh(self._file)
            if not 0 <= time.time() - sieve["made"] < _MOST_SECONDS:
                return None
            tables = [_fresh(cache)["table"] for cache in sieve["caches"]]
            paths = from_root(event.files, sieve["root"] or event.cwd)
            given, held = (Marked(kind, event.session, event.marks) for kind in ("given", "held"))
            return any(
                any(digest not in given for digest in for_files(table, paths))
                or any(digest not in held for digest in for_commands(table, event.commands))
                for table in tables
            )
        except (OSError, ValueError, LookupError, TypeError, AttributeError):
            return None

    def keep(self, sieve: Mapping[str, object]) -> None:
        from contextlib import suppress
        from pathlib import Path

        from carnet.system.files import write_file

        with suppress(OSError):
            write_file(Path(self._file), json.dumps(sieve).encode(), mode=0o600, durable=False)


def make_sieve(workspace: Workspace) -> dict[str, object] | None:
    """Write each store's cache, and return the sieve over them. Stamps come before reads."""
    from carnet.core.triggers import table_of
    from carnet.core.usage import is_off, off_switch
    from carnet.stores.folder.layout import STORE_NAME
    from carnet.stores.folder.store import FolderStore
    from carnet.stores.protocol import Shelf

    home, project = workspace.surroundings.home, workspace.surroundings.project
    cwd = workspace.surroundings.cwd
    watched = [home.config_file, home.approvals, home.data / "projects", off_switch(workspace)]
    above = (project.root if project else cwd).parents
    stamps = _stamps([*filter(None, watched), *(folder / STORE_NAME for folder in above)])
    caches = []
    for scope in () if is_off(workspace) else workspace.scopes.nearby():
        store = workspace.scopes.open(scope)
        if type(store) is not FolderStore:
            return None
        stamps |= _stamps([*store.layout.copies, store.layout.state / "remote.json"])
        if store.exists():
            folders = store.shelves.folders(Shelf.MEMORIES)
            own, book = _stamps(folders), workspace.book(scope)
            if len(book.catalog.entries) <= _WATCHED_NOTES:
                own |= _stamps(file for folder in folders for file in folder.glob("*.md"))
            book.catalog.sweep()
            store.write_cache(_CACHE, json.dumps({"stamps": own, "table": table_of(book)}).encode())
            caches.append(str(store.caches.folder / _CACHE))
    root = str(project.root) if project else None
    return {"made": time.time(), "stamps": stamps, "root": root, "caches": caches}


def from_root(files: Iterable[str], root: str) -> list[str]:
    """The files that lie under the root, as rules name them. A link has both its names."""
    prefix = os.path.join(root, "")
    spellings = (spell(file) for file in files for spell in (os.path.normpath, os.path.realpath))
    inside = (
        file for file in spellings if os.path.normcase(file).startswith(os.path.normcase(prefix))
    )
    return list(dict.fromkeys(file[len(prefix) :].replace(os.sep, "/") for file in inside))


def _fresh(file: str) -> Any:
    with pathlib.Path(file).open("rb") as stream:
        kept = json.loads(stream.read())
    if _stamps(kept["stamps"]) != kept["stamps"]:
        raise LookupError(file)
    return kept


def _stamps(paths: Iterable[str | os.PathLike[str]]) -> dict[str, str]:
    stamps = {}
    for path in map(str, paths):
        try:
            status = os.stat(path)
            stamps[path] = f"{status.st_mtime_ns}.{status.st_ctime_ns}.{status.st_size}"
        except OSError:
            stamps[path] = ""
    return stamps
