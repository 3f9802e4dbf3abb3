"""`carnet off` and `carnet on`: keeping memory from one user's agents in one project."""

from pathlib import Path

from carnet.core.workspace import Workspace
from carnet.domain.errors import BadInput, StoreError
from carnet.stores.folder.layout import path_hash
from carnet.system.files import remove_file, write_file


def off_switch(workspace: Workspace) -> Path | None:
    """The file that, while it exists, keeps memory from this user's agents in this project."""
    project, home = workspace.surroundings.project, workspace.surroundings.home
    return home.data / "off" / path_hash(project.layout.folder) if project else None


def is_off(workspace: Workspace) -> bool:
    switch = off_switch(workspace)
    return switch is not None and switch.exists()


def switch_memory(workspace: Workspace, *, on: bool) -> None:
    workspace.actor.require_person(f"switch Carnet {'on' if on else 'off'}")
    switch = off_switch(workspace)
    if not switch:
        raise BadInput("This folder is no project. For one run anywhere, set CARNET_OFF=1.")
    try:
        if on:
            remove_file(switch)
        else:
            write_file(switch, b"")
    except OSError as error:
        raise StoreError(f"Cannot change {switch}: {error.strerror}. Check its folder.") from None
