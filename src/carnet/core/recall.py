"""Recalling."""

from carnet.core.workspace import Operations


class Recalling(Operations):
    pass
