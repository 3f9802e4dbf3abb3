"""Contexts."""

from carnet.core.workspace import Operations


class Contexts(Operations):
    pass
