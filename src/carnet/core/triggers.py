"""Triggers."""

from carnet.core.workspace import Operations


class Triggers(Operations):
    pass
