"""basic-memory's notes: prose, observations and relations, kept together."""

from carnet.domain.memory import Memory
from carnet.domain.record import NoteRecord, Skipped
from carnet.importers.fields import classify
from carnet.importers.page import Page
from carnet.importers.source import Records, Source


def read(page: Page, source: Source) -> Records:
    header, body = page.header, page.body.strip()
    title = header.text("title") or page.path.stem
    if all(line.startswith("#") or not line for line in body.split("\n")):
        yield Skipped(header.where, "The note has no text.")
        return
    titled = body.partition("\n")[0].lstrip("# ").lower() == title.lower()
    kind, tags = classify(header.text("type"), header.names("tags"))
    memory = Memory(
        id=header.text("permalink") or page.path.stem,
        text=body if titled else f"{title}:\n{body}",
        kind=kind,
        source_ref=source.ref(page.path),
        author=header.text("author"),
        created_at=header.time("created_at", "created", "date"),
        updated_at=header.time("updated_at", "modified", "updated"),
        tags=tags,
        extra=header.rest(),
    )
    yield NoteRecord(header.where, memory)
    yield from header.problems
