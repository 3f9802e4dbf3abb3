"""Stashpad's names for things that Carnet calls otherwise, so that its users' scripts still run."""

import click

from carnet.cli.completion import memory_argument
from carnet.cli.handoff import leave
from carnet.cli.rendering import outcome_text
from carnet.cli.session import Session, with_session
from carnet.cli.usage import off, on

hooks = click.Group("hooks", [off, on], help="The same as `carnet off` and `carnet on`.")
handover = click.Command(
    "handover",
    params=leave.params,
    callback=leave.callback,
    help="The same as `carnet handoff leave`.",
)


@click.command()
@memory_argument
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@with_session
def anchor(session: Session, memory_id: str, paths: tuple[str, ...]) -> None:
    """Add citations, like `update --cite`."""
    cited = session.carnet.get(memory_id).cites
    outcome = session.carnet.update(memory_id, cites=[*cited, *paths])
    session.show(outcome, outcome_text(session, outcome, "Updated"))


@click.command()
@memory_argument
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@with_session
def unanchor(session: Session, memory_id: str, paths: tuple[str, ...]) -> None:
    """Drop some citations, or all, like `update --cite`."""
    cited = session.carnet.get(memory_id).cites
    kept = [each for each in cited if paths and not {each.path, str(each)}.intersection(paths)]
    outcome = session.carnet.update(memory_id, cites=kept)
    session.show(outcome, outcome_text(session, outcome, "Updated"))


@click.command()
@click.option("--changed", is_flag=True, help="Only those that are not fresh.")
@with_session
def anchors(session: Session, changed: bool) -> None:
    """List every citation with its state."""
    rows = [
        {"id": note.id, "citation": str(each.citation), "state": each.state}
        for note in session.carnet.list()
        for each in note.citations
        if not changed or each.state != "fresh"
    ]
    session.show(rows, "\n".join("  ".join(row.values()) for row in rows) or "No citations.")
