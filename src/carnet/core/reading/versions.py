"""A note's earlier versions."""

import re
from contextlib import suppress

from carnet.core.entry import Entry, read_entry
from carnet.core.workspace import Book, Workspace
from carnet.domain.errors import CarnetError
from carnet.domain.scope import PROJECT
from carnet.stores.protocol import Shelf
from carnet.system.git import run_git

_COMMITS_TRIED = 20


def earlier_versions(workspace: Workspace, book: Book, memory_id: str) -> list[Entry]:
    """The versions that this caller may see, oldest first. Damaged files are passed over."""
    found = []
    for key, stamp in book.store.stamps(Shelf.HISTORY, under=memory_id).items():
        with suppress(CarnetError):
            data = book.store.read(Shelf.HISTORY, key) or b""
            found.append(read_entry(memory_id, stamp, data, workspace.surroundings.known_secrets))
    latest = book.catalog.entries.get(memory_id)
    # A crash between filing a version and replacing it leaves the same version in both places.
    found = [entry for entry in found if not latest or entry.digest != latest.digest]
    visible = (entry for entry in found if workspace.may_see(book, entry))
    return sorted(visible, key=lambda entry: (entry.memory.revision, entry.changed_at))


def version_at(workspace: Workspace, book: Book, entry: Entry, moment: float) -> Entry:
    """The version of a note that held at a moment."""
    if entry.changed_at <= moment:
        return entry
    versions = earlier_versions(workspace, book, entry.id)
    held = [version for version in versions if version.changed_at <= moment]
    return held[-1] if held else versions[0] if versions else entry


def last_verified(workspace: Workspace, book: Book, memory_id: str) -> Entry | None:
    """What a file said before it was changed outside Carnet, if git still has that."""
    project = workspace.surroundings.project
    repository = project.layout.repository if project and book.scope == PROJECT else None
    if not project or not repository or book.store.is_encrypted:
        return None
    path = f"{project.layout.tracked_as}/memories/{memory_id}.md"
    # Named outright, because `git log` on a path may walk the whole history.
    commits = [*(f"HEAD~{back}" for back in range(_COMMITS_TRIED)), *repository.default_refs]
    asked = "".join(f"{commit}:{path}\n" for commit in commits).encode(errors="replace")
    answers = run_git(repository.worktree, "cat-file", "--batch-check", stdin=asked) or b""
    for blob in dict.fromkeys(re.findall(rb"(?m)^([0-9a-f]+) blob \d{1,6}$", answers)):
        with suppress(CarnetError):
            data = run_git(repository.worktree, "cat-file", "blob", blob.decode()) or b""
            version = read_entry(memory_id, "", data, workspace.surroundings.known_secrets)
            if book.catalog.is_verified(version):
                return version
    return None
