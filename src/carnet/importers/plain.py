"""Plain text: a fact a paragraph."""

import re
from itertools import groupby
from pathlib import Path

from carnet.domain.memory import Memory
from carnet.domain.record import NoteRecord, Skipped
from carnet.importers.source import MAX_DATA_BYTES, Records, Source, read_text

_TITLE = re.compile(r"#{1,6} [^\n]+|[^\n]+\n(?:={3,}|-{3,})")


def read(path: Path, source: Source) -> Records:
    lines = enumerate(read_text(path, limit=MAX_DATA_BYTES).split("\n"), 1)
    for filled, group in groupby(lines, key=lambda line: bool(line[1].strip())):
        if not filled:
            continue
        numbers, texts = zip(*group, strict=True)
        text = "\n".join(line.rstrip() for line in texts).strip()
        where = source.where(path, numbers[0])
        if _TITLE.fullmatch(text) and len(text.split()) <= 8:
            yield Skipped(where, "A title, not a fact.")
        elif not re.search(r"\w", text):
            yield Skipped(where, "A paragraph without words.")
        else:
            yield NoteRecord(where, Memory("", text, source_ref=source.ref(path, numbers[0])))
