"""A handoff: a short-lived note for the next agent session."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Handoff:
    """Free text, structured parts, or both."""

    id: str
    created_at: datetime
    expires_at: datetime
    text: str = ""
    goal: str = ""
    completed: tuple[str, ...] = ()
    pending: tuple[str, ...] = ()
    decisions: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    context: str = ""
    author: str | None = None
    by_person: bool = False
    automatic: bool = False
    branch: str | None = None
    worktree: str | None = None
    session: str | None = None
    claimed_at: datetime | None = None
    claimed_by: str | None = None
