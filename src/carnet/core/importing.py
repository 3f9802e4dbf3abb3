"""Importing: the shared stages that check and write what any importer has read."""

import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from carnet.core.deciding import CHUNK, Progress, Reject
from carnet.core.edit import Edit
from carnet.core.handoff_shelf import MAX_OPEN, LeaveHandoff, short_hash
from carnet.core.import_plan import ALREADY_THERE, UNDONE, file_of, plan_import, refusal_of
from carnet.core.outdated import ProposeOutdated, outdated_notes
from carnet.core.policy import draft_proposal, enact
from carnet.core.results import ImportReport, Outcome
from carnet.core.saving import Forget
from carnet.core.screen import screen
from carnet.core.selection import Words, words_of
from carnet.core.snapshots import snapshot_before
from carnet.core.synonyms import ChangeSynonyms
from carnet.core.versions import earlier_versions
from carnet.core.workspace import Book, Operations, Workspace
from carnet.core.writing import Change, write
from carnet.domain.codec import dumps
from carnet.domain.errors import BadInput, CarnetError, NotFound, StoreError
from carnet.domain.ids import portable_id, random_token, require_portable
from carnet.domain.memory import BY_POLICY, Memory
from carnet.domain.record import HandoffRecord, NoteRecord, Record, Skipped, SynonymRecord
from carnet.domain.scope import PROJECT
from carnet.guard.copies import copy_key
from carnet.guard.secrets import mask_secrets
from carnet.stores.protocol import Log, LogEntry, Shelf

if TYPE_CHECKING:
    from carnet.importers.discovery import Found

PathLike = str | os.PathLike[str]


class Importing(Operations):
    def import_files(
        self,
        paths: PathLike | Iterable[PathLike],
        *,
        format: str | None = None,
        accept: bool = False,
        dry_run: bool = False,
        source_ref: str | None = None,
        tags: Words = (),
        progress: Progress | None = None,
    ) -> ImportReport:
        """Bring in files or folders. Their notes wait for review unless a person passes `accept`.

        What is already there is skipped, so an import can be repeated, or resumed.
        """
        each = [paths] if isinstance(paths, str | os.PathLike) else paths
        return import_paths(
            self._workspace,
            each,
            format=format,
            accept=accept,
            dry_run=dry_run,
            source_ref=source_ref,
            tags=tags,
            progress=progress,
        )

    def importable(self) -> list["Found"]:
        """What other tools keep for this project, in their usual places."""
        from carnet.importers.discovery import discover

        here = self._workspace.surroundings
        return discover(
            here.project.root if here.project else here.cwd, here.user_folder, here.environ
        )

    def undo_import(self, batch: str) -> list[Outcome]:
        """Take an import back: drop its proposals, and end the notes that it made current."""
        workspace = replace(self._workspace, scope="all")
        workspace.actor.require_person("undo an import")
        outcomes: list[Outcome] = []
        for book in workspace.books():
            waiting = tuple(
                each.id for each in book.catalog.queue.proposals() if each.batch == batch
            )
            if waiting:
                outcomes += write(workspace, Reject(waiting, remember=False), book.scope)
            logged = [entry for entry in book.store.log(Log.AUDIT) if entry.get("batch") == batch]
            taken = (each for each in logged if each.get("action") in ("import", "accept"))
            ids = {str(each.get("id")) for each in taken if _was_added(workspace, book, each)}
            now = workspace.now().timestamp()
            entries = filter(None, map(book.catalog.entries.get, sorted(ids)))
            if live := tuple(e.id for e in entries if book.catalog.status(e, now) != "ended"):
                write(workspace, Forget(live, UNDONE), book.scope)
                outcomes += [Outcome(memory_id, "ended", book.scope) for memory_id in live]
        if not outcomes:
            raise NotFound(
                f"Nothing is left of an import named {batch}. `carnet audit` names each."
            )
        return outcomes


def import_paths(
    workspace: Workspace,
    given: Iterable[PathLike],
    *,
    format: str | None = None,
    accept: bool = False,
    dry_run: bool = False,
    source_ref: str | None = None,
    tags: Words = (),
    progress: Progress | None = None,
) -> ImportReport:
    if accept:
        workspace.actor.require_person("accept")
    paths = [workspace.surroundings.cwd / Path(path).expanduser() for path in given]
    records = _read(workspace, paths, format)
    batch = f"import-{random_token(6)}"
    reports = [ImportReport(skipped=tuple(each for each in records if isinstance(each, Skipped)))]
    by_scope: dict[str, list[NoteRecord]] = {workspace.target(): []}
    for record in records:
        if isinstance(record, NoteRecord):
            if added := words_of(tags):
                tagged = replace(
                    record.memory, tags=tuple(dict.fromkeys((*record.memory.tags, *added)))
                )
                record = replace(record, memory=tagged)
            try:
                by_scope.setdefault(workspace.target(record.scope), []).append(record)
            except BadInput as error:
                reports.append(ImportReport(skipped=(Skipped(record.where, str(error)),)))
    done, total = 0, sum(map(len, by_scope.values()))
    for scope, notes in by_scope.items():
        if not notes:
            continue
        plan = plan_import(
            workspace, workspace.book(scope), notes, accept=accept, source_ref=source_ref
        )
        reports.append(ImportReport(skipped=tuple(plan.skipped)))
        done += len(plan.skipped)
        if plan.records and not dry_run:
            snapshot_before(workspace, scope, "import")
        for start in range(0, len(plan.records), CHUNK):
            chunk = tuple(plan.records[start : start + CHUNK])
            revised = tuple(each.memory.id for each in chunk if each.memory.id in plan.revised)
            change = ImportNotes(chunk, batch, accept, revised)
            reports.append(_run(workspace, change, scope, dry_run))
            done += len(change.records)
            if progress:
                progress(done, total)
        pages = _project_pages(workspace, paths, notes) if scope == PROJECT else set()
        if gone := outdated_notes(
            workspace.book(scope), pages, plan.met, workspace.now().timestamp()
        ):
            reports.append(_run(workspace, ProposeOutdated(gone), scope, dry_run))
    if handoffs := tuple(each for each in records if isinstance(each, HandoffRecord)):
        reports.append(_run(workspace, ImportHandoffs(handoffs), workspace.target(), dry_run))
    reports.append(_import_synonyms(workspace, records, dry_run))
    return _summed(reports, batch, dry_run)


@dataclass(frozen=True)
class ImportNotes(Change[ImportReport]):
    verb = "import"
    person_only = False

    records: tuple[NoteRecord, ...]
    batch: str
    accept: bool = False
    revised: tuple[str, ...] = ()  # The notes that their source has changed since it was imported.

    def check(self, workspace: Workspace) -> None:
        if self.accept:
            workspace.actor.require_person("accept")
        require_portable(self.batch)  # It goes into the audit log, which holds no free text.

    def apply(self, edit: Edit) -> ImportReport:
        results, skipped = [], []
        known = edit.workspace.surroundings.known_secrets
        # The plan leaves these out, but an agent's mirror shows no waiting or rejected text.
        queued = () if edit.actor.is_person else edit.catalog.queue.waiting()
        waits = {key for each, key in queued if each.action == "save" and each.batch != self.batch}
        for record in self.records:
            key = copy_key(record.memory.text)
            if refusal := refusal_of(record, known):
                skipped.append(Skipped(record.where, f"{refusal.reason}: {refusal}"))
                edit.audit("refuse", None, reason=refusal.reason, batch=self.batch)
                continue
            if not record.memory.text.strip():
                skipped.append(Skipped(record.where, "it has no text"))
            elif edit.store.stamp(Shelf.REJECTED, key):
                skipped.append(Skipped(record.where, "rejected: a person has rejected this text"))
            elif key in waits or (
                edit.is_taken(record.memory.id) and record.memory.id not in self.revised
            ):
                skipped.append(Skipped(record.where, ALREADY_THERE))
            else:
                results.append(self._write(edit, record))
        waiting = sum(outcome.status == "waiting" for outcome in results)
        return ImportReport(
            len(results) - waiting, waiting, skipped=tuple(skipped), results=tuple(results)
        )

    def _write(self, edit: Edit, record: NoteRecord) -> Outcome:
        memory = record.memory
        if edit.actor.is_person:
            memory = replace(memory, author=memory.author or edit.actor.name)
        else:  # An agent can write the file that it imports, so that proves nothing.
            source_type = "import" if memory.source_type == "user" else memory.source_type
            memory = replace(
                memory, author=edit.actor.name, source_type=source_type, pinned=False, commands=()
            )
            memory = replace(memory, accepted_by=None, confirmed_at=None, source_file=None)
            record = replace(record, history=())  # No reviewer sees it, yet it would be approved.
        proposal = draft_proposal(edit, "save", memory, [])
        if memory.id in self.revised:
            entry = edit.entry(memory.id)
            old = entry.memory
            memory = replace(
                memory, created_at=old.created_at, pinned=old.pinned, commands=old.commands
            )
            proposal = draft_proposal(edit, "update", memory, [entry])
        # Named after its note, so that a later run with `accept` can take it off the queue.
        proposal = replace(
            proposal, id=_proposal_id(memory), batch=self.batch, history=record.history
        )
        if record.waiting or not (self.accept or edit.workspace.settings.review == "none"):
            edit.propose(proposal)
            edit.audit("propose", memory.id, proposal=proposal.id, batch=self.batch)
            return Outcome(memory.id, "waiting", edit.book.scope, proposal.id)
        kept = memory.accepted_by if memory.accepted_by != BY_POLICY else None
        by_import = None if memory.source_type == "user" else edit.actor.name
        outcome = enact(
            edit, proposal, accepted_by=(kept or by_import) if self.accept else BY_POLICY
        )
        edit.audit("import", memory.id, proposes=proposal.action, batch=self.batch)
        if edit.store.stamp(Shelf.PROPOSALS, proposal.id):
            edit.write(Shelf.PROPOSALS, proposal.id, None)
        if record.forget_reason and outcome.status == "current":
            request = draft_proposal(
                edit, "forget", edit.written[memory.id], [], reason=record.forget_reason
            )
            edit.propose(replace(request, targets=(edit.target(memory.id),), batch=self.batch))
        return outcome


@dataclass(frozen=True)
class ImportHandoffs(Change[ImportReport]):
    verb = "import"
    person_only = False

    records: tuple[HandoffRecord, ...]

    def apply(self, edit: Edit) -> ImportReport:
        skipped, is_person = [], edit.actor.is_person
        for number, record in enumerate(self.records):
            key = portable_id(record.handoff.id)
            key = key if is_person else f"h-{short_hash(key)[:6]}"
            handoff = replace(record.handoff, id=key)
            try:
                screen(record.handoff, edit.workspace.surroundings.known_secrets)
                if handoff.expires_at <= edit.now:
                    skipped.append(Skipped(record.where, "the handoff has expired"))
                elif edit.store.stamp(Shelf.HANDOFFS, key):
                    skipped.append(Skipped(record.where, ALREADY_THERE))
                elif is_person:
                    edit.write(Shelf.HANDOFFS, key, dumps(handoff))
                    edit.audit("handoff-import", key)
                elif number - len(skipped) >= MAX_OPEN:
                    skipped.append(Skipped(record.where, "too many handoffs are open"))
                else:  # Handoffs skip review, so an agent's keep their limits and signature.
                    leave = LeaveHandoff(replace(handoff, automatic=False))
                    leave.check(edit.workspace)
                    leave.apply(edit)
            except StoreError:
                raise
            except CarnetError as error:
                skipped.append(Skipped(record.where, f"{error.reason}: {error}"))
        return ImportReport(handoffs=len(self.records) - len(skipped), skipped=tuple(skipped))


def _read(workspace: Workspace, paths: list[Path], format: str | None) -> list[Record]:
    from carnet.importers.formats import read_records

    here = workspace.surroundings
    root = here.project.root if here.project else None
    return [
        each
        for path in paths
        for each in read_records(path, format=format, root=root, passphrase=here.passphrase)
    ]


def _project_pages(workspace: Workspace, paths: list[Path], notes: list[NoteRecord]) -> set[str]:
    """The project's own Markdown files among the sources. Files elsewhere may share a name."""
    project = workspace.surroundings.project
    if not project or not all(path.resolve().is_relative_to(project.root) for path in paths):
        return set()
    files = {file_of(each.memory) for each in notes if each.memory.source_ref == each.where}
    return {name for name in files if name.lower().endswith((".md", ".mdc"))}


def _was_added(workspace: Workspace, book: Book, logged: LogEntry) -> bool:
    """Whether an import made a note current, rather than bringing a current one up to date."""
    if logged.get("proposes") != "update":
        return logged.get("proposes") == "save"
    earlier = earlier_versions(workspace, book, str(logged.get("id")))
    return bool(earlier) and earlier[-1].memory.end_reason == UNDONE


def _proposal_id(memory: Memory) -> str:
    return "p-" + hashlib.sha256(f"{memory.id} {copy_key(memory.text)}".encode()).hexdigest()[:12]


def _run(
    workspace: Workspace, change: Change[ImportReport], scope: str, dry_run: bool
) -> ImportReport:
    if dry_run:
        return change.apply(Edit(workspace, workspace.book(scope)))  # Its batch is never committed.
    return write(workspace, change, scope)


def _import_synonyms(workspace: Workspace, records: list[Record], dry_run: bool) -> ImportReport:
    skipped = []
    for record in records:
        if isinstance(record, SynonymRecord) and not dry_run:
            try:
                write(workspace, ChangeSynonyms(add=(record.words,)), workspace.target())
            except StoreError:
                raise
            except CarnetError as error:
                skipped.append(Skipped(record.where, str(error)))
    return ImportReport(skipped=tuple(skipped))


def _summed(reports: list[ImportReport], batch: str, dry_run: bool) -> ImportReport:
    results = tuple(outcome for report in reports for outcome in report.results)
    skipped = (each for report in reports for each in report.skipped)
    return ImportReport(
        imported=sum(report.imported for report in reports),
        waiting=sum(report.waiting for report in reports),
        outdated=sum(report.outdated for report in reports),
        handoffs=sum(report.handoffs for report in reports),
        skipped=tuple(replace(each, where=mask_secrets(each.where)) for each in skipped),
        results=results,
        batch=batch if results and not dry_run else None,
        dry_run=dry_run,
    )
