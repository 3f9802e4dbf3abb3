"""The choices that `setup` asks for."""

from carnet.core.workspace import Workspace
from carnet.domain.errors import BadInput
from carnet.stores.scopes import LocalScopes
from carnet.system.files import read_file, remove_file, write_file
from carnet.system.settings import Policy, store_settings

_IGNORE_ALL = b"# Written by `carnet setup --no-git`. Delete this file to commit the notes.\n*\n"


def choose_policy(workspace: Workspace, policy: Policy) -> None:
    workspace.actor.require_person("choose the review policy")
    store_settings(workspace.surroundings.home.config_file, review=policy)


def keep_notes_in_git(workspace: Workspace, wanted: bool) -> None:
    """Let git see the project's notes, or hide them without touching the project's .gitignore."""
    project = workspace.surroundings.project
    if not project:
        raise BadInput("This folder is no project. Choose --git or --no-git from inside one.")
    ignore = project.layout.folder / ".gitignore"
    if not wanted and not ignore.exists():
        write_file(ignore, _IGNORE_ALL)
    elif wanted and read_file(ignore) == _IGNORE_ALL:
        remove_file(ignore)


def uses_vault(workspace: Workspace) -> bool:
    scopes = workspace.scopes
    return isinstance(scopes, LocalScopes) and any(map(scopes.vault, scopes.nearby()))
