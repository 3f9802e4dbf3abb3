"""Stores in PostgreSQL with pgvector, which several servers can share."""
