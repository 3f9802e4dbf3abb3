"""Undoing."""

from carnet.core.workspace import Operations


class Undoing(Operations):
    pass
