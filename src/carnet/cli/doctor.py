"""Finding out what Carnet uses, and what is wrong."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from carnet.cli.output import paint
from carnet.cli.session import Session, with_session

if TYPE_CHECKING:
    from carnet.core.doctor import Finding

_MARKS = {"ok": ("ok     ", "green"), "note": ("note   ", "yellow"), "problem": ("problem", "red")}


@click.command()
@click.argument("names", metavar="[CLIENT]...", nargs=-1)
@click.option(
    "--client", "with_clients", is_flag=True, help="Also start the server as each client would."
)
@click.option("--fix", is_flag=True, help="First mend what can be mended safely.")
@with_session
def doctor(session: Session, names: tuple[str, ...], with_clients: bool, fix: bool) -> int:
    """Check the set-up, and say what to fix."""
    from carnet.core.doctor import Finding
    from carnet.hooks.failures import last_failure

    findings = [Finding("ok", "fix", done) for done in (session.carnet.repair() if fix else ())]
    findings += session.carnet.doctor()
    if failure := last_failure(session.workspace.surroundings.home):
        what = f"{failure.event} for {failure.client}, on {failure.at:%Y-%m-%d at %H:%M} UTC"
        findings.append(
            Finding("note", "hook", f"The last hook to fail was {what}: {failure.problem}")
        )
    if with_clients or names:
        findings += _clients(session, names)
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


def _clients(session: Session, names: tuple[str, ...]) -> Iterator["Finding"]:
    from carnet.clients.catalog import client_named
    from carnet.clients.checks import check_client, set_up_clients
    from carnet.clients.place import Place

    project = session.workspace.surroundings.project
    place = Place.here(project=project.root if project else None)
    for name in names or set_up_clients(place) or ["generic"]:
        yield from check_client(client_named(name).name, place)
