"""`Carnet`: every operation, for one caller in one project."""

import os
from dataclasses import replace
from typing import Self

from carnet.core.brief import Briefing
from carnet.core.context import Contexts
from carnet.core.curating import Curating
from carnet.core.deciding import Deciding
from carnet.core.doctor import Doctor
from carnet.core.entities import Entities
from carnet.core.exporting import Exporting
from carnet.core.handoffs import Handoffs
from carnet.core.importing import Importing
from carnet.core.indexing import Indexing
from carnet.core.lint import Linting
from carnet.core.opening import PathLike, open_workspace
from carnet.core.purging import Purging
from carnet.core.reading import Reading
from carnet.core.recall import Recalling
from carnet.core.saving import Saving
from carnet.core.sharing import Sharing, sync
from carnet.core.snapshots import Snapshots
from carnet.core.synonyms import Synonyms
from carnet.core.triggers import Triggers
from carnet.core.undo import Undoing
from carnet.core.upkeep import Upkeep
from carnet.core.usage import Usage
from carnet.core.vaults import Vaults
from carnet.core.workspace import Workspace
from carnet.domain.actor import Actor, marked_agent
from carnet.domain.scope import parse_scope


class Carnet(
    Reading,
    Saving,
    Deciding,
    Curating,
    Purging,
    Importing,
    Exporting,
    Indexing,
    Synonyms,
    Recalling,
    Triggers,
    Usage,
    Briefing,
    Handoffs,
    Contexts,
    Linting,
    Upkeep,
    Entities,
    Snapshots,
    Undoing,
    Vaults,
    Sharing,
    Doctor,
):
    """Open one with `Carnet.open()`. Expected failures are `CarnetError`s."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    @classmethod
    def open(
        cls,
        dir: PathLike | None = None,
        *,
        scope: str | None = None,
        cwd: PathLike | None = None,
        vault: PathLike | None = None,
    ) -> Self:
        """Open the memory of the project around `cwd`, or of the `.carnet` folder `dir`.

        The caller counts as a person, unless the environment is an agent's.
        """
        agent = marked_agent(os.environ)
        actor = agent or Actor.person("python")
        workspace = open_workspace(
            actor, dir=dir, scope=scope, cwd=cwd, vault=vault, agent_shell=bool(agent)
        )
        sync(workspace)
        return cls(workspace)

    def within(self, scope: str | None) -> Self:
        """The same memory, with reads and writes held to one scope (or `all`, for reads)."""
        return type(self)(replace(self._workspace, scope=parse_scope(scope))) if scope else self

    def close(self) -> None:
        self._workspace.library.close()
        self._workspace.scopes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
