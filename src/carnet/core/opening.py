"""Putting a workspace together from the machine's settings and the caller's folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from carnet.core.library import Library
from carnet.core.surroundings import Surroundings
from carnet.core.workspace import Workspace
from carnet.domain.actor import Actor
from carnet.domain.errors import StoreError
from carnet.domain.scope import parse_scope
from carnet.stores.folder.layout import find_project
from carnet.stores.scopes import LocalScopes
from carnet.system.home import Home

PathLike = str | os.PathLike[str]


def open_workspace(
    actor: Actor,
    *,
    dir: PathLike | None = None,
    scope: str | None = None,
    cwd: PathLike | None = None,
    vault: PathLike | None = None,
    environ: Mapping[str, str] = os.environ,
    agent_shell: bool = False,
    ask_passphrase: Callable[[], str] | None = None,
    patience: int = 300,
) -> Workspace:
    """For surfaces, each of which knows who its caller is.

    Args:
        agent_shell: An agent may have set the environment, so it cannot loosen the policy.
        patience: The largest backlog of notes that a search embeds before it answers.
    """
    try:
        start = Path(cwd or ".").resolve()
    except OSError:
        raise StoreError("The current folder no longer exists. Change to one that does.") from None
    home = Home.find(environ)
    named, vault = dir or environ.get("CARNET_DIR"), vault or environ.get("CARNET_VAULT")
    project = find_project(start, named=Path(named) if named else None, user_data=home.data)
    surroundings = Surroundings(
        home,
        project,
        cwd=start,
        environ=environ,
        agent_shell=agent_shell,
        ask_passphrase=ask_passphrase,
    )
    scopes = LocalScopes(
        home,
        surroundings.settings,
        project,
        environ=environ,
        vault=start / Path(vault).expanduser() if vault else None,
        ask_passphrase=ask_passphrase,
    )
    library = Library(home.models, patience=patience)
    return Workspace(actor, scopes, library, surroundings, parse_scope(scope) if scope else None)
