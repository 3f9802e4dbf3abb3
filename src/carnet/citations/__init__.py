"""Fingerprints of cited code, and their check against a work tree."""
