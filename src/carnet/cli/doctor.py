"""Finding out what Carnet uses, and what is wrong."""

import click

from carnet.cli.output import paint
from carnet.cli.session import Session, with_session

_MARKS = {"ok": ("ok     ", "green"), "note": ("note   ", "yellow"), "problem": ("problem", "red")}


@click.command()
@with_session
def doctor(session: Session) -> int:
    """Check the set-up, and say what to fix."""
    findings = session.carnet.doctor()
    healthy = all(finding.level != "problem" for finding in findings)
    lines = [f"{paint(*_MARKS[finding.level])}  {finding.message}" for finding in findings]
    session.show({"ok": healthy, "results": findings}, "\n".join(lines))
    return 0 if healthy else 1


@click.command()
@with_session
def where(session: Session) -> None:
    """Show which stores and settings apply here."""
    found = session.carnet.where()
    rows = [
        (
            each.scope,
            f"{each.location}{'' if each.exists else ' (not created yet)'}  "
            f"{paint(each.name, 'dim')}",
        )
        for each in found.stores
    ]
    rows += [
        ("found by", found.found_by or "nothing: this folder is no project"),
        ("queue", found.queue or "none"),
        ("settings", found.config),
        ("cache", found.cache),
        ("you are", found.actor),
        ("review", found.policy),
    ]
    session.show(found, "\n".join(f"{name:<9} {value}" for name, value in rows))
