"""The model and the index."""

import sys

import click

from carnet.cli.output import progress, say
from carnet.cli.session import Session, with_session
from carnet.domain.text import plural


@click.group()
def model() -> None:
    """Install the model that finds notes by meaning."""


@model.command()
@with_session
def install(session: Session) -> None:
    """Download the model that the settings name (the default is 23 MB)."""
    if session.workspace.model_problem():
        say("Downloading the search model.", to=sys.stderr)
    with progress("Downloading", in_bytes=True) as report:
        folder = session.carnet.install_model(progress=report)
    session.show({"installed": True, "folder": str(folder)}, f"The model is ready, in {folder}.")


@click.command()
@with_session
def reindex(session: Session) -> None:
    """Embed every memory now, instead of bit by bit."""
    with progress("Indexing") as report:
        count = session.carnet.reindex(progress=report)
    problem = session.workspace.model_problem()
    text = f"Indexed {plural(count, 'memory')}" + (
        f" by their words only. {problem}" if problem else "."
    )
    session.show({"indexed": count, "by_meaning": not problem}, text)
