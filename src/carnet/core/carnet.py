"""`Carnet`: every operation, for one caller in one project."""

import os
from dataclasses import replace
from typing import Self

from carnet.core.context.brief import Briefing
from carnet.core.context.packs import Contexts
from carnet.core.context.recall import Recalling
from carnet.core.context.usage import Usage
from carnet.core.handoffs.passing import Handoffs
from carnet.core.opening import PathLike, open_workspace
from carnet.core.reading.entities import Entities
from carnet.core.reading.indexing import Indexing
from carnet.core.reading.notes import Reading
from carnet.core.reading.synonyms import Synonyms
from carnet.core.review.deciding import Deciding
from carnet.core.sharing.pushing import Pushing
from carnet.core.sharing.syncing import Syncing, sync
from carnet.core.transfer.exporting import Exporting
from carnet.core.transfer.importing import Importing
from carnet.core.upkeep.doctor import Doctor
from carnet.core.upkeep.feedback import Feedback
from carnet.core.upkeep.lint import Linting
from carnet.core.upkeep.merging import Merging
from carnet.core.upkeep.repairing import Repairing
from carnet.core.upkeep.restoring import Restoring
from carnet.core.upkeep.snapshots import Snapshots
from carnet.core.upkeep.stats import Counting
from carnet.core.vaults.encrypting import Vaults
from carnet.core.writing.curating import Curating
from carnet.core.writing.moving import Moving
from carnet.core.writing.purging import Purging
from carnet.core.writing.saving import Saving
from carnet.domain.actor import Actor, marked_agent
from carnet.domain.scope import parse_scope


class Carnet(
    Reading,
    Saving,
    Deciding,
    Curating,
    Moving,
    Purging,
    Importing,
    Exporting,
    Indexing,
    Synonyms,
    Recalling,
    Usage,
    Briefing,
    Handoffs,
    Contexts,
    Linting,
    Feedback,
    Merging,
    Counting,
    Entities,
    Snapshots,
    Restoring,
    Repairing,
    Vaults,
    Syncing,
    Pushing,
    Doctor,
):
    """Open one with `Carnet.open()`. Expected failures are `CarnetError`s."""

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
        """Let go of indexes and connections. A `with` block does this itself."""
        self._workspace.library.close()
        self._workspace.scopes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
