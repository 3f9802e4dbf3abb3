"""The knowledge graph of the MCP memory server: a note for each observation and relation."""

from carnet.domain.errors import BadInput
from carnet.domain.memory import Memory
from carnet.domain.record import NoteRecord
from carnet.importers.fields import Fields
from carnet.importers.source import Records


def read_object(fields: Fields, ref: str) -> Records:
    if "relationType" in fields:
        subject, verb, target = map(fields.text, ("from", "relationType", "to"))
        if not (subject and verb and target):
            raise BadInput("A relation needs `from`, `relationType` and `to`.")
        texts, tag = [f"{subject} {verb.replace('_', ' ')} {target}"], "relation"
    else:
        name, tag = fields.text("name", "entityName"), fields.word("entityType")
        if not name:
            raise BadInput("An entity needs a `name`.")
        # An observation seldom names its subject.
        texts = [f"{name}: {text}" for text in fields.texts("observations")]
        texts = texts or [f"{name} is a known {tag or 'entity'}."]
    for text in texts:
        yield NoteRecord(fields.where, Memory("", text, source_ref=ref, tags=(tag,) if tag else ()))
