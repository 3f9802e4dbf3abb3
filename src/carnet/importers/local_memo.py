"""local-memo's memos, which are handoffs."""

from datetime import timedelta

from carnet.domain.errors import BadInput
from carnet.domain.handoff import Handoff
from carnet.domain.record import HandoffRecord
from carnet.importers.fields import Fields
from carnet.importers.source import Records

_DEFAULT_MINUTES = "1440"


def read_object(fields: Fields) -> Records:
    parts = fields if "goal" in fields else fields.nested("context")
    created, expires = fields.time("createdAt"), fields.deadline("expiresAt")
    try:
        lifetime = timedelta(minutes=float(fields.text("ttlMins") or _DEFAULT_MINUTES))
        created, expires = (
            created or (expires and expires - lifetime),
            expires or (created and created + lifetime),
        )
    except (ValueError, OverflowError):
        pass
    if not (created and expires):
        raise BadInput(
            "The memo does not say when it expires. Give it `createdAt` and `expiresAt`."
        )
    handoff = Handoff(
        id=fields.text("id") or f"memo-{created.timestamp():.0f}",
        created_at=created,
        expires_at=expires,
        goal=parts.text("goal") or "",
        completed=parts.texts("completed"),
        pending=parts.texts("pending"),
        decisions=parts.texts("decisions"),
        files=parts.texts("files"),
        context=parts.text("context") or "",
    )
    yield HandoffRecord(fields.where, handoff)
