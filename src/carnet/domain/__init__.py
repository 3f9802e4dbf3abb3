"""Frozen values and their rules. Nothing here reads a file or a clock."""
