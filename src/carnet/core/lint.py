"""Linting."""

from carnet.core.workspace import Operations


class Linting(Operations):
    pass
