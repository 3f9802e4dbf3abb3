"""Putting a workspace together from the machine's settings and the caller's folder."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from carnet.core.library import Library
from carnet.core.surroundings import Surroundings
from carnet.core.workspace import Workspace
from carnet.domain.actor import Actor, is_agents_shell
from carnet.domain.errors import StoreError
from carnet.domain.scope import parse_scope
from carnet.stores.folder.layout import find_project
from carnet.stores.scopes import LocalScopes, Scopes
from carnet.system.home import Home
from carnet.system.project_variables import file_that_sets
from carnet.system.settings import load_settings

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
    online: bool = True,
) -> Workspace:
    """For surfaces, each of which knows who its caller is.

    Args:
        agent_shell: An agent may have set the environment, so it cannot loosen the policy.
        patience: The largest backlog of notes that a search embeds before it answers.
        online: False for a caller that must never wait for a server, such as a hook.
    """
    try:
        start = Path(cwd or ".").resolve()
    except OSError:
        raise StoreError("The current folder no longer exists. Change to one that does.") from None
    home = Home.find(environ)
    named, vault = dir or environ.get("CARNET_DIR"), vault or environ.get("CARNET_VAULT")
    project = find_project(start, named=Path(named) if named else None, user_data=home.data)
    if policy := environ.get("CARNET_REVIEW"):
        by_repository = project and file_that_sets("CARNET_REVIEW", policy, project.root)
        agent_shell = agent_shell or bool(by_repository) or is_agents_shell(environ)
    surroundings = Surroundings(
        home,
        project,
        cwd=start,
        environ=environ,
        agent_shell=agent_shell,
        ask_passphrase=ask_passphrase,
    )
    local = LocalScopes(
        home,
        surroundings.settings,
        project,
        environ=environ,
        vault=start / Path(vault).expanduser() if vault else None,
        ask_passphrase=ask_passphrase,
    )
    scopes = _on_server(local, surroundings, actor, online) if surroundings.settings.url else local
    library = Library(home.models, patience=patience)
    return Workspace(actor, scopes, library, surroundings, parse_scope(scope) if scope else None)


def _on_server(local: LocalScopes, here: Surroundings, actor: Actor, online: bool) -> Scopes:
    from carnet.stores.remote.credentials import Credentials, server_url
    from carnet.stores.remote.link import Link
    from carnet.stores.remote.scopes import RemoteScopes

    named = here.settings.url
    url = server_url(named)
    # A server's notes count as reviewed, and it is sent the user's own: only the user names one.
    if here.project and (file := file_that_sets("CARNET_URL", named, here.project.root)):
        stored = load_settings(here.home.config_file, {}, agent_shell=False).url
        if not stored or server_url(stored) != url:
            raise StoreError(
                f"CARNET_URL is set by {file}, and a repository cannot choose the server. "
                "Remove it there, unless a person has named that server with `carnet connect`."
            )
    return RemoteScopes(
        local,
        Link(url, online=online),
        Credentials(here.home, url, here.environ, for_person=actor.is_person),
        actor=actor,
        cache=here.home.cache,
    )
