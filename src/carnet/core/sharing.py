"""Using a shared server: naming it, syncing with it, and sending it this machine's notes."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from carnet.core.deciding import CHUNK, Progress
from carnet.core.results import ImportReport
from carnet.core.workspace import Book, Operations, Workspace
from carnet.core.writing import remote_of, write
from carnet.domain.actor import Actor
from carnet.domain.errors import BadInput, ReadOnly
from carnet.domain.ids import random_token
from carnet.domain.memory import BY_POLICY
from carnet.domain.record import NoteRecord
from carnet.domain.scope import PROJECT
from carnet.domain.text import plural
from carnet.system.files import write_file
from carnet.system.home import Home
from carnet.system.settings import load_settings, store_settings

if TYPE_CHECKING:
    from carnet.core.doctor import Finding
    from carnet.stores.remote.scopes import RemoteScopes
    from carnet.stores.remote.wire import Identity

_OTHER_MIRRORS_SECONDS = 60


@dataclass(frozen=True, slots=True)
class Connection:
    url: str
    tokens: "tuple[Identity, ...]" = ()
    notices: tuple[str, ...] = ()


class Sharing(Operations):
    def sync(self) -> list[str]:
        """Catch up with the server, if there is one, and return what the user should be told."""
        return sync(self._workspace)

    def push(self, *, progress: Progress | None = None) -> ImportReport:
        """Send the server the notes that are kept on this machine. It can be repeated."""
        workspace = self._workspace
        workspace.actor.require_person("push notes to a server")
        remote = remote_of(workspace)
        if not remote:
            raise BadInput("No server is named. Name one first: carnet connect URL")
        _catch_up(workspace, remote)
        books = replace(workspace, scopes=remote.local).books()
        shared = [book for book in books if remote.is_shared(book.scope)]
        if books and not shared:
            raise BadInput("Vaults, and projects without a git remote, stay on this machine.")
        batch = f"import-{random_token(6)}"
        reports = [
            report for book in shared for report in _push(workspace, remote, book, batch, progress)
        ]
        results = tuple(outcome for report in reports for outcome in report.results)
        return ImportReport(
            imported=sum(report.imported for report in reports),
            waiting=sum(report.waiting for report in reports),
            skipped=tuple(each for report in reports for each in report.skipped),
            results=results,
            batch=batch if results else None,
        )


def sync(workspace: Workspace) -> list[str]:
    """Deliver the outbox and update the mirrors. Without a server this does nothing.

    Returns:
        What the user should be told, such as that the server is out of reach.

    Raises:
        StoreError: The server refuses the token.
    """
    remote = remote_of(workspace)
    if not remote or not remote.link.online:
        return []
    from carnet.stores.remote.wire import Unreachable

    try:
        return _catch_up(workspace, remote)
    except (Unreachable, ReadOnly) as error:
        waiting, _ = remote.outbox.counts()
        kept = f" Still to be delivered: {plural(waiting, 'write')}." if waiting else ""
        return [f"{error} Going on with the notes of the last sync.{kept}"]


def connect(
    home: Home, actor: Actor, url: str, tokens: Iterable[str], *, host: str | None
) -> Connection:
    """Check some tokens with a server, then store them and name that server in the settings."""
    from carnet.stores.remote.credentials import Credentials, checked_token, is_exposed, server_url
    from carnet.stores.remote.link import Link, Sender
    from carnet.stores.remote.wire import Identity

    actor.require_person("name a server")
    url = server_url(url)
    link, credentials = Link(url), Credentials(home, url, {})
    kept = credentials.with_stored(map(checked_token, tokens))
    known = [
        link.ask("whoami", {}, Identity, Sender("cli"), each, wait=10) for each in kept or [""]
    ]
    for token in kept:
        credentials.store(token)
    store_settings(home.config_file, url=url, **({"host": host} if host else {}))
    notices = {
        "Agents have no token yet, so they cannot use the server. Connect again with an agent's.": (
            all(each.role != "agent" for each in known)
        ),
        "The two tokens are not one user's, so each has its own global and host notes. "
        "Create both with the same --user.": len({each.user for each in known}) > 1,
        "Over http://, tokens and notes are only as private as the network.": is_exposed(url),
    }
    return Connection(url, tuple(known), tuple(text for text, holds in notices.items() if holds))


def disconnect(home: Home, actor: Actor) -> Connection:
    """Go back to this machine's own stores, and remove the server's tokens and mirrors."""
    from carnet.stores.remote.credentials import Credentials, server_url
    from carnet.stores.remote.mirror import remove_mirrors
    from carnet.stores.remote.outbox import Outbox

    actor.require_person("leave a server")
    named = load_settings(home.config_file, {}, agent_shell=False).url
    if not named:
        raise BadInput(
            f"{home.config_file} names no server. CARNET_URL, if set, is yours to unset."
        )
    credentials = Credentials(home, url := server_url(named), {})
    store_settings(home.config_file, url=None)
    credentials.forget()
    remove_mirrors(credentials.folder, home.cache)
    waiting, _ = Outbox(credentials).counts()
    notice = f"Kept until you connect to it again: {plural(waiting, 'undelivered write')}."
    return Connection(url, notices=(notice,) if waiting else ())


def server_findings(workspace: Workspace) -> Iterator["Finding"]:
    """For `doctor`: how this machine stands with its server."""
    from carnet.core.doctor import Finding

    remote = remote_of(workspace)
    if not remote:
        return
    from carnet.stores.remote.wire import Identity

    waiting, returned = remote.outbox.counts()
    if waiting:
        yield Finding("note", "server", f"Still to be delivered: {plural(waiting, 'write')}.")
    if returned:
        message = (
            f"The server turned down {plural(returned, 'write')} made offline. Read, then remove"
        )
        yield Finding("problem", "server", f"{message}: {remote.outbox.returned}")
    if PROJECT in remote.nearby() and not remote.is_shared(PROJECT):
        yield Finding(
            "note", "server", "This project stays local: it has no git remote, or a vault."
        )
    who = remote.ask("whoami", {}, Identity)
    yield Finding("ok", "server", f"{remote.link.url} knows you as {who.name} ({who.role}).")


def _catch_up(workspace: Workspace, remote: "RemoteScopes") -> list[str]:
    from carnet.core.sending import deliver_outbox, scrub_mirrors

    names = set(remote.shared_nearby())
    # Purges must also reach the mirrors of projects that nobody has open.
    marker = remote.credentials.folder / "synced"
    overdue = not marker.exists() or time.time() - marker.stat().st_mtime > _OTHER_MIRRORS_SECONDS
    if remote.outbox.counts()[0]:
        remote.pull(names)  # A poll gives up on a silent server much sooner than a write does.
    notices = [
        f"The server turned down a write made offline: {why} See {remote.outbox.returned}."
        for why in deliver_outbox(remote, workspace.actor)
    ]
    remote.pull(names.union(remote.mirrored()) if overdue else names)
    scrub_mirrors(workspace, remote)
    if overdue:
        with suppress(OSError):
            write_file(remote.credentials.prepared() / marker.name, b"", durable=False)
    if (project := remote.full_name(PROJECT)) in remote.forbidden:
        notices.append(f"This token may not use {project}, so none of its notes are here.")
    return notices + _first_local_notice(workspace, remote)


def _first_local_notice(workspace: Workspace, remote: "RemoteScopes") -> list[str]:
    """Said until the project has a store, so that nobody takes its first note for shared."""
    if workspace.scope not in (None, PROJECT) or PROJECT not in remote.nearby():
        return []
    if remote.is_shared(PROJECT) or remote.local.vault(PROJECT) or remote.open(PROJECT).exists():
        return []
    return [
        "This project has no git remote to name it by, so its notes stay on this machine. "
        "To share them: git remote add origin URL, then carnet push"
    ]


def _push(
    workspace: Workspace, remote: "RemoteScopes", book: Book, batch: str, progress: Progress | None
) -> Iterator[ImportReport]:
    from carnet.core.import_plan import plan_import
    from carnet.core.importing import ImportNotes
    from carnet.core.synonyms import ChangeSynonyms, synonyms_of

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
    from carnet.core.versions import earlier_versions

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
