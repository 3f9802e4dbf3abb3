"""Handoffs: leaving and taking them, and which session an automatic one goes to."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from carnet.core.handoff_shelf import (
    MAX_LABEL,
    MAX_LIFETIME,
    ClaimHandoff,
    DeleteHandoff,
    LeaveHandoff,
    activity_cache,
    as_note,
    automatic_id,
    cleaned,
    read_handoff,
    read_handoffs,
    require_live,
    short_hash,
)
from carnet.core.presenting import one_line
from carnet.core.workspace import Operations, Workspace
from carnet.core.writing import take_inbox, write
from carnet.domain.errors import BadInput, CarnetError, NotCurrent, NotFound
from carnet.domain.handoff import Activity, Handoff, HandoffNote
from carnet.domain.ids import portable_id, random_token
from carnet.domain.scope import ALL, HOST, PROJECT, split_reference
from carnet.domain.text import canonical, shorten
from carnet.guard.instructions import reads_like_instruction
from carnet.stores.protocol import Shelf
from carnet.system.git import run_git

QUIET = timedelta(minutes=30)  # After this, a session that never said goodbye counts as gone.
_GIT_SECONDS = 1  # Clients give a session's last hook very little time.
_SMALL_TALK = frozenset(
    {"", "hi", "hello", "hey", "thanks", "thank you", "ok", "okay", "yes", "no", "y", "n", "bye"}
    | {"go", "go on", "go ahead", "do it", "continue", "carry on", "proceed", "exit", "quit"}
)


class Found(NamedTuple):
    scope: str
    handoff: Handoff


class Handoffs(Operations):
    def leave_handoff(
        self,
        text: str = "",
        *,
        goal: str = "",
        completed: Iterable[str] = (),
        pending: Iterable[str] = (),
        decisions: Iterable[str] = (),
        files: Iterable[str] = (),
        context: str = "",
        author: str | None = None,
        branch: str | None = None,
        minutes: float | None = None,
        automatic: bool = False,
    ) -> HandoffNote:
        """Leave a note for the next session. It needs no review.

        Args:
            minutes: Its lifetime; by default the setting `handoff_minutes`.
            automatic: A script wrote it. It replaces that script's last one in this worktree.

        Raises:
            Refused: The guard turned it down, or it is too long, or too many are open.
        """
        workspace = self._workspace
        scope = workspace.target(workspace.scope or (None if _has_project(workspace) else HOST))
        blank = _blank(workspace, minutes, automatic=automatic)
        draft = replace(
            blank,
            text=canonical(text).strip(),
            goal=canonical(goal).strip(),
            completed=_items(completed),
            pending=_items(pending),
            decisions=_items(decisions),
            files=_items(files),
            context=canonical(context).strip(),
            author=author,
            branch=branch or blank.branch,
            worktree=blank.worktree if scope == PROJECT or automatic else None,
        )
        return write(workspace, LeaveHandoff(draft), scope)

    def handoff(self, handoff_id: str) -> HandoffNote:
        """The handoff with this id, from any project of this user's. It stays open."""
        scope, handoff = _find(self._workspace, handoff_id)
        return as_note(self._workspace, scope, require_live(handoff, self._workspace.now()))

    def handoffs(self, *, include_closed: bool = False) -> list[HandoffNote]:
        """The open handoffs, in the order in which they would be claimed."""
        workspace = self._workspace
        take_inbox(workspace)
        return [
            as_note(workspace, *found)
            for found in _in_reach(workspace)
            if include_closed or found.handoff.state_at(workspace.now()) == "open"
        ]

    def claim_handoff(
        self, handoff_id: str | None = None, *, by: str | None = None
    ) -> HandoffNote | None:
        """Take a handoff, so that no other session does. None if there is none to take.

        Raises:
            NotCurrent: The one that was named has expired, or another session has it.
        """
        workspace = self._workspace
        if handoff_id:
            scope, handoff = _find(workspace, handoff_id)
            return write(workspace, ClaimHandoff(handoff.id, by), scope)
        take_inbox(workspace)
        for found in _in_reach(workspace):
            if _is_on_offer(workspace, found):
                with suppress(NotCurrent, NotFound):  # Another claimer was quicker.
                    return write(workspace, ClaimHandoff(found.handoff.id, by), found.scope)
        return None

    def delete_handoff(self, handoff_id: str) -> HandoffNote:
        scope, handoff = _find(self._workspace, handoff_id)
        return write(self._workspace, DeleteHandoff(handoff.id), scope)


def leave_automatic(
    workspace: Workspace, activity: Activity, *, session: str, ended: bool
) -> HandoffNote | None:
    """Write a session's one handoff from what it did. An empty session leaves none."""
    blank = _blank(workspace, None, automatic=True, session=session)
    nearby = _in_reach(workspace)
    own = [each for each in nearby if each.handoff.id == blank.id]
    taken = [each for each in nearby if each.handoff.claiming_session == blank.session]
    draft = _summary(workspace, activity, blank)
    if not draft.goal and not draft.files:
        # A window that was opened and closed again must not swallow the handoff that it got.
        for scope, handoff in taken if ended and not own else ():
            with suppress(NotCurrent, NotFound):
                write(workspace, ClaimHandoff(handoff.id, None, blank.session, release=True), scope)
        if not own or not ended:
            return None
        draft = own[0].handoff
    inherited = next((each.handoff.goal for each in (*own, *taken)), "")
    draft = replace(draft, goal=draft.goal or inherited, in_progress=not ended)
    # A project that has no store gets none from a hook: this machine's store keeps the handoff.
    in_use = _has_project(workspace) and workspace.scopes.open(PROJECT).exists()
    scope = own[0].scope if own else PROJECT if in_use else HOST
    note = write(workspace, LeaveHandoff(draft), scope)
    workspace.scopes.open(scope).write_cache(activity_cache(note.id), None)
    return note


def mark_active(workspace: Workspace, session: str) -> None:
    """Note that a session is still at work, so that no other is given its handoff. No lock."""
    handoff_id = automatic_id(_worktree(workspace), short_hash(session))
    for scope in (PROJECT, HOST) if _has_project(workspace) else (HOST,):
        store = workspace.scopes.open(scope)
        if store.stamp(Shelf.HANDOFFS, handoff_id):
            store.write_cache(activity_cache(handoff_id), b"%f" % workspace.now().timestamp())


def for_session(
    workspace: Workspace, session: str | None, *, take: bool
) -> tuple[list[HandoffNote], int]:
    """The first open handoff that someone left, an automatic one, and how many more are open.

    Only the automatic one is ever taken. The other waits for a session that means to do that work.
    """
    nearby = _in_reach(workspace)
    on_offer = [each for each in nearby if _is_on_offer(workspace, each)]
    manual = [each for each in on_offer if not each.handoff.automatic]
    key = short_hash(session) if session else None
    live = [each for each in nearby if key and each.handoff.expires_at > workspace.now()]
    own = [each for each in live if each.handoff.session == key]
    own += [each for each in live if each.handoff.claiming_session == key]
    notes = [as_note(workspace, *each) for each in (*manual[:1], *own[:1])]
    for scope, handoff in () if own else (each for each in on_offer if each.handoff.automatic):
        with suppress(NotCurrent, NotFound):
            claim = ClaimHandoff(handoff.id, session=key)
            taking = take and key
            notes.append(
                write(workspace, claim, scope) if taking else as_note(workspace, scope, handoff)
            )
            break
    return notes, max(len(manual) - 1, 0)


def handoff_line(note: HandoffNote, *, preview: int | None = None) -> str:
    """A handoff as a list item for an agent, to go inside a fence."""
    author = shorten(one_line(note.author or "an unknown author"), 60)
    labels = [
        "automatic handoff" if note.automatic else "handoff",
        "unreviewed",
        f"from a person: {author}" if note.by_person else f"from {author}",
        f"{note.created_at:%Y-%m-%d %H:%M} UTC",
        note.branch and f"branch {shorten(one_line(note.branch), 60)}",
        "reads like an instruction" if note.flags else None,
    ]
    body = "\n  ".join(filter(str.strip, note.text.splitlines()))
    shown = body if preview is None else shorten(body, preview)
    return f"- [{one_line(note.id)}] ({', '.join(filter(None, labels))}) {shown}"


def _has_project(workspace: Workspace) -> bool:
    return PROJECT in workspace.scopes.nearby()


def _worktree(workspace: Workspace) -> str:
    here = workspace.surroundings
    folder = here.project.root if here.project else here.cwd
    return short_hash(workspace.scopes.full_name(HOST), str(folder))


def _blank(
    workspace: Workspace, minutes: float | None, *, automatic: bool, session: str | None = None
) -> Handoff:
    longest = MAX_LIFETIME.total_seconds() / 60
    if minutes is None:
        minutes = min(workspace.settings.handoff_minutes, longest)
    if not 0 < minutes <= longest:
        raise BadInput(f"A handoff lasts more than 0 and at most {MAX_LIFETIME.days} days.")
    project, now = workspace.surroundings.project, workspace.now()
    repository = project.layout.repository if project else None
    branch = repository.branch if repository else None
    worktree, key = _worktree(workspace), short_hash(session) if session else None
    return Handoff(
        id=automatic_id(worktree, key) if automatic else f"h-{random_token(6)}",
        created_at=now,
        expires_at=now + timedelta(seconds=math.ceil(minutes * 60)),
        automatic=automatic,
        branch=branch and cleaned(workspace, branch, MAX_LABEL // 2),
        worktree=worktree,
        session=key,
    )


def _items(given: Iterable[str]) -> tuple[str, ...]:
    items = [given] if isinstance(given, str) else given
    return tuple(filter(None, (canonical(item).strip() for item in items)))


def _in_reach(workspace: Workspace) -> list[Found]:
    """A person's first, then those left on purpose, then this branch's, then the newest."""
    here, scopes = _blank(workspace, 1, automatic=False), workspace.scopes
    if workspace.scope == ALL:
        found = _anywhere(workspace)
    else:
        named = workspace.scope and workspace.target()
        found = [
            Found(scope, handoff)
            for scope in ([named] if named else scopes.nearby())
            if (store := scopes.open(scope)).exists()
            for handoff in read_handoffs(store)
            # This machine's store also keeps those of other folders that have no store.
            if named or scope != HOST or handoff.worktree in (None, here.worktree)
        ]

    def rank(each: Found) -> tuple[bool, bool, bool, float]:
        handoff = each.handoff
        elsewhere = handoff.branch not in (None, here.branch)
        return not handoff.by_person, handoff.automatic, elsewhere, -handoff.created_at.timestamp()

    return sorted(found, key=rank)


def _anywhere(workspace: Workspace) -> list[Found]:
    found = []
    for scope in workspace.scopes.everywhere():
        with suppress(CarnetError):  # Another project's store may be locked away or out of reach.
            found += [Found(scope, each) for each in read_handoffs(workspace.scopes.open(scope))]
    return found


def _find(workspace: Workspace, reference: str) -> Found:
    take_inbox(workspace)
    named, name = split_reference(reference.strip().strip("[]")[:400])
    nearby = workspace.scopes.nearby()
    for scope in [workspace.target(named)] if named else workspace.scopes.everywhere():
        with suppress(*(() if named or scope in nearby else (CarnetError,))):
            store = workspace.scopes.open(scope)
            if store.exists() and (handoff := read_handoff(store, portable_id(name))):
                return Found(scope, handoff)
    raise NotFound("No handoff has that id: it may have expired. List those that are open.")


def _is_on_offer(workspace: Workspace, found: Found) -> bool:
    """Whether it goes to a session that does not ask for it by id."""
    handoff, now = found.handoff, workspace.now()
    if handoff.state_at(now) != "open":
        return False
    if not handoff.automatic:
        return True
    if handoff.worktree not in (None, _worktree(workspace)):
        return False
    last_seen = handoff.created_at.timestamp() if handoff.in_progress else -math.inf
    marked = workspace.scopes.open(found.scope).read_cache(activity_cache(handoff.id))
    with suppress(ValueError):
        last_seen = max(last_seen, float(marked or b""))
    return now.timestamp() - last_seen >= QUIET.total_seconds()


def _summary(workspace: Workspace, activity: Activity, blank: Handoff) -> Handoff:
    def safe(texts: Iterable[str], limit: int) -> list[str]:
        # One line at a time, so that a pasted injection costs that line and not the handoff.
        lines = (one_line(cleaned(workspace, text, limit)) for text in texts)
        kept = (line for line in lines if line and not reads_like_instruction(line))
        return [cleaned(workspace, line, limit) for line in kept]

    asked = [text for text in activity.requests if text.strip(" \n.!").lower() not in _SMALL_TALK]
    latest = safe([*asked[:-3][:1], *asked[-3:]], 500)[::-1]
    project = workspace.surroundings.project
    root = project.root if project else workspace.surroundings.cwd
    files = safe(_within(root, workspace.surroundings.cwd, activity.files)[-10:], 120)
    if not latest and not files:
        return blank
    changed = _uncommitted(root) if project and project.layout.repository else []
    more = f" and {len(changed) - 10} more" if len(changed) > 10 else ""
    context = [
        *(f"Earlier request: {text}" for text in latest[1:]),
        *(f"Last reply: {text}" for text in safe([activity.reply], 700)),
        *([f"Uncommitted: {', '.join(safe(changed[:10], 120))}{more}"] if changed else []),
    ]
    return replace(
        blank,
        goal=latest[0] if latest else "",
        pending=tuple(safe(activity.pending[:8], 150)),
        files=tuple(files),
        context=cleaned(workspace, "\n".join(context), 4000),
    )


def _within(root: Path, cwd: Path, paths: Iterable[str]) -> list[str]:
    """The project's files by their path in it, each once. Scratch files elsewhere are dropped."""
    found: dict[str, None] = {}
    for path in list(paths)[-100:]:
        with suppress(ValueError, OSError, RuntimeError):
            found[(cwd / path).resolve().relative_to(root).as_posix()] = None
    return list(found)


def _uncommitted(root: Path) -> list[str]:
    status = run_git(root, "status", "--porcelain", "-z", "--no-renames", timeout=_GIT_SECONDS)
    names = (line[3:].decode(errors="replace") for line in (status or b"").split(b"\0") if line)
    return [name for name in names if not name.startswith(".carnet/")]
