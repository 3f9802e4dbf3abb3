"""Snapshots."""

from carnet.core.workspace import Operations


class Snapshots(Operations):
    pass
