"""Keeping a store true and whole: lint, feedback, merges, snapshots and repair."""
