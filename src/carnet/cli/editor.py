"""Editing a text in the person's editor, without losing what they wrote."""

import os
import sys
from collections.abc import Callable
from typing import TypeVar

import click

from carnet.cli.output import say
from carnet.cli.session import Session
from carnet.domain.errors import BadInput, CarnetError, Refused

_T = TypeVar("_T")


def edited(session: Session, text: str, use: Callable[[str], _T]) -> _T | None:
    """Hand the edited text to `use`. Returns None if the person changed nothing."""
    if not session.can_ask and not (os.environ.get("VISUAL") or os.environ.get("EDITOR")):
        raise BadInput("There is no terminal for an editor. Use: carnet update ID --text TEXT")
    draft = text
    while True:
        written = click.edit(draft + "\n", extension=".md", require_save=False)
        draft = str(written or "").strip()
        if draft == text.strip():
            return None
        try:
            return use(draft)
        except Refused as refusal:
            if not session.can_ask or not click.confirm(f"{refusal}\nEdit it again?", default=True):
                raise
        except CarnetError:
            say(f"Your text, which was not saved:\n\n{draft}\n", to=sys.stderr)
            raise
