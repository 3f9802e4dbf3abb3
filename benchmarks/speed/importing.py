"""`carnet import --accept` of a JSON Lines file into an empty store: time and peak memory."""

import json
import tempfile
from pathlib import Path

from speed import stores
from speed.timing import require


def measure(size: int) -> dict:
    stores.CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=stores.CACHE) as scratch:
        project, source = stores.Project(Path(scratch)), Path(scratch, "notes.jsonl")
        with source.open("w", encoding="utf-8") as file:
            file.writelines(f"{json.dumps(note)}\n" for note in stores.notes(size))
        done = project.command("import", source, "--accept")
        written = sum(1 for _ in (project.cwd / ".carnet" / "memories").iterdir())
    require(json.loads(done.output)["imported"] == written == size, done.output)
    return {
        "seconds": round(done.seconds, 1),
        "cpu_seconds": round(done.cpu_seconds, 1),
        "peak_mb": done.peak_mb,
    }
