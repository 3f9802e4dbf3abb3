"""Second thoughts: decisions that can be taken back, and proposals that belong elsewhere."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from carnet.core import drafts, review
from carnet.core.deciding import Accept, Choice, Reject
from carnet.core.edit import Edit
from carnet.core.entry import read_entry
from carnet.core.results import Outcome
from carnet.core.saving import Forget
from carnet.core.screen import screen_memory
from carnet.core.versions import earlier_versions
from carnet.core.workspace import Operations, Workspace
from carnet.core.writing import Change, write
from carnet.domain.codec import loads
from carnet.domain.errors import BadInput, Refused, Stale
from carnet.domain.ids import require_portable
from carnet.domain.memory import Memory
from carnet.domain.proposal import Proposal, Rejection
from carnet.domain.scope import split_reference
from carnet.stores.protocol import Shelf, Standing


@dataclass(frozen=True, slots=True)
class Trace:
    """A document as a decision found it, and a hash of how it left it."""

    shelf: str
    key: str
    before: bytes | None
    after: str


@dataclass(frozen=True, slots=True)
class Receipt:
    """What `undo` needs to take a decision back. It holds note text: write it nowhere."""

    outcome: Outcome
    traces: tuple[Trace, ...]
    approved: tuple[str, ...]  # The digests of the notes' versions that were approved before.


class Undoing(Operations):
    def settle(
        self,
        verb: Literal["accept", "reject", "forget"],
        reference: str,
        *,
        seen: str,
        text: str | None = None,
        replace: str | None = None,
        cites: Iterable[str] = (),
        reason: str | None = None,
        overrule: bool = False,
    ) -> Receipt:
        """Do as `accept`, `reject` or `forget` does, in a way that `undo` can take back.

        Args:
            seen: From the `ReviewItem` that was shown; for `forget`, the note's `digest`.

        Raises:
            Stale: What was shown has changed.
        """
        workspace = self._workspace
        workspace.actor.require_person(verb)
        reason = drafts.clean_text(reason) if reason else None
        if verb == "forget":
            book, entry = workspace.find(reference)
            return write(workspace, Settle(verb, Choice(entry.id, seen), reason), book.scope)
        book, proposal = review.find_proposal(workspace, reference)
        scope, replaced = split_reference(replace or "")
        if scope and workspace.target(scope) != book.scope:
            raise BadInput("A note can replace only one in its own scope.")
        cites = cites if verb == "accept" else ()
        choice = Choice(
            proposal.id,
            seen,
            text=None if text is None else drafts.clean_text(text),
            replaces=replaced or None,
            cites=drafts.fields_from(workspace, {"cites": cites}, book.scope)["cites"],
        )
        receipt = write(workspace, Settle(verb, choice, reason, overrule), book.scope)
        review.forget_seen(book, [proposal])
        return receipt

    def undo(self, receipt: Receipt) -> Outcome:
        """Put back, byte for byte, what a decision changed.

        Raises:
            Stale: Any of it has changed since. Then nothing is undone.
        """
        scope = receipt.outcome.scope
        outcome = write(self._workspace, Undo(receipt), scope)
        # A store withdraws approvals last, so those of earlier versions need a write of their own.
        write(self._workspace, ApproveAgain(_note_ids(receipt.traces), receipt.approved), scope)
        return outcome

    def move_proposal(self, proposal_id: str, to: str, *, seen: str | None = None) -> Outcome:
        """Send a proposed note to another scope, where it goes on waiting."""
        workspace = self._workspace
        workspace.actor.require_person("move")
        book, proposal = review.find_proposal(workspace, proposal_id)
        to, fingerprint = workspace.target(to), review.fingerprint(book, proposal)
        if to == book.scope:
            raise BadInput(f"{proposal.memory.id} is bound for the {to} scope already.")
        if seen and seen.split(" ")[0] != fingerprint:
            raise _changed(proposal.memory.id)
        source = book.store.read(Shelf.SOURCES, proposal.memory.source_file or "")
        # It arrives before it leaves: a crash between the two leaves a copy, never a gap.
        outcome = write(workspace, ProposalArrives(proposal, source), to)
        write(workspace, ProposalLeaves(proposal.id, fingerprint, to), book.scope)
        return outcome


@dataclass(frozen=True)
class Settle(Change[Receipt]):
    """A decision, with a record of what it replaces that is taken under the same lock."""

    verb = "decide on a memory"

    decision: Literal["accept", "reject", "forget"]
    choice: Choice  # For `forget`, it names a memory.
    reason: str | None = None
    overrule: bool = False

    def check(self, workspace: Workspace) -> None:
        self._change().check(workspace)

    def apply(self, edit: Edit) -> Receipt:
        if self.decision != "accept":  # `Accept` has its own, closer check.
            self._require_as_seen(edit)
        result = self._change().apply(edit)
        outcome = result[0] if isinstance(result, tuple) else result
        documents = dict(edit.batch.documents)
        if self.decision == "accept":  # Accepting a file approves it without writing it.
            unwritten = edit.store.read(Shelf.MEMORIES, outcome.id)
            documents.setdefault((Shelf.MEMORIES, outcome.id), unwritten)
        traces = tuple(
            Trace(shelf.value, key, edit.store.read(shelf, key), _hash(after))
            for (shelf, key), after in documents.items()
        )
        approved = (
            digest
            for _, digest in _versions(edit, _note_ids(traces))
            if edit.store.standing(digest) is Standing.APPROVED
        )
        return Receipt(outcome, traces, tuple(approved))

    def _change(self) -> Accept | Reject | Forget:
        if self.decision == "accept":
            return Accept((self.choice,), self.overrule)
        if self.decision == "reject":
            return Reject((self.choice.proposal,), self.reason)
        return Forget((self.choice.proposal,), self.reason or "")

    def _require_as_seen(self, edit: Edit) -> None:
        name, seen = self.choice.proposal, (self.choice.seen or "").split(" ")[0]
        if self.decision == "forget" and edit.entry(name).digest != seen:
            raise _changed(name)
        # A file's proposal is not in the queue, and its id already stands for its content.
        proposal = edit.catalog.queue.get(name) if self.decision == "reject" else None
        if proposal and review.fingerprint(edit.book, proposal) != seen:
            raise _changed(proposal.memory.id)


@dataclass(frozen=True)
class Undo(Change[Outcome]):
    verb = "undo"

    receipt: Receipt

    def check(self, workspace: Workspace) -> None:
        known = workspace.surroundings.known_secrets
        for trace in self.receipt.traces:
            if trace.shelf not in (Shelf.MEMORIES, Shelf.HISTORY, Shelf.PROPOSALS, Shelf.REJECTED):
                raise BadInput("That is not the receipt of a decision.")
            if trace.before is None:
                continue
            if trace.shelf == Shelf.PROPOSALS:
                _screen(workspace, loads(Proposal, trace.before))
            elif trace.shelf == Shelf.REJECTED:
                _screen(workspace, loads(Rejection, trace.before).proposal)
            else:
                read_entry(trace.key.partition("/")[0], "", trace.before, known)

    def apply(self, edit: Edit) -> Outcome:
        done, traces = self.receipt.outcome, self.receipt.traces
        for trace in traces:
            if _hash(edit.store.read(Shelf(trace.shelf), trace.key)) != trace.after:
                name = trace.key if trace.shelf == Shelf.MEMORIES else done.id
                raise Stale(f"{name} has changed since, so that decision cannot be undone.")
        # In reverse, a proposal is back before its note goes: a crash loses neither.
        for trace in reversed(traces):
            if _hash(trace.before) != trace.after:
                edit.write(Shelf(trace.shelf), trace.key, trace.before)
            if trace.shelf == Shelf.MEMORIES:
                self._restore_approval(edit, trace)
        edit.audit("undo", done.id, proposal=done.proposal)
        return Outcome(done.id, "waiting" if done.proposal else "current", edit.book.scope)

    def _restore_approval(self, edit: Edit, trace: Trace) -> None:
        old = read_entry(trace.key, "", trace.before, ()) if trace.before else None
        digest = old.digest if old and old.digest in self.receipt.approved else ""
        edit.approve(edit.entry(trace.key).memory, digest, only=True)


@dataclass(frozen=True)
class ApproveAgain(Change[None]):
    verb = "undo"

    ids: tuple[str, ...]
    digests: tuple[str, ...]

    def apply(self, edit: Edit) -> None:
        for memory, digest in _versions(edit, self.ids):
            if digest in self.digests and edit.store.standing(digest) is not Standing.APPROVED:
                edit.approve(memory, digest)


@dataclass(frozen=True)
class ProposalArrives(Change[Outcome]):
    verb = "move"

    proposal: Proposal
    source: bytes | None = None

    def check(self, workspace: Workspace) -> None:
        if self.proposal.action != "save" or self.proposal.targets:
            raise BadInput(
                "This proposal changes a memory in its own scope. Settle on it, then move the note."
            )
        _screen(workspace, self.proposal)
        require_portable(self.proposal.id)
        require_portable(self.proposal.memory.id)

    def apply(self, edit: Edit) -> Outcome:
        proposal, memory = self.proposal, self.proposal.memory
        others = (each for each in edit.catalog.queue.proposals() if each != proposal)
        if edit.is_taken(memory.id) or any(
            each.id == proposal.id or each.memory.id == memory.id for each in others
        ):
            raise Refused(
                "exists", f"The {edit.book.scope} scope has another note named {memory.id}."
            )
        if memory.supersedes and edit.is_taken(memory.supersedes):
            memory = replace(memory, supersedes=None)  # Here that id is some other note's.
        if self.source is not None and memory.source_file:
            edit.write(Shelf.SOURCES, memory.source_file, self.source)
        edit.propose(replace(proposal, memory=memory))
        edit.audit("move-in", memory.id, proposal=proposal.id)
        return Outcome(memory.id, "waiting", edit.book.scope, proposal.id)


@dataclass(frozen=True)
class ProposalLeaves(Change[None]):
    verb = "move"

    id: str
    fingerprint: str
    to: str

    def apply(self, edit: Edit) -> None:
        proposal = edit.catalog.queue.get(self.id)
        if not proposal or review.fingerprint(edit.book, proposal) != self.fingerprint:
            raise Stale(
                f"The proposal was changed or decided on while it was moving. A copy waits in the "
                f"{self.to} scope: reject it if you do not want it."
            )
        edit.write(Shelf.PROPOSALS, self.id, None)
        if not edit.is_taken(proposal.memory.id):
            edit.drop_sources([proposal.memory])
        edit.audit("move-out", proposal.memory.id, proposal=self.id, to=self.to)


def _hash(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def _changed(memory_id: str) -> Stale:
    return Stale(f"{memory_id} has changed since you saw it. Read it again.")


def _note_ids(traces: Iterable[Trace]) -> tuple[str, ...]:
    return tuple(trace.key for trace in traces if trace.shelf == Shelf.MEMORIES)


def _versions(edit: Edit, ids: Iterable[str]) -> list[tuple[Memory, str]]:
    """Each of these notes that the store has, with the digest of each of its versions."""
    notes = filter(None, (edit.workspace.entry(edit.book, memory_id) for memory_id in ids))
    return [
        (note.memory, version.digest)
        for note in notes
        for version in (note, *earlier_versions(edit.workspace, edit.book, note.id))
    ]


def _screen(workspace: Workspace, proposal: Proposal) -> None:
    for memory in (proposal.memory, *proposal.history, Memory("", proposal.reason or "")):
        screen_memory(memory, workspace.surroundings.known_secrets, overrule=True)
