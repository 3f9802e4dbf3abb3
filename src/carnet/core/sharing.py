"""Sharing."""

from carnet.core.workspace import Operations


class Sharing(Operations):
    pass
