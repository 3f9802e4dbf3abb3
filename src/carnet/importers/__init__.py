"""Readers of other tools' files. Each yields plain records, which the core checks and writes."""
