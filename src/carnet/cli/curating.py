"""Commands for what only a person does to a memory."""

import click

from carnet.cli.completion import memory_argument
from carnet.cli.rendering import outcome_text
from carnet.cli.session import Session, with_session


@click.command()
@memory_argument
@with_session
def pin(session: Session, memory_id: str) -> None:
    """Keep a memory in every brief."""
    outcome = session.carnet.pin(memory_id)
    session.show(outcome, outcome_text(session, outcome, "Pinned"))


@click.command()
@memory_argument
@with_session
def unpin(session: Session, memory_id: str) -> None:
    """Stop keeping a memory in every brief."""
    outcome = session.carnet.unpin(memory_id)
    session.show(outcome, outcome_text(session, outcome, "Unpinned"))


@click.command()
@memory_argument
@with_session
def confirm(session: Session, memory_id: str) -> None:
    """Say that a memory is still true, also of today's code."""
    outcome = session.carnet.confirm(memory_id)
    session.show(outcome, outcome_text(session, outcome, "Confirmed"))


@click.command()
@memory_argument
@click.argument("scope_name", metavar="[SCOPE]", required=False)
@click.option("--to", metavar="SCOPE", help="The same as SCOPE.")
@click.option("--here", is_flag=True, help="Into this worktree, for its branch to carry.")
@with_session
def move(
    session: Session, memory_id: str, scope_name: str | None, to: str | None, here: bool
) -> None:
    """Move a memory to another scope, or into this branch.

    Example: carnet move commit-style global
    """
    destination = scope_name or to
    if not destination and not here and session.scope:
        destination, session.scope = session.scope, None  # `move ID --global` says where to.
    if bool(destination) == here:
        raise click.UsageError("Give a SCOPE to move to, or --here.")
    outcome = (
        session.carnet.move(memory_id, destination)
        if destination
        else session.carnet.move_here(memory_id)
    )
    session.show(
        outcome, f"{outcome.id} is in {'this worktree' if here else f'the {outcome.scope} scope'}."
    )


@click.command()
@memory_argument
@click.option("--yes", is_flag=True, help="Do not ask.")
@with_session
def purge(session: Session, memory_id: str, yes: bool) -> None:
    """Erase a memory and every trace of it."""
    session.actor.require_person("purge")
    session.confirm(f"Erase {memory_id} with its history? This cannot be undone.", yes=yes)
    outcome = session.carnet.purge(memory_id)
    session.show(outcome, outcome_text(session, outcome, "Purged"))
