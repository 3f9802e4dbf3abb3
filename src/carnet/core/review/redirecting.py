"""Sending a proposed note to another scope, where it goes on waiting."""

from dataclasses import dataclass, replace

from carnet.core.results import Outcome
from carnet.core.review import items
from carnet.core.screen import screen_proposal
from carnet.core.workspace import Workspace
from carnet.core.writing.change import Change, write
from carnet.core.writing.edit import Edit
from carnet.domain.errors import BadInput, Refused, Stale
from carnet.domain.ids import require_portable
from carnet.domain.proposal import Proposal
from carnet.stores.protocol import Shelf


def move_proposal(
    workspace: Workspace, proposal_id: str, to: str, *, seen: str | None = None
) -> Outcome:
    workspace.actor.require_person("move")
    book, proposal = items.find_proposal(workspace, proposal_id)
    to, fingerprint = workspace.target(to), items.fingerprint(book, proposal)
    if to == book.scope:
        raise BadInput(f"{proposal.memory.id} is bound for the {to} scope already.")
    if seen and seen.split(" ")[0] != fingerprint:
        raise items.changed_since_seen(proposal.memory.id)
    source = book.store.read(Shelf.SOURCES, proposal.memory.source_file or "")
    # It arrives before it leaves: a crash between the two leaves a copy, never a gap.
    outcome = write(workspace, ProposalArrives(proposal, source), to)
    write(workspace, ProposalLeaves(proposal.id, fingerprint, to), book.scope)
    return outcome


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
        screen_proposal(self.proposal, workspace.surroundings.known_secrets)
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
        if not proposal or items.fingerprint(edit.book, proposal) != self.fingerprint:
            raise Stale(
                f"The proposal was changed or decided on while it was moving. A copy waits in the "
                f"{self.to} scope: reject it if you do not want it."
            )
        edit.write(Shelf.PROPOSALS, self.id, None)
        if not edit.is_taken(proposal.memory.id):
            edit.drop_sources([proposal.memory])
        edit.audit("move-out", proposal.memory.id, proposal=self.id, to=self.to)
