"""Checks on a text before it is kept: secrets, hidden text, instructions, copies."""
