"""Exporting memories, as JSON Lines that import again without loss or as Markdown for reading."""

from dataclasses import replace
from typing import Literal

from carnet.core.reading.notes import selected
from carnet.core.reading.versions import earlier_versions
from carnet.core.workspace import Operations
from carnet.domain.record import NoteRecord
from carnet.domain.scope import PROJECT


class Exporting(Operations):
    def export(
        self, *, format: Literal["jsonl", "markdown"] = "jsonl", include_ended: bool = True
    ) -> str:
        """The project's memories (or the chosen scope's), ended ones and history included.

        A file that was changed outside Carnet is marked as waiting, so an import cannot launder it.
        """
        from carnet.importers.export import jsonl_line, markdown_export

        workspace = replace(
            self._workspace, scope=self._workspace.scope or self._workspace.scopes.nearby()[0]
        )
        chosen = selected(workspace, {"include_ended": include_ended})
        records = [
            NoteRecord(
                where=entry.id,
                memory=entry.peek(),
                scope=None if book.scope == PROJECT or workspace.scope != "all" else book.scope,
                waiting=not book.catalog.is_verified(entry),
                history=tuple(
                    version.memory
                    for version in (
                        earlier_versions(workspace, book, entry.id) if include_ended else ()
                    )
                ),
            )
            for book, entry in sorted(
                chosen, key=lambda each: (each[0].scope, each[1].start, each[1].id)
            )
        ]
        if format == "markdown":
            return markdown_export(records)
        return "".join(jsonl_line(record).rstrip("\n") + "\n" for record in records)
